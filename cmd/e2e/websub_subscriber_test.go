package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/push"
)

// The numbers in these tests' names are those of the cases at websub.rocks.

func rssFeed(head string, n int) string {
	return fmt.Sprintf(`<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel><title>Field notes</title>%s`+
		`<item><guid isPermaLink="false">%s</guid><title>Note</title></item></channel></rss>`, strings.ReplaceAll(head, "<link ", "<atom:link "), entryID(n))
}

func jsonFeed(self, hub string, n int) string {
	return fmt.Sprintf(`{"version":"https://jsonfeed.org/version/1.1","title":"Field notes","feed_url":%q,`+
		`"hubs":[{"type":"WebSub","url":%q}],"items":[{"id":%q,"content_text":"Note"}]}`, self, hub, entryID(n))
}

func TestDiscoveryLeadsToAPush(t *testing.T) {
	t.Parallel()
	n := startPublic(t)
	atom := func(self, hub string, n int) string { return atomFeed(webSubLinks(self, hub), n) }
	for _, c := range []struct {
		name      string
		document  func(self, hub string, entry int) string
		inHeaders bool
		redirect  int
	}{
		{name: "100 Link headers", inHeaders: true, document: func(_, _ string, n int) string { return atomFeed("", n) }},
		{name: "101 JSON Feed in place of HTML", document: jsonFeed},
		{name: "102 Atom", document: atom},
		{name: "103 RSS", document: func(self, hub string, n int) string { return rssFeed(webSubLinks(self, hub), n) }},
		{name: "104 headers outrank the body", inHeaders: true, document: func(self, hub string, n int) string { return atom(self+"/not", hub+"/not", n) }},
		{name: "201 a temporary redirect", document: atom, redirect: http.StatusFound},
		{name: "202 a permanent redirect", document: atom, redirect: http.StatusMovedPermanently},
	} {
		t.Run(c.name, func(t *testing.T) {
			publisher := newOrigin(t)
			hub, self := newHub(publisher, "/hub", nil), publisher.url+"/self" // 200: not what is fetched
			address := publisher.handle("/feed", func(w http.ResponseWriter, _ *http.Request) {
				if c.inHeaders {
					w.Header()["Link"] = []string{`<` + self + `>; rel="self"`, `</hub>; rel=hub`}
				}
				w.Header().Set("Content-Type", "text/xml")
				fmt.Fprint(w, c.document(self, hub.url, 1))
			})
			if c.redirect != 0 {
				address = publisher.handle("/old", http.RedirectHandler(address, c.redirect).ServeHTTP)
			}
			feed := n.read(address + "?token=private").canonical()

			asked := hub.await(1).verify()
			if asked.Get("hub.mode") != "subscribe" || asked.Get("hub.topic") != self || strings.Contains(asked.Encode(), "private") {
				t.Errorf("the hub was asked %v, want a subscription to %s", asked.Values, self)
			}
			// 300. That suite's hub labels all that it sends as HTML.
			asked.push(c.document(self, hub.url, 2), "Content-Type", "text/html").want(t, http.StatusOK)
			wantEntriesIn(t, n.get(feed).body, 2, 1)
			if polls := len(publisher.asked("/feed")); polls != 1 {
				t.Errorf("the publisher was polled %d times, want 1", polls)
			}
		})
	}
}

func TestAHubsRedirectRepeatsThePost(t *testing.T) { // 203, 204
	t.Parallel()
	n := startPublic(t)
	for _, status := range []int{http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		moved := newHub(newOrigin(t), "/moved", nil)
		f := newPushedFeed(t, n, func(w http.ResponseWriter, _ hubRequest) {
			w.Header().Set("Location", moved.url)
			w.WriteHeader(status)
		})
		if again := moved.await(1).verify(); again.Encode() != f.asked.Encode() {
			t.Errorf("after a %d the form was %v, want %v", status, again.Values, f.asked.Values)
		}
	}
}

func TestOnlyWhatWasAskedForIsVerified(t *testing.T) {
	t.Parallel()
	f := newPushedFeed(t, startPublic(t), nil)
	f.asked.call("hub.topic", f.publisher.url+"/other").want(t, http.StatusNotFound) // 205
	f.asked.call("hub.challenge", "<script>").want(t, http.StatusNotFound)
	f.asked.call("hub.challenge", "").want(t, http.StatusNotFound)
	f.asked.call("hub.mode", "publish").want(t, http.StatusNotFound)
	f.node.get("/websub/unknown?hub.mode=subscribe&hub.challenge=x").want(t, http.StatusNotFound)
	if state := f.node.subscription(f.path).State; state != push.SubscriptionPending {
		t.Errorf("the subscription is %s, want it pending", state)
	}

	header := f.asked.call().want(t, http.StatusOK).header
	if header.Get("Content-Type") != "application/octet-stream" || header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("a browser could sniff the challenge: %v", header)
	}
}

