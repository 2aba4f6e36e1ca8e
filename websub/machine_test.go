package websub

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/push"
)

const day = 24 * time.Hour

func TestDiscover(t *testing.T) {
	youTube := push.Offer{Topic: "https://www.youtube.com/xml/feeds/videos.xml?channel_id=UC-x_1", Hubs: []string{"https://pubsubhubbub.appspot.com/"}}
	for _, c := range []struct {
		name, url, self string
		hubs            []string
		want            push.Offer
	}{
		{name: "no hub", self: topic},
		{name: "only usable hubs, each once", self: topic, hubs: []string{"xmpp:hub", hubA, "", hubA, hubB}, want: push.Offer{Topic: topic, Hubs: []string{hubA, hubB}}},
		{name: "a YouTube channel", url: "https://www.youtube.com/feeds/videos.xml?key=secret&channel_id=UC-x_1", self: "http://www.youtube.com/feeds/videos.xml?channel_id=UC-x_1", want: youTube},
		{name: "YouTube without www", url: "http://youtube.com/feeds/videos.xml?channel_id=UC-x_1", want: youTube},
		{name: "YouTube's topic, whose self lacks the channel", url: youTube.Topic, self: "https://www.youtube.com/xml/feeds/videos.xml", hubs: []string{"http://pubsubhubbub.appspot.com"}, want: youTube},
		{name: "a YouTube playlist", url: "https://www.youtube.com/feeds/videos.xml?playlist_id=PL1", self: topic},
		{name: "a lookalike", url: "https://notyoutube.com/feeds/videos.xml?channel_id=UC-x_1", self: topic},
		{name: "credentials in self", self: "https://me:pw@blog.example/", hubs: []string{hubA}, want: push.Offer{Obstacle: "The feed's self link holds credentials, so its hub is not told about it."}},
	} {
		feed := &feeds.Feed{URL: c.url, Edition: feeds.Edition{Version: 1, Self: c.self, Hubs: c.hubs}}
		if got := discover(feed); !got.Equal(c.want) {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}

func TestEveryKindOfBadHubIsAskedEverLessOften(t *testing.T) {
	t.Parallel()
	status := func(code int) func(*world) func(http.ResponseWriter, sent) {
		return func(*world) func(http.ResponseWriter, sent) {
			return func(w http.ResponseWriter, _ sent) { w.WriteHeader(code) }
		}
	}
	for _, c := range []struct {
		name        string
		hub         func(*world) func(http.ResponseWriter, sent)
		span        time.Duration
		least, most int
		state       push.SubscriptionState
	}{
		{"down", status(http.StatusBadGateway), day, 50, 70, push.SubscriptionFailing},
		{"refusing", status(http.StatusNotFound), 30 * day, 14, 18, push.SubscriptionRefused},
		{"rejecting", status(http.StatusBadRequest), 30 * day, 32, 38, push.SubscriptionRefused},
		{"denying what it verified", func(w *world) func(http.ResponseWriter, sent) {
			return func(_ http.ResponseWriter, r sent) {
				w.callBack(r, modeSubscribe, day)
				w.callBack(r, modeDenied, 0)
			}
		}, day, 8, 10, push.SubscriptionRefused},
		{"silent", status(http.StatusAccepted), 7 * day, 30, 38, push.SubscriptionFailing},
		{"granting a second", func(w *world) func(http.ResponseWriter, sent) { return w.goodHub(time.Second) }, time.Hour, 85, 95, push.SubscriptionPending},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.peer = c.hub(w)
			id := w.addFeed("https://blog.example/feed", hubA, hubB)
			w.pass(c.span)
			if n := len(w.sent); n < c.least || n > c.most {
				t.Errorf("the two hubs got %d requests in %v, want %d to %d", n, c.span, c.least, c.most)
			}
			if got := w.subscription(id).State; got != c.state {
				t.Errorf("the subscription is %s, want %s", got, c.state)
			}
		})
	}
}

// dying is the reply of a process that is killed before any of it leaves.
type dying struct{ *httptest.ResponseRecorder }

