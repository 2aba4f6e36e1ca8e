package proxy

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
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
	"feedweir/store/polling/hosts"
)

// A failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a proxy on a real store, with the test in the poller's place.
type rig struct {
	*Proxy
	t      *testing.T
	failer failer
	dir    string
	clock  atomic.Int64
}

const feedAddress = "https://example.com/rss?tag=go"

type directFront struct{}

func (directFront) Client(r *http.Request) netip.Addr {
	return netip.MustParseAddrPort(r.RemoteAddr).Addr()
}
func (directFront) Origin(r *http.Request) string { return "http://" + r.Host }

func newRig(t *testing.T, config Config) *rig {
	r := &rig{t: t, failer: t, dir: t.TempDir()}
	r.clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixNano())
	config.Front = directFront{}
	if config.CacheSize == 0 {
		config.CacheSize = 8 << 20
	}
	r.open(config)
	t.Cleanup(r.close)
	return r
}

func (r *rig) open(config Config) {
	s, err := badgerdb.Open(r.dir, store.Options{Now: func() time.Time { return time.Unix(0, r.clock.Load()) }})
	r.must(err)
	r.Proxy = New(s, config, slog.New(slog.DiscardHandler))
	r.now = s.Now
}

func (r *rig) close() {
	r.Close()
	r.store.Close()
}

func (r *rig) restart() {
	r.close()
	r.open(r.config)
}

func (r *rig) must(err error) {
	r.failer.Helper()
	if err != nil {
		r.failer.Fatalf("%v", err)
	}
}

// enrol adds a feed and polls it, and returns its id.
func (r *rig) enrol(url, raw string) string {
	address, err := feeds.ParseAddress(url)
	r.must(err)
	feed, _, err := r.store.Feeds.Enrol(r.t.Context(), catalog.Enrolment{Address: address})
	r.must(err)
	r.poll(feed.ID, raw)
	return feed.ID
}

func (r *rig) change(id string, change func(*feeds.Feed)) {
	_, err := r.store.Feeds.Update(r.t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		change(feed)
		return nil
	})
	r.must(err)
}

// poll has a feed's poll bring a document.
func (r *rig) poll(id, raw string) feeds.Change {
	r.change(id, func(feed *feeds.Feed) { feed.Poll.Requested = r.store.Now() })
	arrival := &history.Arrival{Content: history.Bytes(raw), Source: document.Source{URL: feedAddress, ContentType: "text/html; charset=utf-8"}}
	return r.finish(arrival, nil)
}

// finish completes the one poll that is due, and reports nothing if none is.
func (r *rig) finish(arrival *history.Arrival, failure *feeds.Failure) feeds.Change {
	const never = 100_000 * time.Hour
	claims, err := r.store.Polling.Claim(r.t.Context(), 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return never }})
	r.must(err)
	if len(claims) == 0 {
		r.failer.Fatalf("no poll is due")
	}
	finish, err := r.store.FinishPoll(r.t.Context(), &claims[0], store.PollResult{
		Arrival: arrival,
		Conclude: func(feed *feeds.Feed, _ *feeds.Journal, change feeds.Change) {
			feed.Poll.Failure = failure
			feed.Poll.Doubts++
			if !change.Doubted {
				feed.Poll.Doubts = 0
			}
		},
	})
	r.must(err)
	return finish.Change
}

// get sends a request from this machine. Header holds names and values in turn.
func (r *rig) get(target string, header ...string) *httptest.ResponseRecorder {
	return r.do(http.MethodGet, target, header...)
}

func (r *rig) do(method, target string, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, target, nil)
	request.Host = "localhost:8080"
	for pair := range slices.Chunk(header, 2) {
		request.Header.Add(pair[0], pair[1])
		if pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	recorder := httptest.NewRecorder()
	r.ServeHTTP(recorder, request)
	return recorder
}

// firstFetch sends a request that enrols a feed, and has the fetch end as given.
func (r *rig) firstFetch(target string, arrival *history.Arrival, failure *feeds.Failure) *httptest.ResponseRecorder {
	queued, stop := r.store.Wakeups(hosts.Topic)
	defer stop()
	answer := make(chan *httptest.ResponseRecorder)
	go func() { answer <- r.get(target) }()
	select {
	case refused := <-answer:
		return refused
	case <-queued:
		r.finish(arrival, failure)
		return <-answer
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func wantText(t *testing.T, what, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%s lacks %q:\n%.600s", what, part, got)
	}
}

// An item is an entry as a test's publisher thinks of it.
type item struct{ number, edits int }

func (i item) title() string { return fmt.Sprintf("%d.%d", i.number, i.edits) }

// write returns a feed in a format. With dated, an item's number is its date.
func write(format document.Format, dated bool, items []item) string {
	var frame, entry, date string
	layout := time.RFC3339
	separator := "\n"
	switch format {
	case document.RSS:
		frame = `<rss version="2.0"><channel><title>F</title>%s</channel></rss>`
		entry = `<item><guid>urn:%[1]d</guid><title>%s</title>%s</item>`
		date = `<pubDate>%s</pubDate>`
		layout = time.RFC1123Z
	case document.RDF:
		frame = `<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"><channel><title>F</title></channel>%s</rdf:RDF>`
		entry = `<item rdf:about="urn:%[1]d"><title>%s</title>%s<link>https://example.com/%[1]d</link></item>`
		date = `<dc:date xmlns:dc="http://purl.org/dc/elements/1.1/">%s</dc:date>`
	case document.Atom:
		frame = `<feed xmlns="http://www.w3.org/2005/Atom"><title>F</title>%s</feed>`
		entry = `<entry><id>urn:%[1]d</id><title>%s</title>%s</entry>`
		date = `<published>%s</published>`
	default:
		frame = `{"version": "https://jsonfeed.org/version/1.1", "title": "F", "items": [%s]}`
		entry = `{"id": "urn:%[1]d", "title": "%s"%s}`
		date = `, "date_published": "%s"`
		separator = ","
	}
	var entries []string
	for _, i := range items {
		stamp := ""
		if dated {
			stamp = fmt.Sprintf(date, time.Date(2025, 1, 1, i.number, 0, 0, 0, time.UTC).Format(layout))
		}
		entries = append(entries, fmt.Sprintf(entry, i.number, i.title(), stamp))
	}
	return fmt.Sprintf(frame, strings.Join(entries, separator))
}

// atom returns an Atom feed with the entries from one number down to another.
func atom(from, to int) string {
	var items []item
	for n := from; n >= to; n-- {
		items = append(items, item{number: n})
	}
	return write(document.Atom, true, items)
}
