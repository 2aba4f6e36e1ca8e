package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// An origin is a scripted publisher that remembers what it was asked.
type origin struct {
	t   *testing.T
	url string

	changes  changes // of requests
	mu       sync.Mutex
	handlers map[string]http.HandlerFunc // by path
	requests []originRequest
}

type originRequest struct {
	at           time.Time
	path, target string
	header       http.Header
}

func newOrigin(t *testing.T) *origin {
	t.Helper()
	o := &origin{t: t, handlers: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(o)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	o.url = server.URL
	return o
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	o.requests = append(o.requests, originRequest{time.Now(), r.URL.Path, r.RequestURI, r.Header.Clone()})
	handler := o.handlers[r.URL.Path]
	o.mu.Unlock()
	o.changes.announce()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, r)
}

// handle scripts a path, and returns its URL.
func (o *origin) handle(path string, handler http.HandlerFunc) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.handlers[path] = handler
	return o.url + path
}

// publish serves a document with an honest ETag, and returns its URL.
func (o *origin) publish(path, document string) string {
	return o.handle(path, serveDocument(document))
}

func serveDocument(document string) http.HandlerFunc {
	etag := fmt.Sprintf(`"%.8x"`, sha256.Sum256([]byte(document)))
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header().Set("Content-Type", "application/xml")
		_, _ = io.WriteString(w, document) // a test may kill the client
	}
}

// asked returns the requests for a path so far.
func (o *origin) asked(path string) []originRequest {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.requests), func(r originRequest) bool { return r.path != path })
}

// awaitPolls waits for n more requests for a path. As a feed's polls never
// overlap, all but the last of them have been stored by then.
func (o *origin) awaitPolls(path string, n int) {
	o.t.Helper()
	want := len(o.asked(path)) + n
	o.changes.until(o.t, fmt.Sprintf("%s is polled %d more times", path, n), func() bool { return len(o.asked(path)) >= want })
}

// atomFeed returns a feed with the numbered entries, in that order. Head goes before them.
func atomFeed(head string, entries ...int) string {
	var b strings.Builder
	b.WriteString(`<?xml version="1.0" encoding="utf-8"?>` + "\n" + `<feed xmlns="http://www.w3.org/2005/Atom">`)
	b.WriteString(`<title>Field notes</title><id>urn:test:feed</id><updated>2024-01-01T00:00:00Z</updated>` + head + "\n")
	for _, n := range entries {
		date := time.Date(2024, 1, 1, n, 0, 0, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&b, `<entry><id>%s</id><title>Note %d</title><link href="https://notes.example/%d"/><updated>%s</updated>`+
			`<content>The text of note %d.</content></entry>`+"\n", entryID(n), n, n, date, n)
	}
	return b.String() + "</feed>\n"
}

// entryID is the id of atomFeed's entry n. None is a prefix of another.
func entryID(n int) string { return fmt.Sprintf("urn:test:entry:%d.", n) }