func (dying) Flush() { runtime.Goexit() }

func TestAKillBeforeTheEchoHasTheHubAskedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	var handler sync.WaitGroup
	handler.Go(func() { w.ServeHTTP(dying{httptest.NewRecorder()}, hubsCall(w.sent[0], modeSubscribe, 10*day)) })
	handler.Wait()

	w.peer = w.goodHub(10 * day)
	w.pass(4 * day)
	if gaps := w.gaps(); !slices.Equal(gaps, []time.Duration{answerWait}) {
		t.Errorf("the hub was asked again after %v, want once, after %v", gaps, answerWait)
	}
}

func TestRenewalsLeaveNoGapAndAnOutageKeepsTheHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(4 * day)
	id := w.addFeed("https://blog.example/feed", hubA, hubB)
	w.pass(0)
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	w.pass(60 * day)
	if gaps := w.gaps(); slices.Min(gaps) < 2*day || slices.Max(gaps) > 3*day {
		t.Errorf("the renewals came after %v, want half to three quarters of the lease", gaps)
	}
	if feed, _ := w.store.Feeds.Get(w.ctx, id); feed.State() != feeds.StatePushed {
		t.Errorf("the feed is %s, want it still pushed", feed.State())
	}

	good := w.peer
	w.peer = func(response http.ResponseWriter, r sent) {
		if r.to == hubA {
			response.WriteHeader(http.StatusServiceUnavailable)
		} else {
			good(response, r)
		}
	}
	w.pass(w.subscription(id).Until.Sub(w.store.Now()) - time.Second)
	if sub := w.subscription(id); sub.State != push.SubscriptionActive || sub.Hub != hubA || sub.Problem == "" {
		t.Errorf("got %+v, want it active at the first hub, with a problem", sub)
	}
	w.pass(2 * time.Hour)
	if feed, _ := w.store.Feeds.Get(w.ctx, id); w.subscription(id).Hub != hubB || feed.Push.Proven {
		t.Errorf("got %+v and %+v, want the second hub, which has proven nothing", w.subscription(id), feed.Push)
	}
}

func TestFeedsTakeTurnsAtAHubEvenAfterAPause(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	good := w.goodHub(day)
	w.peer = func(response http.ResponseWriter, r sent) {
		if len(w.sent) == 3 {
			response.Header().Set("Retry-After", r.at.Add(2*time.Minute).Format(http.TimeFormat))
			response.WriteHeader(http.StatusTooManyRequests)
		} else {
			good(response, r)
		}
	}
	for i := range 20 {
		w.addFeed(fmt.Sprintf("https://blog%d.example/feed", i), hubA)
	}
	w.pass(2*time.Minute + 200*time.Millisecond)
	w.clock.Add(time.Hour.Microseconds()) // we are down, and miss the turns that were booked
	w.pass(time.Hour)
	if gaps := w.gaps(); len(gaps) != 20 || slices.Min(gaps) < hubGap || gaps[2] < 119*time.Second {
		t.Errorf("the requests came after %v", gaps)
	}
}

func TestAPushDoesNotHideAChangeOfHub(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(time.Minute)
	w.editFeed(id, func(feed *feeds.Feed) { feed.Edition.Hubs = []string{hubB} })
	drain(w, w.outbox())
	w.serve(pushRequest(w.sent[0], entryFeed(2))) // which rewrites the record before its turn
	if w.pass(time.Second); w.subscription(id).Hub != hubB {
		t.Errorf("got %+v, want the new hub", w.subscription(id))
	}
}

func TestAClockThatLeapsPastALeaseRefusesNoPush(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(time.Minute)
	w.peer = func(response http.ResponseWriter, _ sent) { response.WriteHeader(http.StatusAccepted) }
	w.clock.Add((365 * day).Microseconds())
	w.pass(time.Second)
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	if feed, _ := w.store.Feeds.Get(w.ctx, id); feed.Edition.Entries != 2 || len(w.sent) != 2 {
		t.Errorf("got %d entries after %d requests, want the pushed one and a renewal", feed.Edition.Entries, len(w.sent))
	}
}

