package webhook

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/push"
	"feedweir/store/work"
	"feedweir/store/work/worktest"
)

const day = 24 * time.Hour

// A world is a sender on a real store, with one feed, one webhook, and a clock
// that the test moves. It works only when told to, and its receiver is a function.
type world struct {
	*Sender
	t          *testing.T
	ctx        context.Context
	clock      atomic.Int64
	receiver   func(http.ResponseWriter, sent)
	sent       []sent
	feed, hook string
	entries    int
}

// A sent is a request that the sender made.
type sent struct {
	at     time.Time
	to     string
	header http.Header
	body   string
}

func newWorld(t *testing.T, format push.WebhookFormat) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), entries: 1}
	w.answer(http.StatusOK)
	w.clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixMicro())
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return time.UnixMicro(w.clock.Load()) }})
	w.must(err)
	t.Cleanup(func() { s.Close() })
	w.Sender = New(s, w, slog.New(slog.DiscardHandler))
	w.feed = w.addFeed("https://blog.example/feed")
	hook, err := s.Push.CreateWebhook(w.ctx, push.WebhookSettings{URL: "https://receiver.example/hooks/s3cr3t-token?thread_id=7", Format: format})
	w.must(err)
	w.hook = hook.ID
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) Do(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	w.must(err)
	request := sent{w.store.Now(), r.URL.String(), r.Header, string(body)}
	w.sent = append(w.sent, request)
	response := httptest.NewRecorder()
	w.receiver(response, request)
	return response.Result(), nil
}

func (*world) CheckURL(context.Context, string) error { return nil }

// drain does a queue's due jobs, and returns when it next has any.
func drain[Job any](w *world, q work.Queue[Job]) time.Time {
	w.t.Helper()
	return worktest.Drain(w.ctx, w.t, w.store.Now, q)
}

// pass lets time go by, and sends each delivery at the instant that it is due.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	end := w.store.Now().Add(d)
	drain(w, w.matching())
	for due := drain(w, w.deliveries()); !due.IsZero() && !due.After(end); due = drain(w, w.deliveries()) {
		w.clock.Store(due.UnixMicro())
	}
	w.clock.Store(end.UnixMicro())
}

func entryFeed(n int, content string) history.Bytes {
	return fmt.Appendf(nil, `<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title><entry><id>urn:entry:%d</id>
		<title>Note %[1]d.</title><link href="https://blog.example/%[1]d"/><content type="html">%s</content></entry></feed>`, n, content)
}

// addFeed enrols and fetches a feed, and returns its id.
func (w *world) addFeed(feedURL string) string {
	w.t.Helper()
	address, err := feeds.ParseAddress(feedURL)
	w.must(err)
	feed, _, err := w.store.Feeds.Enrol(w.ctx, catalog.Enrolment{Address: address, Waiting: true})
	w.must(err)
	claims, err := w.store.Polling.Claim(w.ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return 100_000 * time.Hour }})
	w.must(err)
	_, err = w.store.FinishPoll(w.ctx, &claims[0], store.PollResult{
		Arrival:  &history.Arrival{Content: entryFeed(1, "Text"), Source: document.Source{URL: feedURL}},
		Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {},
	})
	w.must(err)
	return feed.ID
}

func (w *world) post(entries int) {
	for range entries {
		w.postContent(fmt.Sprint("Text ", w.entries))
	}
}

func (w *world) postContent(content string) {
	w.entries++
	_, err := w.store.AcceptPush(w.ctx, w.feed, history.Arrival{Content: entryFeed(w.entries, content)}, time.Minute)
	w.must(err)
}

func (w *world) answer(status int, header ...string) {
	w.receiver = func(response http.ResponseWriter, _ sent) {
		for pair := range slices.Chunk(header, 2) {
			response.Header().Set(pair[0], pair[1])
		}
		response.WriteHeader(status)
	}
}

func (w *world) stored() push.Webhook {
	hook, err := w.store.Push.Webhook(w.ctx, w.hook)
	w.must(err)
	return hook
}

func (w *world) change(change func(*push.Webhook)) {
	_, err := w.store.Push.ChangeWebhook(w.ctx, w.hook, func(hook *push.Webhook) error {
		change(hook)
		return nil
	})
	w.must(err)
}

// entriesOf returns the numbers of the entries that a request names, in any format.
func entriesOf(r sent) (numbers []int) {
	for _, match := range regexp.MustCompile(`Note (\d+)\.`).FindAllStringSubmatch(r.body, -1) {
		n, _ := strconv.Atoi(match[1])
		numbers = append(numbers, n)
	}
	return numbers
}

// gaps returns the times between the requests so far.
func (w *world) gaps() (gaps []time.Duration) {
	for i := 1; i < len(w.sent); i++ {
		gaps = append(gaps, w.sent[i].at.Sub(w.sent[i-1].at))
	}
	return gaps
}
