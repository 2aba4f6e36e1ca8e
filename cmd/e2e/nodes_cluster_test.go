package e2e

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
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
	c.url = startRelay(t, func(r *httputil.ProxyRequest) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.turn++; len(c.nodes) > 0 {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", c.nodes[c.turn%len(c.nodes)].address
		}
	})
	c.flags = append([]string{"--public-url", c.url, "--access=open"}, flags...)
	return c
}

// startRelay returns the URL of a reverse proxy.
func startRelay(t *testing.T, route func(*httputil.ProxyRequest)) string {
	proxy := &httputil.ReverseProxy{Rewrite: route}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// As nginx does. Otherwise a quick reply closes the request's body before
		// the proxy has read its end, and the proxy then cuts that reply off.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(relay.Close)
	return relay.URL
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

// pushedFeed returns a feed whose subscription is verified. Its hub calls through the balancer.
func (c *cluster) pushedFeed() *pushedFeed {
	c.t.Helper()
	f := newPushedFeed(c.t, c.nodes[0], nil)
	f.asked.verify()
	return f
}

// pushTo sends one entry past the balancer, and returns the status; zero if there was no answer.
func (f *pushedFeed) pushTo(n *node, entry int) int {
	_, token, _ := strings.Cut(f.asked.Get("hub.callback"), "/websub/")
	document := atomFeed("", entry)
	r, _ := trySend(http.MethodPost, n.url+"/websub/"+token, document,
		"X-Hub-Signature", signature("sha256", sha256.New, f.asked.Get("hub.secret"), document))
	return r.status
}

// subscribe returns a reader that has confirmed its subscription to a feed.
func (c *cluster) subscribe(path string) *scriptedReader {
	c.t.Helper()
	r := newReader(newOrigin(c.t), "/inbox")
	c.nodes[0].askHub("hub.mode", "subscribe", "hub.topic", c.url+path, "hub.callback", r.callback).want(c.t, http.StatusAccepted)
	r.calls.await(1)
	return r
}
