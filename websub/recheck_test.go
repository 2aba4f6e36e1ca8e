package websub

import (
	"net/http"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/push"
)

// poll has a poll of a feed end as the poller's would, with a document or a failure.
func (w *world) poll(id, body string, conclude func(*feeds.Feed)) {
	w.t.Helper()
	feed, err := w.store.Feeds.RequestPoll(w.ctx, id)
	w.must(err)
	claims, err := w.store.Polling.Claim(w.ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return 100_000 * time.Hour }})
	w.must(err)
	_, err = w.store.FinishPoll(w.ctx, &claims[0], store.PollResult{
		Arrival: &history.Arrival{Content: history.Bytes(body), Source: document.Source{URL: feed.URL}, Hubs: feed.Edition.Hubs, Self: topic},
		Conclude: func(feed *feeds.Feed, _ *feeds.Journal, change feeds.Change) {
			feed.Poll.Succeeded, feed.Push.Proven = w.store.Now(), feed.Push.Proven && change.New == 0
			if conclude != nil {
				conclude(feed)
			}
		},
	})
	w.must(err)
}

func TestA400IsTriedAgainEarly(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = func(w http.ResponseWriter, _ sent) { w.WriteHeader(http.StatusBadRequest) }
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(time.Second)
	w.peer = w.goodHub(day)
	w.pass(time.Minute)
	if sub := w.subscription(id); sub.State != push.SubscriptionActive || len(w.sent) != 2 {
		t.Errorf("a minute after a 400: %+v, after %d requests", sub, len(w.sent))
	}
}

func TestAPollThatFindsNewsSubscribesAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(30 * day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(time.Hour)
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	w.poll(id, entryFeed(2), nil)
	if w.pass(time.Hour); len(w.sent) != 1 {
		t.Fatalf("%d requests after a poll that found only what was pushed", len(w.sent))
	}
	w.poll(id, entryFeed(3), nil)
	if w.pass(time.Second); len(w.sent) != 2 || w.sent[1].form.Encode() != w.sent[0].form.Encode() {
		t.Fatalf("after a poll found news, want the first request again: %v", w.sent)
	}

	// A publisher that never pings its hub posts every ten minutes for two days.
	for n := range 288 {
		w.poll(id, entryFeed(4+n), nil)
		w.pass(10 * time.Minute)
	}
	if sub := w.subscription(id); len(w.sent) > 15 || sub.State != push.SubscriptionActive {
		t.Errorf("%d requests, and then %+v", len(w.sent), sub)
	}
}

func TestAbsenceSubscribesAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(30 * day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	w.must(w.notePresence(w.ctx, false))
	for _, step := range []struct {
		what     string
		away     time.Duration
		starting bool
		requests int
		polled   bool
	}{
		{"a heartbeat", heartbeat, false, 1, false},
		{"a quick restart", time.Second, true, 2, false},
		{"another, straight after", time.Second, true, 2, false},
		{"an hour's sleep", time.Hour, false, 4, true},
	} {
		w.pass(step.away)
		w.must(w.notePresence(w.ctx, step.starting))
		w.pass(time.Second)
		feed, err := w.store.Feeds.Get(w.ctx, id)
		if w.must(err); len(w.sent) != step.requests || feed.Poll.Nudge.IsZero() == step.polled {
			t.Errorf("after %s: %d requests, and a poll at %v", step.what, len(w.sent), feed.Poll.Nudge)
		}
	}
}