func TestAClockThatLeapsWhileARecheckWaitsKeepsTheCallback(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(day)
	w.addFeed("https://blog.example/feed", hubA)
	for range 2 { // the second has to wait
		w.pass(time.Second)
		w.must(w.recheckAll(w.ctx, false))
	}
	w.clock.Add((365 * day).Microseconds())
	w.pass(time.Second)
	if status := w.serve(pushRequest(w.sent[0], entryFeed(2))).Code; status != http.StatusOK || len(w.sent) != 3 {
		t.Errorf("a push to the first callback got %d after %d requests, want 200 after 3", status, len(w.sent))
	}
}

func TestAPushWithoutALeaseIsKeptButProvesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	w.serve(pushRequest(w.sent[0], entryFeed(3)))
	if feed, _ := w.store.Feeds.Get(w.ctx, id); feed.Edition.Entries != 3 || feed.Push.Proven {
		t.Errorf("got %d entries and %+v", feed.Edition.Entries, feed.Push)
	}
}

// Whatever hubs and publishers do, in whatever order, the subscription
// recovers once they behave, and leaves nothing behind once its feed is gone.
func TestASubscriptionAlwaysRecovers(t *testing.T) {
	t.Parallel()
	w, runs := newWorld(t), 0
	rapid.Check(t, func(t *rapid.T) {
		w.t, w.sent, runs = t, nil, runs+1
		status := http.StatusAccepted
		w.peer = func(response http.ResponseWriter, _ sent) { response.WriteHeader(status) }
		id := w.addFeed(fmt.Sprintf("https://blog%d.example/feed", runs), hubA, hubB)
		w.pass(time.Second)
		spans := rapid.SampledFrom([]time.Duration{0, time.Second, time.Minute, 10 * time.Minute})
		for range rapid.IntRange(0, 15).Draw(t, "steps") {
			switch earlier := rapid.SampledFrom(w.sent); rapid.IntRange(0, 5).Draw(t, "step") {
			case 0:
				status = rapid.SampledFrom([]int{202, 400, 409, 429, 503}).Draw(t, "status")
			case 1:
				hubs := rapid.SampledFrom([][]string{nil, {hubA}, {hubB}, {hubB, hubA}}).Draw(t, "hubs")
				self := rapid.SampledFrom([]string{topic, topic + "2", ""}).Draw(t, "self")
				w.editFeed(id, func(feed *feeds.Feed) { feed.Edition.Hubs, feed.Edition.Self = hubs, self })
			case 2, 3:
				mode := rapid.SampledFrom([]string{modeSubscribe, modeSubscribe, modeUnsubscribe, modeDenied}).Draw(t, "mode")
				r := earlier.Draw(t, "request")
				asked := slices.ContainsFunc(w.sent, func(s sent) bool {
					return s.form.Get("hub.mode") == mode && s.form.Get("hub.callback") == r.form.Get("hub.callback")
				})
				if w.callBack(r, mode, spans.Draw(t, "lease")) == http.StatusOK && mode != modeDenied && !asked {
					t.Fatalf("we confirmed a %s that we never asked for", mode)
				}
			default:
				w.pass(spans.Draw(t, "span"))
			}
		}

		w.peer = w.goodHub(30 * day)
		w.editFeed(id, func(feed *feeds.Feed) { feed.Edition.Hubs, feed.Edition.Self = []string{hubA, hubB}, topic })
		w.pass(8 * day)
		feed, _ := w.store.Feeds.Get(w.ctx, id)
		if sub := w.subscription(id); sub.State != push.SubscriptionActive || sub.Problem != "" || !feed.Push.Until.Equal(sub.Until) {
			t.Fatalf("with a good hub, got %+v and %+v", sub, feed.Push)
		}
		w.must(w.store.Remove(w.ctx, id))
		w.pass(day)
		if sub, err := w.store.Push.Subscription(w.ctx, id); !errors.Is(err, db.ErrNotFound) {
			t.Fatalf("without a feed, got %+v, %v", sub, err)
		}
	})
}
