package websub

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/push"
)

// A hooked is a world with one feed and one webhook.
type hooked struct {
	*world
	sender     *Webhooks
	feed, hook string
	entries    int
}

func newHooked(t *testing.T, format push.WebhookFormat) *hooked {
	t.Helper()
	h := &hooked{world: newWorld(t), entries: 1}
	h.sender, h.feed = NewWebhooks(h.store, h.world, slog.New(slog.DiscardHandler)), h.addFeed("https://blog.example/feed")
	hook, err := h.store.Push.CreateWebhook(h.ctx, push.WebhookSettings{URL: "https://receiver.example/", Format: format})
	h.must(err)
	h.hook = hook.ID
	return h
}

func (h *hooked) post(entries int) {
	for range entries {
		h.entries++
		h.addEntry(h.feed, h.entries)
	}
}

// pass lets time go by, and sends each delivery at the instant that it is due.
func (h *hooked) pass(d time.Duration) {
	h.t.Helper()
	end := h.store.Now().Add(d)
	work(h.world, h.sender.news())
	for due := work(h.world, h.sender.deliveries()); !due.IsZero() && !due.After(end); due = work(h.world, h.sender.deliveries()) {
		h.clock.Store(due.UnixMicro())
	}
	h.clock.Store(end.UnixMicro())
}

func (h *hooked) answer(status int, header ...string) {
	h.peer = func(w http.ResponseWriter, _ sent) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
	}
}

func (h *hooked) stored() push.Webhook {
	hook, err := h.store.Push.Webhook(h.ctx, h.hook)
	h.must(err)
	return hook
}

func (h *hooked) entryOf(r sent) (n int) {
	var event struct {
		Data struct{ Entry struct{ ID string } }
	}
	h.must(json.Unmarshal([]byte(r.body), &event))
	_, err := fmt.Sscanf(event.Data.Entry.ID, "urn:entry:%d", &n)
	h.must(err)
	return n
}

func TestADeadWebhookIsRetriedForDaysAndLosesNothing(t *testing.T) {
	t.Parallel()
	h := newHooked(t, push.FormatJSON)
	h.answer(http.StatusFound, "Location", "https://elsewhere.example/")
	h.post(2)
	h.pass(4 * day)
	if hook, gaps := h.stored(), h.gaps(); gaps[0] > 4*time.Second || slices.Max(gaps) > 66*time.Minute || hook.Disabled != "" || hook.Lag(h.store.Now()) != 4*day {
		t.Fatalf("after four days, with retries after %v: %+v", gaps, hook)
	}
	before := len(h.sent)
	h.post(1)
	if h.pass(30 * time.Second); len(h.sent) != before+1 {
		t.Errorf("news brought %d attempts within 30 s", len(h.sent)-before)
	}
	h.pass(2 * day)
	before = len(h.sent)
	h.post(1)
	if h.pass(day); !strings.Contains(h.stored().Disabled, "302") || len(h.sent) != before {
		t.Fatalf("after six days: %+v", h.stored())
	}

	h.sent = nil
	h.answer(http.StatusNoContent)
	_, err := h.store.Push.ChangeWebhook(h.ctx, h.hook, func(hook *push.Webhook) error {
		hook.Restart()
		return nil
	})
	h.must(err)
	if h.pass(0); len(h.sent) != 4 || h.entryOf(h.sent[0]) != 2 || h.entryOf(h.sent[3]) != 5 {
		t.Errorf("once enabled, it got %v", h.sent)
	}
}

func TestAWebhooksWishesAreObeyed(t *testing.T) {
	t.Parallel()
	h := newHooked(t, push.FormatJSON)
	h.answer(http.StatusTooManyRequests, "Retry-After", "600")
	h.post(1)
	h.pass(time.Minute)
	h.answer(http.StatusGone)
	h.post(1)
	if h.pass(day); fmt.Sprint(h.gaps()) != "[10m0s]" || !strings.Contains(h.stored().Disabled, "410") {
		t.Errorf("attempts came after %v, and then: %+v", h.gaps(), h.stored())
	}
}

func TestAFlakyWebhookGetsEverythingInOrder(t *testing.T) {
	t.Parallel()
	h := newHooked(t, push.FormatJSON)
	taken, ids := 1, map[int]string{}
	rapid.Check(t, func(t *rapid.T) {
		statuses := rapid.SliceOfN(rapid.SampledFrom([]int{200, 200, 204, 400, 500}), 0, 4).Draw(t, "statuses")
		h.peer = func(w http.ResponseWriter, r sent) {
			n, id := h.entryOf(r), r.header.Get("Webhook-Id")
			if first, repeated := ids[n]; n != taken+1 || repeated && first != id {
				t.Fatalf("after entry %d came %d, as %s; it was first sent as %q", taken, n, id, first)
			}
			status := http.StatusOK
			if ids[n] = id; len(statuses) > 0 {
				status, statuses = statuses[0], statuses[1:]
			}
			if w.WriteHeader(status); status/100 == 2 {
				taken = n
			}
		}
		h.post(rapid.IntRange(0, 2).Draw(t, "entries"))
		if h.pass(time.Hour); taken != h.entries {
			t.Fatalf("it has %d of %d entries", taken, h.entries)
		}
	})
}

func TestAChatIsNotFlooded(t *testing.T) {
	t.Parallel()
	h := newHooked(t, push.FormatSlack)
	for _, c := range []struct {
		what           string
		posts, entries int
		apart          time.Duration
		messages       int
	}{
		{"three entries", 1, 3, 0, 3},
		{"fifty at once", 1, 50, 0, 1},
		{"ten within a second", 10, 1, 100 * time.Millisecond, 1},
		{"fifty in as many seconds", 50, 1, time.Second, 7},
		{"one a minute", 10, 1, time.Minute, 10},
	} {
		h.sent = nil
		for range c.posts {
			h.post(c.entries)
			h.pass(c.apart)
		}
		h.pass(time.Hour)
		told := 0
		for _, r := range h.sent {
			events := 1
			_, _ = fmt.Sscanf(r.body, `{"text":"%d `, &events) // only a summary begins so
			told += events
		}
		if len(h.sent) != c.messages || told != c.posts*c.entries || slices.ContainsFunc(h.gaps(), func(gap time.Duration) bool { return gap < time.Second }) {
			t.Errorf("%s: %d messages of %d events, %v apart", c.what, len(h.sent), told, h.gaps())
		}
	}
}
