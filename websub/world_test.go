package websub

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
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

const (
	publicURL = "https://weir.example"
	hubA      = "https://a.example/hub"
	hubB      = "https://b.example/hub"
	topic     = "https://blog.example/self"
)

// A failer is what tests and properties have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is a service on a real store, with a clock that the test moves. It
// does its work only when told to, and its peers are a function.
type world struct {
	*Service
	t     failer
	ctx   context.Context
	clock atomic.Int64
	peer  func(http.ResponseWriter, sent)
	sent  []sent
}

// A sent is a request that the service made.
type sent struct {
	at     time.Time
	method string
	to     string // the URL without its query
	form   url.Values
	header http.Header
	body   string // unless it is a form
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, ctx: t.Context(), peer: func(w http.ResponseWriter, _ sent) { w.WriteHeader(http.StatusAccepted) }}
	w.clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixMicro())
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return time.UnixMicro(w.clock.Load()) }})
	w.must(err)
	t.Cleanup(func() { s.Close() })
	w.Service = New(s, w, w, Config{PublicURL: publicURL, MaxPushSize: 1 << 20, NudgeGap: time.Minute}, slog.New(slog.DiscardHandler))
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) Do(r *http.Request) (*http.Response, error) {
	w.must(r.ParseForm())
	body, err := io.ReadAll(r.Body)
	w.must(err)
	to, _, _ := strings.Cut(r.URL.String(), "?")
	request, response := sent{w.store.Now(), r.Method, to, r.Form, r.Header, string(body)}, httptest.NewRecorder()
	w.sent = append(w.sent, request)
	w.peer(response, request)
	return response.Result(), nil
}

func (*world) CheckURL(context.Context, string) error { return nil }

func (w *world) Render(ctx context.Context, address string, since feeds.Version) ([]byte, string, feeds.Version, error) {
	pass, err := w.store.Access.Resolve(ctx, address)
	if err != nil {
		return nil, "", 0, err
	}
	reading, err := w.store.History.CatchUp(ctx, pass.Feed.ID, since)
	return reading.Body.Bytes, reading.Body.Format.ContentType(), reading.Feed.Edition.Version, err
}

// drain does a queue's due jobs, and returns when it next has any.
func drain[Job any](w *world, q work.Queue[Job]) time.Time {
	w.t.Helper()
	return worktest.Drain(w.ctx, w.t, w.store.Now, q)
}

// pass lets time go by, and does all work at the instant that it is due.
func (w *world) pass(d time.Duration) {
	w.t.Helper()
	deliveries := w.deliveries(nil)
	deliveries.Do = func(ctx context.Context, d push.Delivery) {
		w.must(w.store.Push.FinishDeliveries(ctx, []push.DeliveryResult{w.deliver(ctx, &d)}))
	}
	for end := w.store.Now().Add(d); ; {
		next := end.Add(time.Microsecond)
		for _, due := range []time.Time{drain(w, w.outbox()), drain(w, w.subscriptions()), drain(w, w.verifications()), drain(w, deliveries)} {
			if !due.IsZero() && due.Before(next) {
				next = due
			}
		}
		if next.After(end) {
			w.clock.Store(end.UnixMicro())
			return
		}
		w.clock.Store(next.UnixMicro())
	}
}

func entryFeed(n int) string {
	return fmt.Sprintf(`<feed xmlns="http://www.w3.org/2005/Atom"><title>Notes</title><entry><id>urn:entry:%d</id></entry></feed>`, n)
}

// addFeed enrols and fetches a feed that names hubs, and returns its id.
func (w *world) addFeed(feedURL string, hubs ...string) string {
	w.t.Helper()
	address, err := feeds.ParseAddress(feedURL)
	w.must(err)
	feed, _, err := w.store.Feeds.Enrol(w.ctx, catalog.Enrolment{Address: address, Waiting: true})
	w.must(err)
	claims, err := w.store.Polling.Claim(w.ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return 100_000 * time.Hour }})
	w.must(err)
	_, err = w.store.FinishPoll(w.ctx, &claims[0], store.PollResult{
		Arrival:  &history.Arrival{Content: history.Bytes(entryFeed(1)), Source: document.Source{URL: feedURL}, Hubs: hubs, Self: topic},
		Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {},
	})
	w.must(err)
	return feed.ID
}

func (w *world) editFeed(id string, edit func(*feeds.Feed)) {
	w.t.Helper()
	_, err := w.store.Feeds.Update(w.ctx, id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		edit(feed)
		return nil
	})
	w.must(err)
}

func (w *world) serve(r *http.Request) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	w.ServeHTTP(response, r)
	return response
}

// hubsCall is the hub's GET for a request.
func hubsCall(r sent, mode string, lease time.Duration) *http.Request {
	query := url.Values{"hub.mode": {mode}, "hub.topic": r.form["hub.topic"], "hub.challenge": {"c"}, "hub.lease_seconds": {fmt.Sprint(int(lease.Seconds()))}}
	return httptest.NewRequest(http.MethodGet, r.form.Get("hub.callback")+"?"+query.Encode(), nil)
}

// callBack returns the status that the hub's GET is given.
func (w *world) callBack(r sent, mode string, lease time.Duration) int {
	return w.serve(hubsCall(r, mode, lease)).Code
}

func pushRequest(r sent, body string) *http.Request {
	push := httptest.NewRequest(http.MethodPost, r.form.Get("hub.callback"), strings.NewReader(body))
	push.Header.Set(signatureHeader, sign([]byte(body), r.form.Get("hub.secret")))
	return push
}

// goodHub verifies each request before it answers.
func (w *world) goodHub(lease time.Duration) func(http.ResponseWriter, sent) {
	return func(_ http.ResponseWriter, r sent) { w.callBack(r, r.form.Get("hub.mode"), lease) }
}

func (w *world) subscription(id string) push.Subscription {
	w.t.Helper()
	sub, err := w.store.Push.Subscription(w.ctx, id)
	w.must(err)
	return sub
}

// gaps returns the times between the requests so far.
func (w *world) gaps() (gaps []time.Duration) {
	for i := 1; i < len(w.sent); i++ {
		gaps = append(gaps, w.sent[i].at.Sub(w.sent[i-1].at))
	}
	return gaps
}
