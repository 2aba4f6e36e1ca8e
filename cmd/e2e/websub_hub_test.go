package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"feedweir/store"
)

// wantDelivery wants a delivery to be what a GET of the feed gives.
func wantDelivery(t *testing.T, n *node, feed string, post receivedPost, secret string) {
	t.Helper()
	served := n.get(feed)
	if post.body != served.body || post.header.Get("Content-Type") != served.header.Get("Content-Type") {
		t.Errorf("got %s:\n%s\nwant %s:\n%s", post.header.Get("Content-Type"), post.body, served.header.Get("Content-Type"), served.body)
	}
	links := fmt.Sprintf(`<%s/hub>; rel="hub", <%s>; rel="self"`, n.url, n.url+feed)
	if got := post.header.Get("Link"); got != links {
		t.Errorf("got Link %s, want %s", got, links)
	}
	var want string
	if secret != "" {
		want = signature("sha256", sha256.New, secret, post.body)
	}
	if got := post.header.Get("X-Hub-Signature"); got != want {
		t.Errorf("got the signature %q, want %q", got, want)
	}
}

// settle pushes an entry and waits for its delivery to a witness, and then does
// so again. By then the first would have reached any other subscriber too.
func (f *pushedFeed) settle(witness *scriptedReader, entry int) {
	f.asked.t.Helper()
	for _, n := range []int{entry, entry + 1} {
		f.push(n)
		witness.awaitEntry(n)
	}
}

func TestTheHubVerifiesAndDelivers(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	plain := f.subscribe("100")
	signed := f.subscribe("101", "hub.secret", "a secret & more")
	unknown := f.subscribe("102", "foo", "bar", "hub.foo", "bar", "hub.verify", "sync", "hub.verify", "async")
	twice := f.subscribe("103", "hub.secret", "the old one")
	twice.ask(f.node, "subscribe", f.path, "hub.secret", "the new one")
	left := f.subscribe("104")
	if query := left.ask(f.node, "unsubscribe", f.path, "hub.lease_seconds", "ignored"); query.Get("hub.mode") != "unsubscribe" || query.Has("hub.lease_seconds") {
		t.Errorf("the unsubscribe was verified with %v", query)
	}
	query := plain.calls.await(1)
	if query.Get("hub.mode") != "subscribe" || query.Get("hub.topic") != f.node.url+f.path || query.Get("hub.lease_seconds") != "864000" ||
		query.Get("hub.challenge") == signed.calls.await(1).Get("hub.challenge") {
		t.Errorf("the subscription was verified with %v", query)
	}

	f.push(2)
	for reader, secret := range map[*scriptedReader]string{plain: "", signed: "a secret & more", unknown: "", twice: "the new one"} {
		wantDelivery(t, f.node, f.path, reader.posts.await(1), secret)
	}
	body := plain.posts.await(1).body
	if wantEntriesIn(t, body, 2, 1); strings.Contains(body, f.publisher.url) || !strings.Contains(body, webSubLinks(f.node.url+f.path)) || !strings.Contains(body, f.node.url+"/hub") {
		t.Errorf("the delivery should name only our hub and self:\n%s", body)
	}
	f.push(3)
	wantEntriesIn(t, twice.posts.await(2).body, 3, 2, 1)
	f.settle(plain, 4)
	left.posts.wantCount(0)
}

// Only feeds are topics here, so RSS and JSON Feed stand in for 105 and 106.
func TestAPolledFeedOfAnyFormatIsDelivered(t *testing.T) {
	t.Parallel()
	n := startPublic(t, quickPolls()...)
	for _, document := range []func(int) string{
		func(entry int) string { return rssFeed("", entry) },
		func(entry int) string { return jsonFeed("", "", entry) },
	} {
		publisher := newOrigin(t)
		feed, reader := n.read(publisher.publish("/feed", document(1))).canonical(), newReader(publisher, "/reader")
		reader.ask(n, "subscribe", feed, "hub.secret", "s")
		publisher.publish("/feed", document(2))
		wantDelivery(t, n, feed, reader.awaitEntry(2), "s")
	}
}

func TestTheCallbackIsUsedAsGivenAndKnownInAnySpelling(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	reader := newReader(f.publisher, "/~reader")
	plain := reader.callback
	reader.callback = plain + "?k=KEY&hub.mode=mine"
	query := reader.ask(f.node, "subscribe", f.path, "hub.verify_token", "a token", "hub.lease_seconds", "99999999999999999999")
	if strings.Join(query["hub.mode"], " ") != "mine subscribe" || query.Get("k") != "KEY" || query.Get("hub.verify_token") != "a token" || query.Get("hub.lease_seconds") != "864000" {
		t.Errorf("the verification's query is %v", query)
	}
	f.push(2)
	if target := reader.posts.await(1).target; target != "/~reader?k=KEY&hub.mode=mine" {
		t.Errorf("the delivery went to %s", target)
	}

	witness := f.subscribe("witness")
	reader.callback = strings.Replace(reader.callback, "~", "%7e", 1)
	reader.ask(f.node, "unsubscribe", strings.Replace(f.path, "/f/", "/%66/", 1))
	f.settle(witness, 3)
	reader.posts.wantCount(1)
}

