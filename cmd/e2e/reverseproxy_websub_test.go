package e2e

import (
	"crypto/sha256"
	"net/http"
	"net/url"
	"strings"
)

// checkWebSub sends a large push from a hub to a subscriber, with the front on both sides of feedweir.
func (s site) checkWebSub() {
	t, peer := s.t, newOrigin(s.t)
	hub, subscriber := newHub(peer, "/hub", nil), newReader(peer, "/callback")
	feed := peer.publish("/feed", atomFeed(webSubLinks(peer.url+"/feed", hub.url), 1))
	first := s.get("/k/"+s.newKey()+"/feed/"+feed).want(t, http.StatusOK)
	topic := s.url + first.canonical()
	for _, link := range []string{"<" + s.url + `/hub>; rel="hub"`, "<" + topic + `>; rel="self"`} {
		if !strings.Contains(first.header.Get("Link"), link) {
			t.Fatalf("the links %s lack %s", first.header.Get("Link"), link)
		}
	}

	asked := hub.await(1)
	callback := s.pathOf(asked.Get("hub.callback"))
	if at := s.setup().LastHubCallback; !at.IsZero() {
		t.Errorf("a hub is said to have called at %s, before any did", at)
	}
	verification := url.Values{"hub.mode": {"subscribe"}, "hub.topic": {asked.Get("hub.topic")}, "hub.challenge": {"a b//c"}, "hub.lease_seconds": {"86400"}}
	if echo := s.get(callback+"?"+verification.Encode()).want(t, http.StatusOK).body; echo != "a b//c" {
		t.Fatalf("the challenge came back as %q", echo)
	}
	eventually(t, "the operator sees that a hub called", func() bool { return !s.setup().LastHubCallback.IsZero() })

	subscription := url.Values{"hub.mode": {"subscribe"}, "hub.topic": {topic}, "hub.callback": {subscriber.callback}}
	s.send(http.MethodPost, "/hub", subscription.Encode(), "Content-Type", "application/x-www-form-urlencoded").want(t, http.StatusAccepted)
	s.node.awaitLog("verified a reader's request")

	// Three times what nginx takes unless it is told otherwise.
	text := strings.Repeat("A long note. ", 3<<20/13)
	push := strings.Replace(atomFeed("", 2), "The text of note 2.", text, 1)
	s.send(http.MethodPost, callback, push, "X-Hub-Signature", signature("sha256", sha256.New, asked.Get("hub.secret"), push)).want(t, http.StatusOK)
	if served := s.get(first.canonical()).body; !strings.Contains(served, text) {
		t.Errorf("a reader got %d bytes, without the push", len(served))
	}
	delivery := subscriber.awaitEntry(2)
	if links := delivery.header.Get("Link"); !strings.Contains(delivery.body, text) || !strings.Contains(links, "<"+topic+">") {
		t.Errorf("the subscriber got %d bytes, with the links %s", len(delivery.body), links)
	}
}
