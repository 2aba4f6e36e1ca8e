package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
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

func TestPollsAreConditionalAndCarryNothingOfTheReaders(t *testing.T) {
	slow(t)
	t.Parallel()
	const etag, date, query = `W/"v1;odd"`, "Sun, 6 Nov 1994 08:49:37 +0000", "?b=2&a=%7e&&token=hush"
	publisher, n := newOrigin(t), startNode(t, quickPolls("--contact=ops@feeds.example")...)
	url := publisher.handle("/feed", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		w.Header()["ETag"], w.Header()["Last-Modified"], w.Header()["Set-Cookie"] = []string{etag}, []string{date}, []string{"a=b"}
		fmt.Fprint(w, atomFeed("", 1))
	})
	n.get("/feed/"+url+query, "Cookie", "mine=1", "Referer", "https://reader.example/", "User-Agent", "Mozilla/5.0").want(t, http.StatusOK)
	publisher.awaitPolls("/feed", 2)
	n.restart()
	publisher.awaitPolls("/feed", 2)

	for i, r := range publisher.asked("/feed") {
		if got := r.header.Get("If-None-Match") + r.header.Get("If-Modified-Since"); i > 0 && got != etag+date {
			t.Errorf("poll %d sent the validators %q", i, got)
		}
		agent := r.header.Get("User-Agent")
		if r.target != "/feed"+query || r.header.Get("Cookie")+r.header.Get("Referer") != "" ||
			!strings.Contains(agent, "ops@feeds.example") || strings.Contains(agent, "Mozilla") {
			t.Errorf("poll %d was for %s with %v", i, r.target, r.header)
		}
	}
	if strings.Contains(n.log.String(), "hush") {
		t.Error("the log shows the token")
	}
}

func TestA429PausesItsHostAcrossARestartAndNoOther(t *testing.T) {
	t.Parallel()
	limited, other, n := newOrigin(t), newOrigin(t), startNode(t, quickPolls()...)
	url := limited.publish("/feed", atomFeed("", 1))
	n.read(url)
	n.read(other.publish("/feed", atomFeed("", 1)))
	limited.handle("/feed", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	eventually(t, "the 429 is stored", func() bool { return strings.Contains(n.log.String(), "fetch failed") })
	before := len(limited.asked("/feed"))

	n.restart()
	n.get("/feed/"+limited.publish("/new", atomFeed("", 1))).want(t, http.StatusBadGateway)
	other.awaitPolls("/feed", 5)
	n.read(url)
	if after := len(limited.asked("/feed")) + len(limited.asked("/new")); after != before {
		t.Errorf("the paused host got %d requests", after-before)
	}
}

func TestTheHostGapHolds(t *testing.T) {
	t.Parallel()
	const gap, feeds = 200 * time.Millisecond, 6
	publisher, n := newOrigin(t), startNode(t, "--host-gap="+gap.String())
	began := time.Now()
	var readers sync.WaitGroup
	for i := range feeds {
		url := fmt.Sprint(publisher.publish("/feed", atomFeed("", 1)), "?", i)
		readers.Go(func() { n.read(url) })
	}
	readers.Wait()
	for i, r := range publisher.asked("/feed") {
		if since := r.at.Sub(began); since < time.Duration(i)*gap {
			t.Errorf("request %d came %v after the first could have", i, since)
		}
	}
}

func TestTheGuardRefusesLoopbackUnlessItIsAllowed(t *testing.T) {
	t.Parallel()
	publisher, n := newOrigin(t), newNode(t)
	url := publisher.publish("/feed", atomFeed("", 1))
	allowing := n.flags
	n.flags = nil
	n.start()
	for _, address := range []string{url, strings.Replace(url, "127.0.0.1", "localhost", 1)} {
		if refused := n.get("/feed/"+address).want(t, http.StatusForbidden); !strings.Contains(refused.body, "--allow-net") {
			t.Errorf("the refusal does not name the flag: %s", refused.body)
		}
	}
	if len(publisher.asked("/feed")) > 0 {
		t.Fatal("the guard let a request through")
	}

	n.flags = allowing
	n.restart()
	n.awaitText("/feed/"+url, entryID(1))

	listener, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		t.Skipf("this system has no second loopback address: %v", err)
	}
	inner := &httptest.Server{Listener: listener, Config: &http.Server{Handler: publisher}}
	inner.Start()
	defer inner.Close()
	publisher.publish("/inner", atomFeed("", 1))
	n.get("/feed/"+publisher.handle("/hop", http.RedirectHandler(inner.URL+"/inner", http.StatusFound).ServeHTTP)).want(t, http.StatusForbidden)
	if len(publisher.asked("/inner")) > 0 {
		t.Error("the guard let a redirect through")
	}
}

func TestCredentialsInAURLWorkAndGoNowhereElse(t *testing.T) {
	t.Parallel()
	publisher, elsewhere, n := newOrigin(t), newOrigin(t), startNode(t, quickPolls()...)
	url := publisher.handle("/feed", func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "ann:hush" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, atomFeed("", 1))
	})
	private := n.read(strings.Replace(url, "//", "//ann:hush@", 1))
	n.get(private.canonical()).want(t, http.StatusOK)
	if stranger := n.get("/feed/"+url).want(t, http.StatusBadGateway); strings.Contains(fmt.Sprint(stranger), private.canonical()) {
		t.Errorf("a stranger learned the address: %v", stranger)
	}

	publisher.handle("/feed", http.RedirectHandler(elsewhere.publish("/new", atomFeed("", 1)), http.StatusMovedPermanently).ServeHTTP)
	elsewhere.awaitPolls("/new", 4)
	for _, r := range elsewhere.asked("/new") {
		if r.header.Get("Authorization") != "" {
			t.Error("the redirect's target got the credentials")
		}
	}
	if strings.Contains(n.log.String(), "hush") {
		t.Error("the log shows the password")
	}
}
