package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/accounts"
	"feedweir/store/feeds"
	"feedweir/store/push"
)

func TestADeadWebhookIsRetriedForDaysAndLosesNothing(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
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
	if h.pass(0); len(h.sent) != 4 || entriesOf(h.sent[0])[0] != 2 || entriesOf(h.sent[3])[0] != 5 {
		t.Errorf("once enabled, it got %v", h.sent)
	}
}

func TestAWebhooksWishesAreObeyed(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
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
	h := newWorld(t, push.FormatJSON)
	taken, ids := 1, map[int]string{}
	rapid.Check(t, func(t *rapid.T) {
		statuses := rapid.SliceOfN(rapid.SampledFrom([]int{200, 200, 204, 404, 500, 503}), 0, 4).Draw(t, "statuses")
		h.receiver = func(w http.ResponseWriter, r sent) {
			n, id := entriesOf(r)[0], r.header.Get("Webhook-Id")
			if first, repeated := ids[n]; n != taken+1 || repeated && first != id {
				t.Fatalf("after entry %d came %d, as %s; it was first sent as %q", taken, n, id, first)
			}
			status := http.StatusOK
			ids[n] = id
			if len(statuses) > 0 {
				status, statuses = statuses[0], statuses[1:]
			}
			w.WriteHeader(status)
			if status/100 == 2 {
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
	h := newWorld(t, push.FormatSlack)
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

func TestChatsSayWhenToGoOnAndWhenToStop(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatDiscord)
	h.answer(http.StatusTooManyRequests, "Retry-After", "43000", "X-RateLimit-Reset-After", "43.5")
	h.post(1)
	h.pass(10 * time.Second)
	h.answer(http.StatusTooManyRequests, "Retry-After", "43000")
	h.pass(time.Minute)
	h.receiver = func(w http.ResponseWriter, _ sent) {
		http.Error(w, `{"message": "Unknown Webhook /hooks/s3cr3t-token", "code": 10015}`, http.StatusNotFound)
	}
	h.pass(day)
	if got := h.stored().Disabled; fmt.Sprint(h.gaps()) != "[43.5s 1h0m0s]" || !strings.HasSuffix(got, "404 Not Found: “Unknown Webhook /hooks/…”") {
		t.Errorf("attempts came after %v, and then: %s", h.gaps(), got)
	}
	if to := h.sent[0].to; !strings.HasSuffix(to, "?thread_id=7&wait=true") {
		t.Errorf("sent to %s", to)
	}
}

func TestNtfysDailyQuotaIsKeptByAllItsWebhooksTogether(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatNtfy)
	_, err := h.store.Push.CreateWebhook(h.ctx, push.WebhookSettings{URL: "https://receiver.example/other", Format: push.FormatNtfy})
	h.must(err)
	const posts = 240
	for range posts {
		h.post(1)
		h.pass(day / posts)
	}
	if len(h.sent) > 250 || len(h.sent) < 200 {
		t.Errorf("%d messages in a day", len(h.sent))
	}
	h.pass(time.Hour)
	told := 0
	for _, r := range h.sent {
		told += len(entriesOf(r))
	}
	if told != 2*posts {
		t.Errorf("%d of %d entries were told", told, 2*posts)
	}
}

func TestExtraHeaders(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatNtfy)
	headers := push.WebhookHeaders{{Name: "authorization", Value: "Bearer tk_abcdefgh"}}
	h.must(headers.Check())
	h.change(func(hook *push.Webhook) { hook.Settings.Headers = headers })
	h.receiver = func(w http.ResponseWriter, r sent) {
		http.Error(w, "not "+r.header.Get("Authorization"), http.StatusUnauthorized)
	}
	attempt, err := h.Test(h.ctx, h.hook)
	if err != nil || h.sent[0].header.Get("Authorization") != "Bearer tk_abcdefgh" || strings.Contains(attempt.Problem, "tk_") {
		t.Errorf("sent %v; %+v, %v", h.sent[0].header, attempt, err)
	}
	for _, bad := range []push.WebhookHeader{{Name: "Webhook-Id"}, {Name: "Host"}, {Name: "A b"}, {Name: "A", Value: "b\r\nC: d"}, {Name: "Authorization"}, {Name: "A", Value: strings.Repeat("b", 9000)}} {
		if append(push.WebhookHeaders{bad}, headers...).Check() == nil {
			t.Errorf("%.40q was taken", bad)
		}
	}
}

func TestReplayNeitherSkipsToTheFutureNorEndsAPause(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	began := h.store.Now()
	h.post(2)
	h.pass(time.Minute)
	h.change((*push.Webhook).Pause)
	if _, err := h.store.Push.ReplayWebhookSince(h.ctx, h.hook, began.Add(time.Hour)); !errors.Is(err, push.ErrFutureReplay) {
		t.Errorf("a replay from the future: %v", err)
	}
	hook, err := h.store.Push.ReplayWebhookSince(h.ctx, h.hook, began)
	h.must(err)
	h.pass(time.Minute)
	if !hook.Paused() || len(h.sent) != 2 {
		t.Fatalf("%d requests; %+v", len(h.sent), hook)
	}
	h.change((*push.Webhook).Restart)
	h.pass(0)
	if len(h.sent) != 4 {
		t.Errorf("%d requests once it was enabled", len(h.sent))
	}
}

func TestPuttingByNameTwiceMakesOneWebhook(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	first, made, err := h.store.Push.PutNamedWebhook(h.ctx, push.WebhookSettings{Name: "news", URL: "https://a.example/"})
	h.must(err)
	second, madeAgain, err := h.store.Push.PutNamedWebhook(h.ctx, push.WebhookSettings{Name: "news", URL: "https://b.example/"})
	h.must(err)
	if !made || madeAgain || second.ID != first.ID || second.Secret != first.Secret || second.Settings.URL != "https://b.example/" {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestAClockThatWasFastNeitherDisablesNorStalls(t *testing.T) {
	t.Parallel()
	for _, format := range []push.WebhookFormat{push.FormatJSON, push.FormatNtfy} {
		h := newWorld(t, format)
		h.answer(http.StatusServiceUnavailable)
		h.post(1)
		h.pass(time.Minute)
		h.clock.Add((30 * day).Microseconds())
		h.post(1)
		h.pass(5 * time.Second)
		h.clock.Add(-(30 * day).Microseconds())
		h.must(h.store.Push.BringBack(h.ctx))
		h.answer(http.StatusOK)
		h.pass(5 * time.Second)
		if hook := h.stored(); hook.Disabled != "" || hook.Owed() {
			t.Errorf("%s: %+v", format, hook)
		}
	}
}

func TestAKeysWebhookSendsWhatItSeesAndEndsWithIt(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatJSON)
	key, _, err := h.store.Accounts.NewKey(h.ctx, accounts.KeySettings{Name: "service", Scopes: accounts.ScopeRead | accounts.ScopeEvents})
	h.must(err)
	h.change(func(hook *push.Webhook) { hook.Settings.Filter.Key = key.ID })
	h.post(1)
	h.pass(time.Minute)
	pass, err := h.store.Access.Read(h.ctx, key.ID, feeds.Address{URL: "https://blog.example/feed"})
	h.must(err)
	h.post(1)
	h.pass(time.Minute)
	if len(h.sent) != 1 || entriesOf(h.sent[0])[0] != 3 || !strings.Contains(h.sent[0].body, pass.Address) || strings.Contains(h.sent[0].body, h.feed) {
		t.Fatalf("it got %v", h.sent)
	}

	h.post(1)
	drain(h, h.matching())
	h.must(h.store.Accounts.RevokeKey(h.ctx, key.ID))
	h.pass(time.Minute)
	if len(h.sent) != 1 || h.stored().Disabled != push.KeyRevoked {
		t.Fatalf("%d requests; %+v", len(h.sent), h.stored())
	}
	h.change((*push.Webhook).Restart)
	h.must(h.store.Push.EndKeyWebhooks(h.ctx))
	if hook := h.stored(); hook.Disabled != push.KeyRevoked {
		t.Errorf("enabled again: %+v", hook)
	}
}

func TestAChatSeesOnlyTheHostOfAFeedsAddress(t *testing.T) {
	t.Parallel()
	h := newWorld(t, push.FormatNtfy)
	const address = "https://paid.example/members/marker?auth=marker"
	h.feed = h.addFeed(address)
	_, err := h.store.Feeds.Update(h.ctx, h.feed, func(feed *feeds.Feed, _ *feeds.Journal) error {
		feed.Settings.Title = address // as OPML often has it
		feed.Settings.SiteURL = address
		return nil
	})
	h.must(err)
	h.post(1)
	h.pass(time.Minute)
	_, err = h.store.Feeds.Update(h.ctx, h.feed, func(feed *feeds.Feed, _ *feeds.Journal) error {
		feed.URL = address + "&moved"
		return nil
	})
	h.must(err)
	h.pass(time.Minute)
	if got := fmt.Sprint(h.sent); len(h.sent) != 2 || strings.Contains(got, "marker") || !strings.Contains(got, "paid.example") {
		t.Errorf("the chat got %s", got)
	}
}
