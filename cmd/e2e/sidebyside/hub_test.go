package sidebyside

import (
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// A hub is a site's WebSub hub. It has at most one subscriber for a topic.
type hub struct {
	url    string
	queued []*post

	mu            sync.Mutex
	subscriptions map[string]subscription // by topic
}

type subscription struct{ callback, secret string }

func newHub(t *testing.T) *hub {
	h := &hub{subscriptions: map[string]subscription{}}
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	h.url = server.URL + "/"
	return h
}

// ServeHTTP verifies a request before it answers, as some real hubs do.
func (h *hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	mode, topic, callback := r.FormValue("hub.mode"), r.FormValue("hub.topic"), r.FormValue("hub.callback")
	query := url.Values{"hub.mode": {mode}, "hub.topic": {topic}, "hub.challenge": {"challenge"}, "hub.lease_seconds": {"432000"}}
	if echo, err := send(http.MethodGet, callback+"?"+query.Encode(), ""); err != nil || string(echo) != "challenge" {
		http.Error(w, "the callback did not agree", http.StatusConflict)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if mode == "subscribe" {
		h.subscriptions[topic] = subscription{callback, r.FormValue("hub.secret")}
	}
	w.WriteHeader(http.StatusAccepted)
}

func (h *hub) subscription(topic string) subscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subscriptions[topic]
}

func (h *hub) queue(p *post) {
	if !slices.Contains(h.queued, p) {
		h.queued = append(h.queued, p)
	}
}

// deliver pushes each queued post of a site by itself.
func (h *hub) deliver(t *testing.T, s *site) {
	t.Helper()
	to := h.subscription(s.feedURL())
	for _, p := range h.queued {
		body, signature := s.write(s.push, p), hmac.New(sha1.New, []byte(to.secret))
		signature.Write([]byte(body))
		_, err := send(http.MethodPost, to.callback, body,
			"Content-Type", "application/atom+xml", "X-Hub-Signature", fmt.Sprintf("sha1=%x", signature.Sum(nil)))
		must(t, err)
	}
	h.queued = nil
}
