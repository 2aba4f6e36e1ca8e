package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// A cluster is nodes behind a balancer, which gives each request to the next node that runs.
type cluster struct {
	t     *testing.T
	url   string
	flags []string

	mu    sync.Mutex
	nodes []*node
	turn  int
}

func newCluster(t *testing.T, flags ...string) *cluster {
	c := &cluster{t: t}
	balancer := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.turn++; len(c.nodes) > 0 {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", c.nodes[c.turn%len(c.nodes)].address
		}
	}})
	t.Cleanup(balancer.Close)
	c.url, c.flags = balancer.URL, append([]string{"--public-url", balancer.URL, "--access=open"}, flags...)
	return c
}

func (c *cluster) add(flags ...string) *node {
	c.t.Helper()
	n := startNode(c.t, slices.Concat(c.flags, flags)...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = append(c.nodes, n)
	return n
}

func (c *cluster) kill(n *node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
	n.kill()
}

// A clusterFeed is a feed at a publisher of its own, whose hub the cluster has subscribed to.
type clusterFeed struct {
	*origin
	head, path       string
	callback, secret string
}

// pushedFeed has the cluster read a feed with the entry 1, and plays its hub's part in subscribing.
func (c *cluster) pushedFeed() *clusterFeed {
	c.t.Helper()
	f := &clusterFeed{origin: newOrigin(c.t)}
	requests := make(chan url.Values, 16)
	hub := f.handle("/hub", func(w http.ResponseWriter, r *http.Request) {
		if r.ParseForm() == nil {
			requests <- r.PostForm
		}
		w.WriteHeader(http.StatusAccepted)
	})
	f.head = fmt.Sprintf(`<link rel="hub" href="%s"/><link rel="self" href="%s/feed"/>`, hub, f.url)
	f.path = send(c.t, http.MethodGet, c.url+"/feed/"+f.publish("/feed", atomFeed(f.head, 1)), "").want(c.t, http.StatusOK).canonical()

	eventually(c.t, "a node subscribes", func() bool { return len(requests) > 0 })
	request := <-requests
	f.callback, f.secret = strings.TrimPrefix(request.Get("hub.callback"), c.url), request.Get("hub.secret")
	question := url.Values{"hub.mode": {"subscribe"}, "hub.topic": request["hub.topic"], "hub.challenge": {"sure"}, "hub.lease_seconds": {"86400"}}
	send(c.t, http.MethodGet, c.url+f.callback+"?"+question.Encode(), "").want(c.t, http.StatusOK)
	return f
}

// push sends one entry to a node, and returns the status; zero if there was no answer.
func (f *clusterFeed) push(n *node, entry int) int {
	document, mac := atomFeed(f.head, entry), hmac.New(sha256.New, []byte(f.secret))
	mac.Write([]byte(document))
	r, _ := trySend(http.MethodPost, n.url+f.callback, document,
		"Content-Type", "application/atom+xml", "X-Hub-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return r.status
}

func (f *clusterFeed) mustPush(n *node, entry int) {
	f.t.Helper()
	if status := f.push(n, entry); status != http.StatusOK {
		f.t.Fatalf("the push of entry %d got %d", entry, status)
	}
}

// A clusterSubscriber is a reader that takes the cluster's deliveries.
type clusterSubscriber struct {
	stalling atomic.Bool // deliveries hang until their node dies
	stalled  atomic.Int64
	taken    syncBuffer
}

func (c *cluster) subscribe(path string) *clusterSubscriber {
	c.t.Helper()
	s, server := &clusterSubscriber{}, newOrigin(c.t)
	callback := server.handle("/inbox", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a test may kill the sender
		switch {
		case r.Method == http.MethodGet:
			fmt.Fprint(w, r.FormValue("hub.challenge"))
		case s.stalling.Load():
			s.stalled.Add(1)
			<-r.Context().Done()
		default:
			_, _ = s.taken.Write(body)
		}
	})
	form := url.Values{"hub.mode": {"subscribe"}, "hub.topic": {c.url + path}, "hub.callback": {callback}}
	send(c.t, http.MethodPost, c.url+"/hub", form.Encode(), "Content-Type", "application/x-www-form-urlencoded").want(c.t, http.StatusAccepted)
	server.awaitFirst("/inbox")
	return s
}

func (s *clusterSubscriber) await(t *testing.T, entry int) {
	t.Helper()
	eventually(t, "the subscriber gets "+entryID(entry), func() bool { return strings.Contains(s.taken.String(), entryID(entry)) })
}

func (o *origin) awaitFirst(path string) {
	o.t.Helper()
	eventually(o.t, path+" is asked for", func() bool { return len(o.asked(path)) > 0 })
}
