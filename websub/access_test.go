package websub

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/feeds"
	"feedweir/store/push"
)

const blogURL = "https://blog.example/feed"

// readWithKey returns a new key's pass to the blog.
func (w *world) readWithKey() access.Pass {
	key, _, err := w.store.Accounts.NewKey(w.ctx, accounts.KeySettings{Name: "reader", Scopes: accounts.ScopeRead})
	w.must(err)
	pass, err := w.store.Access.Read(w.ctx, key.ID, feeds.Address{URL: blogURL})
	w.must(err)
	return pass
}

// topicsTold returns the topics of the deliveries and the denials since the last call.
func (w *world) topicsTold() (delivered, denied []string) {
	for _, r := range w.sent {
		if _, self, found := strings.Cut(r.header.Get("Link"), publicURL+topicPath); found {
			delivered = append(delivered, strings.TrimSuffix(self, `>; rel="self"`))
		} else if r.form.Get("hub.mode") == modeDenied {
			denied = append(denied, strings.TrimPrefix(r.form.Get("hub.topic"), publicURL+topicPath))
		}
	}
	w.sent = nil
	slices.Sort(delivered)
	return delivered, denied
}

func TestASubscriptionEndsWithItsAddress(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end       func(*world, access.Pass)
		operators bool
	}{
		"revoked": {end: func(w *world, pass access.Pass) { w.must(w.store.Accounts.RevokeKey(w.ctx, pass.KeyID)) }},
		"private": {end: func(w *world, pass access.Pass) {
			w.editFeed(pass.Feed.ID, func(feed *feeds.Feed) { feed.Settings.Private = true })
		}},
		"replaced": {operators: true, end: func(w *world, pass access.Pass) {
			_, err := w.store.Feeds.ReplaceAddress(w.ctx, pass.Feed.ID)
			w.must(err)
		}},
	} {
		// A delivery that is owed already must stop too, before anything has tidied up.
		for _, owed := range []bool{false, true} {
			w := newWorld(t)
			w.peer = reader(http.StatusOK)
			id := w.addFeed(blogURL)
			pass := w.readWithKey()
			ending, staying := pass.Address, id
			if c.operators {
				ending, staying = id, pass.Address
			}
			w.askHub(ending, "https://reader.example/")
			w.askHub(staying, "https://reader.example/")
			w.pass(0)
			w.addEntry(id, 2)
			w.pass(0)
			if delivered, _ := w.topicsTold(); !slices.Equal(delivered, slices.Sorted(slices.Values([]string{ending, staying}))) {
				t.Fatalf("%s: deliveries named %v", name, delivered)
			}

			if owed {
				w.addEntry(id, 3)
				drain(w, w.outbox())
				c.end(w, pass)
				claimed, err := w.store.Push.ClaimDeliveries(w.ctx, 10)
				w.must(err)
				for _, d := range claimed {
					w.must(w.store.Push.FinishDeliveries(w.ctx, []push.DeliveryResult{w.deliver(w.ctx, &d)}))
				}
			} else {
				c.end(w, pass)
				w.must(w.store.Push.ReviewKeySubscribers(w.ctx))
				w.pass(0)
			}
			delivered, denied := w.topicsTold()
			if slices.Contains(delivered, ending) || !slices.Equal(denied, []string{ending}) {
				t.Errorf("%s, owed %v: deliveries named %v, and denials %v", name, owed, delivered, denied)
			}
			w.addEntry(id, 4)
			w.pass(time.Minute)
			feed, err := w.store.Feeds.Get(w.ctx, id)
			w.must(err)
			if delivered, _ := w.topicsTold(); !slices.Equal(delivered, []string{staying}) || feed.Push.Subscribers != 1 {
				t.Errorf("%s, owed %v: later, %d subscribers were sent %v", name, owed, feed.Push.Subscribers, delivered)
			}
			if got := w.askHub(ending, "https://reader.example/").Code; got != http.StatusNotFound {
				t.Errorf("%s: subscribing again got %d", name, got)
			}
		}
	}
}

func TestAKeyThatIsRevokedDuringVerificationIsDenied(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = reader(http.StatusOK)
	w.addFeed(blogURL)
	pass := w.readWithKey()
	w.askHub(pass.Address, "https://reader.example/")
	w.must(w.store.Accounts.RevokeKey(w.ctx, pass.KeyID))
	w.pass(0)
	if _, denied := w.topicsTold(); !slices.Equal(denied, []string{pass.Address}) {
		t.Errorf("denied %v", denied)
	}
}

func TestAKeysSubscriptionStaysWithThePublicFeed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = reader(http.StatusOK)
	id := w.addFeed(blogURL)
	pass := w.readWithKey()
	w.askHub(pass.Address, "https://reader.example/")
	w.pass(0)
	w.editFeed(id, func(feed *feeds.Feed) { feed.Settings.Request.Cookie = "member=1" })
	w.addEntry(id, 2)
	w.pass(time.Minute)
	if delivered, denied := w.topicsTold(); len(delivered)+len(denied) > 0 {
		t.Fatalf("deliveries named %v, and denials %v", delivered, denied)
	}
	public, err := w.store.Access.Resolve(w.ctx, pass.Address)
	if err != nil || public.Feed.ID == id || public.Feed.Push.Subscribers != 1 {
		t.Errorf("the address gives %+v (%v)", public.Feed, err)
	}
}
