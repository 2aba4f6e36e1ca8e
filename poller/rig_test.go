package poller

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const day = 24 * time.Hour

// epoch is a Monday. It lies ahead, because the client stamps its requests by the real clock.
var epoch = time.Date(2103, 1, 1, 0, 0, 0, 0, time.UTC)

// A rig is the real poller, store and client, on a clock that the test moves.
type rig struct {
	*Poller
	t     *testing.T
	clock atomic.Int64
}

// newRig polls hourly, with no jitter, unless adjust says otherwise.
func newRig(t *testing.T, adjust ...func(*Config)) *rig {
	t.Helper()
	r := &rig{t: t}
	r.clock.Store(epoch.UnixNano())
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: r.now})
	r.must(err)
	t.Cleanup(func() { s.Close() })
	client, err := upstream.New(upstream.Config{AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}, MaxSize: 1 << 20, Version: "test"})
	r.must(err)
	t.Cleanup(client.Close)
	config := Config{
		Policy: schedule.Policy{Strategy: schedule.Fixed, Min: 15 * time.Minute, Max: day},
		Jitter: func(time.Duration) time.Duration { return 0 },
	}
	for _, change := range adjust {
		change(&config)
	}
	r.Poller = New(s, client, config, slog.New(slog.DiscardHandler))
	return r
}

func (r *rig) now() time.Time { return time.Unix(0, r.clock.Load()).UTC() }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) enrol(url string) string {
	r.t.Helper()
	address, err := feeds.ParseAddress(url)
	r.must(err)
	feed, _, err := r.store.Feeds.Enrol(r.t.Context(), catalog.Enrolment{Address: address, Kept: true})
	r.must(err)
	return feed.ID
}

func (r *rig) feed(id string) *feeds.Feed {
	r.t.Helper()
	feed, err := r.store.Feeds.Get(r.t.Context(), id)
	r.must(err)
	return &feed
}

// runUntil makes every poll that is due up to a time after the epoch, each at its due time.
func (r *rig) runUntil(offset time.Duration) {
	r.t.Helper()
	for {
		due, err := r.store.Hosts.NextPollDue(r.t.Context())
		r.must(err)
		if due.IsZero() || due.After(epoch.Add(offset)) {
			r.clock.Store(epoch.Add(offset).UnixNano())
			return
		}
		r.clock.Store(max(r.clock.Load(), due.UnixNano()))
		claims, err := r.store.Polling.Claim(r.t.Context(), 1, r.pace())
		r.must(err)
		for i := range claims {
			r.poll(r.t.Context(), &claims[i])
		}
	}
}

// A site is a publisher that notes when it is asked, by the rig's clock.
type site struct {
	url     string
	handler atomic.Pointer[http.HandlerFunc]
	mu      sync.Mutex
	visits  []visit
}

type visit struct {
	at     time.Duration // after the epoch
	path   string
	header http.Header
}

func (r *rig) newSite(handler http.HandlerFunc) *site {
	s := &site{}
	s.answer(handler)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		s.mu.Lock()
		s.visits = append(s.visits, visit{r.now().Sub(epoch), request.URL.Path, request.Header})
		s.mu.Unlock()
		(*s.handler.Load())(w, request)
	}))
	r.t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) answer(handler http.HandlerFunc) { s.handler.Store(&handler) }

// take returns the visits since it was last called.
func (s *site) take() []visit {
	s.mu.Lock()
	defer s.mu.Unlock()
	visits := s.visits
	s.visits = nil
	return visits
}

// wantVisits checks the times of the visits since the last take, written as durations.
func (r *rig) wantVisits(s *site, times string) {
	r.t.Helper()
	var got, want []time.Duration
	for _, v := range s.take() {
		got = append(got, v.at)
	}
	for field := range strings.FieldsSeq(times) {
		at, err := time.ParseDuration(field)
		r.must(err)
		want = append(want, at)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("polled at %v, want %v", got, want)
	}
}

// rss returns a feed with head in its channel and the numbered, undated items.
func rss(head string, items ...int) string {
	var b strings.Builder
	for _, n := range items {
		fmt.Fprintf(&b, "<item><guid>item-%d</guid><title>Item %d</title></item>", n, n)
	}
	return `<rss version="2.0" xmlns:sy="http://purl.org/rss/1.0/modules/syndication/"><channel><title>T</title>` + head + b.String() + "</channel></rss>"
}

// reply answers with a status, a body, and headers given as names and values in turn.
func reply(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// tagged serves a body, and a bare 304 to whoever has its ETag.
func tagged(etag, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		reply(http.StatusOK, body, append(header, "ETag", etag)...)(w, r)
	}
}
