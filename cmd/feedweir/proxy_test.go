package main

import (
	"net/http"
	"sync"
	"testing"
)

func TestACrowdOfReadersAndTenKillsCostThePublisherOneRequest(t *testing.T) {
	t.Parallel()
	publisher, n := newOrigin(t), startNode(t)
	document := atomFeed("", 2, 1)
	url := publisher.publish("/feed", document)

	replies := make([]reply, 1000)
	var readers sync.WaitGroup
	for i := range replies {
		readers.Go(func() {
			var err error
			if replies[i], err = trySend(http.MethodGet, n.url+"/feed/"+url, "", "Cache-Control", "no-cache"); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
	etag := replies[0].header.Get("ETag")
	for _, r := range replies {
		if r.status != http.StatusOK || r.body != document || r.header.Get("ETag") != etag {
			t.Fatalf("a reader got %d with ETag %s, want the document with %s:\n%s", r.status, r.header.Get("ETag"), etag, r.body)
		}
	}

	for range 10 {
		n.restart()
		n.get("/feed/"+url, "If-None-Match", etag).want(t, http.StatusNotModified)
	}
	if asked := publisher.asked("/feed"); len(asked) != 1 {
		t.Errorf("the publisher got %d requests, want 1", len(asked))
	}
}