func TestForgeriesChangeNothing(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	before, etag := f.node.subscription(f.path), f.node.get(f.path).header.Get("ETag")

	forged, secret := atomFeed("", 666), f.asked.Get("hub.secret")
	for _, wrong := range []string{ // 301
		signature("sha256", sha256.New, "a guess", forged), signature("sha256", sha256.New, secret, "another body"),
		signature("sha1", sha256.New, secret, forged), signature("md5", sha256.New, secret, forged), "sha256=", "nonsense",
	} {
		f.asked.post(forged, "X-Hub-Signature", wrong).want(t, http.StatusOK)
	}
	f.asked.post(forged).want(t, http.StatusForbidden) // 302
	send(t, http.MethodPost, f.node.url+"/websub/unknown", forged).want(t, http.StatusGone)
	f.asked.call("hub.mode", "unsubscribe").want(t, http.StatusNotFound)
	f.asked.call("hub.mode", "denied", "hub.topic", "https://other.example/").want(t, http.StatusNotFound)

	f.node.get(f.path, "If-None-Match", etag).want(t, http.StatusNotModified)
	if after := f.node.subscription(f.path); after != before || after.State != push.SubscriptionActive {
		t.Errorf("the subscription is %+v, want it active and still %+v", after, before)
	}
	f.push(2)
	f.wantEntries(2, 1)
	if log := f.node.log.String(); strings.Contains(log, secret) || strings.Contains(log, path.Base(f.asked.Get("hub.callback"))) || strings.Contains(log, path.Base(f.path)) {
		t.Error("the log holds a secret, a callback's token or a feed's whole id")
	}
}

func TestAChangedOrVanishedHubIsLeft(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, quickPolls()...)
	first := f.hub
	f.hub = newHub(f.publisher, "/second", nil)
	f.publish(1)

	farewell := first.await(2)
	if farewell.Get("hub.mode") != "unsubscribe" || farewell.Get("hub.callback") != f.asked.Get("hub.callback") {
		t.Errorf("the first hub was asked %v, want to unsubscribe its callback", farewell.Values)
	}
	f.asked.push(atomFeed("", 2)).want(t, http.StatusGone)
	farewell.verify()
	f.asked = f.hub.await(1).verify()
	f.push(3)
	f.wantEntries(3, 1)

	f.publisher.publish("/feed", atomFeed("", 3, 1))
	f.hub.await(2).verify("hub.mode", "unsubscribe")
	f.node.whileDown(func(s *store.Store) {
		if sub, err := s.Push.Subscription(t.Context(), path.Base(f.path)); !errors.Is(err, db.ErrNotFound) {
			t.Errorf("got %+v, %v; want no subscription", sub, err)
		}
	})
}

func TestARemovedFeedLeavesItsHubAndDeniesItsReaders(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	reader := f.subscribe("a")
	f.node.whileDown(func(s *store.Store) {
		if err := s.Remove(t.Context(), path.Base(f.path)); err != nil {
			t.Fatal(err)
		}
	})
	f.hub.await(2).verify("hub.mode", "unsubscribe")
	if denial := reader.calls.await(2); denial.Get("hub.mode") != "denied" || denial.Get("hub.topic") != f.node.url+f.path {
		t.Errorf("the reader was told %v, want a denial", denial)
	}
}

func TestASubscriberKeepsAFeedFromIdling(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, quickPolls()...)
	reader := f.subscribe("a")
	f.node.flags = append(f.node.flags, "--idle-after=1s")
	f.node.restart()
	f.hub.await(2).verify("hub.mode", "subscribe") // as at every start
	f.publisher.awaitPolls("/feed", 8)
	f.hub.wantCount(2)

	reader.ask(f.node, "unsubscribe", f.path)
	f.hub.await(3).verify("hub.mode", "unsubscribe")
	f.node.get(f.path)
	f.hub.await(4).verify("hub.mode", "subscribe")
}

func TestAHubIsToldNeitherCredentialsNorTheAddressThatWePoll(t *testing.T) {
	t.Parallel()
	n, publisher := startPublic(t), newOrigin(t)
	hub, self := newHub(publisher, "/hub", nil), publisher.url+"/self"
	selfless := n.read(publisher.publish("/selfless", atomFeed(`<link rel="hub" href="/hub"/>`, 1))).canonical()
	address := publisher.publish("/hush", atomFeed(webSubLinks(self, hub.url), 1))
	private := n.read(strings.Replace(address, "://", "://user:hush@", 1)).canonical()

	asked := hub.await(1).verify()
	if asked.Get("hub.topic") != self || strings.Contains(asked.Encode(), "hush") || publisher.asked("/hub")[0].header.Get("Authorization") != "" {
		t.Errorf("the hub was asked %v, want only %s", asked.Values, self)
	}
	publisher.publish("/hush", strings.Replace(atomFeed(webSubLinks(self, hub.url), 2, 1), "note 2.", "note 2, in full.", 1))
	asked.push(atomFeed("", 2)).want(t, http.StatusOK)
	n.awaitText(private, "in full") // what the hub could see may be a teaser

	if sub := n.subscription(selfless); sub.State != push.SubscriptionSkipped || !strings.Contains(sub.Problem, "no self link") {
		t.Errorf("got %+v, want it skipped", sub)
	}
	hub.wantCount(1)
}

func TestANewPublicURLRenewsAtOnce(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	f.node.flags = append(f.node.flags, "--public-url", f.node.url+"/moved")
	f.node.restart()
	if f.asked = f.hub.await(2).verify(); !strings.HasPrefix(f.asked.Get("hub.callback"), f.node.url+"/moved/websub/") {
		t.Errorf("the callback is %s, want it under the new URL", f.asked.Get("hub.callback"))
	}
	f.push(2)
	f.wantEntries(2, 1)
}