func TestTheHubRefusesInPlainWords(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	reader := newReader(f.publisher, "/reader")
	good := []string{"hub.mode", "subscribe", "hub.topic", f.node.url + f.path, "hub.callback", reader.callback}
	for _, c := range []struct {
		field, value string
		status       int
		words        string
	}{
		{"hub.mode", "list", http.StatusBadRequest, "hub.mode"},
		{"hub.topic", "", http.StatusBadRequest, "hub.topic"},
		{"hub.topic", f.node.url + "/f/unknown", http.StatusNotFound, "not a feed of this hub"},
		{"hub.topic", f.publisher.url + "/feed", http.StatusNotFound, "not a feed of this hub"},
		{"hub.callback", "ftp://127.0.0.1/", http.StatusBadRequest, "hub.callback"},
		{"hub.secret", strings.Repeat("s", 200), http.StatusBadRequest, "hub.secret"},
		{"hub.lease_seconds", "-1", http.StatusBadRequest, "hub.lease_seconds"},
		{"padding", strings.Repeat("p", 100<<10), http.StatusRequestEntityTooLarge, "larger than"},
	} {
		r := f.node.askHub(append([]string{c.field, c.value}, good...)...)
		if r.status != c.status || !strings.Contains(r.body, c.words) || !strings.HasPrefix(r.header.Get("Content-Type"), "text/plain") {
			t.Errorf("a bad %s got %d %q, want %d and %q", c.field, r.status, r.body, c.status, c.words)
		}
	}
	f.node.get("/hub").want(t, http.StatusMethodNotAllowed)

	// Without --allow-net, the test's own reader is behind the guard.
	f.node.flags = f.node.flags[1:]
	f.node.restart()
	if r := f.node.askHub(good...).want(t, http.StatusForbidden); !strings.Contains(r.body, "loopback") {
		t.Errorf("the guard said %q", r.body)
	}
	reader.calls.wantCount(0)
}

func TestAFailedVerificationChangesNothing(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t)
	reader := f.subscribe("a", "hub.secret", "mine")
	reader.behave(true, nil)
	reader.ask(f.node, "subscribe", f.path, "hub.secret", "a stranger's")
	reader.ask(f.node, "unsubscribe", f.path)

	elsewhere := newReader(f.publisher, "/elsewhere")
	for name, confirm := range map[string]http.HandlerFunc{
		"/newline": func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.FormValue("hub.challenge")) },
		"/redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.callback+"?"+r.URL.RawQuery, http.StatusFound)
		},
	} {
		wrong := newReader(f.publisher, name)
		f.publisher.handle(name, func(w http.ResponseWriter, r *http.Request) {
			wrong.calls.add(r.URL.Query())
			confirm(w, r)
		})
		wrong.ask(f.node, "subscribe", f.path)
	}

	f.push(2)
	wantDelivery(t, f.node, f.path, reader.posts.await(1), "mine")
	f.node.wantSubscribers(f.path, 1)
}

func (n *node) wantSubscribers(feed string, want int) {
	n.t.Helper()
	n.whileDown(func(s *store.Store) {
		if got, err := s.Feeds.Get(n.t.Context(), path.Base(feed)); err != nil || got.Push.Subscribers != want {
			n.t.Errorf("the feed has %d subscribers (%v), want %d", got.Push.Subscribers, err, want)
		}
	})
}

func TestALeaseRunsOutAndA410EndsIt(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, quickPolls()...)
	brief, gone, witness := f.subscribe("brief", "hub.lease_seconds", "1"), f.subscribe("gone"), f.subscribe("witness")
	gone.behave(false, answerWith(http.StatusGone, ""))
	f.publisher.awaitPolls("/feed", 6) // which take over a second
	f.settle(witness, 2)
	gone.posts.await(1)
	f.publisher.awaitPolls("/feed", 3)
	f.settle(witness, 4)
	brief.posts.wantCount(0)
	gone.posts.wantCount(1)
	f.node.wantSubscribers(f.path, 1)
}

func TestOneThatFellBehindGetsTheNewestOnceAndDelaysNobody(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, quickPolls()...)
	stalled, down, healthy := f.subscribe("stalled"), f.subscribe("down"), f.subscribe("healthy")
	stalled.behave(false, neverAnswer)
	down.behave(false, answerWith(http.StatusInternalServerError, ""))
	// Each entry leaves the feed as the next but one comes.
	for entry := 2; entry <= 5; entry++ {
		f.publish(entry, entry-1)
		healthy.awaitEntry(entry)
	}
	stalled.posts.wantCount(1)

	back := newReader(f.publisher, "/reader/down")
	wantEntriesIn(t, back.posts.await(1).body, 5, 4, 3, 2)
	attempts := append(down.posts.all(), back.posts.all()...)
	if wait := attempts[1].at.Sub(attempts[0].at); wait < time.Second || wait > 30*time.Second {
		t.Errorf("the first retry came after %v", wait)
	}
	f.publish(6, 5)
	wantEntriesIn(t, back.posts.await(2).body, 6, 5)
}
