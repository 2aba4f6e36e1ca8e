package world

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
)

// ErrNotSubscribed means that no subscription to a feed has been verified yet.
var ErrNotSubscribed = errors.New("the daemon has not subscribed to the feed")

// A Hub is a publisher's WebSub hub.
type Hub struct {
	url    string
	client rig.Client

	mu      sync.Mutex
	byTopic map[string][]subscription // oldest first
}

type subscription struct{ path, secret string }

// NewHub starts a hub.
func NewHub(r *rig.Rig) (*Hub, error) {
	h := &Hub{client: r.Client(), byTopic: map[string][]subscription{}}
	site, err := r.Serve(http.HandlerFunc(h.subscribe))
	h.url = "http://" + site.Address(0) + "/"
	return h, err
}

// subscribe verifies before it answers, as many hubs do.
func (h *Hub) subscribe(w http.ResponseWriter, r *http.Request) {
	topic := r.FormValue("hub.topic")
	callback, err := url.Parse(r.FormValue("hub.callback"))
	if err != nil || callback.Hostname() != "127.0.0.1" || r.FormValue("hub.mode") != "subscribe" {
		http.Error(w, "this hub only subscribes callbacks on loopback", http.StatusBadRequest)
		return
	}
	const challenge = "feedbench"
	callback.RawQuery = url.Values{
		"hub.mode": {"subscribe"}, "hub.topic": {topic}, "hub.challenge": {challenge}, "hub.lease_seconds": {"86400"},
	}.Encode()
	if reply, err := h.client.Get(r.Context(), callback.String(), http.StatusOK); err != nil || string(reply.Body) != challenge {
		http.Error(w, "the callback did not confirm", http.StatusBadGateway)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byTopic[topic] = append(h.byTopic[topic], subscription{callback.Path, r.FormValue("hub.secret")})
	w.WriteHeader(http.StatusAccepted)
}

// subscription returns a feed's newest.
func (h *Hub) subscription(feed synth.Feed) (subscription, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if all := h.byTopic[feed.Self]; len(all) > 0 {
		return all[len(all)-1], nil
	}
	return subscription{}, ErrNotSubscribed
}

// Await waits until a feed has its subscription.
func (h *Hub) Await(ctx context.Context, feed synth.Feed) error {
	return rig.Eventually(ctx, time.Minute, func() error {
		_, err := h.subscription(feed)
		return err
	})
}

// A Refusal is an answer that is not a 2xx, as opposed to no answer.
type Refusal struct{ rig.Reply }

func (r Refusal) Error() string { return fmt.Sprintf("status %d: %.200s", r.Status, r.Body) }

func post(ctx context.Context, client rig.Client, url string, body []byte, header ...string) error {
	reply, err := client.Do(ctx, http.MethodPost, url, body, header...)
	if err == nil && reply.Status/100 != 2 {
		return Refusal{reply}
	}
	return err
}

// Push sends a node the entries from first to last. Nil means that they were acknowledged.
// Each callback is a subscription of its own, so if a 410 ends the newest, the one before is tried.
func (h *Hub) Push(ctx context.Context, node *rig.Daemon, feed synth.Feed, first, last int) error {
	body := feed.Span(first, last)
	for {
		s, err := h.subscription(feed)
		if err != nil {
			return err
		}
		mac := hmac.New(sha256.New, []byte(s.secret))
		mac.Write(body)
		err = post(ctx, h.client, node.URL(s.path), body, "Content-Type", "application/rss+xml", "X-Hub-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
		if refusal, _ := errors.AsType[Refusal](err); refusal.Status != http.StatusGone || h.end(feed, s) == 0 {
			return err
		}
	}
}

// end drops one of a feed's subscriptions, and returns how many are left.
func (h *Hub) end(feed synth.Feed, ended subscription) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.byTopic[feed.Self] = slices.DeleteFunc(h.byTopic[feed.Self], func(s subscription) bool { return s == ended })
	return len(h.byTopic[feed.Self])
}
