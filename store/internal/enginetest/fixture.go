package enginetest

import (
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/polling"
)

// A fixture is a store on a clock that the test moves, with one feed in it.
type fixture struct {
	*store.Store
	t      *testing.T
	engine engine.Engine
	clock  *atomic.Int64
	id     string
}

// storeCase adapts a test of the store's behaviour, so that it runs on every engine.
func storeCase(name string, run func(*fixture)) testCase {
	return testCase{name, func(t *testing.T, e engine.Engine) {
		clock := new(atomic.Int64)
		clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixNano())
		f := &fixture{t: t, engine: e, clock: clock}
		f.Store = store.New(e, store.Options{MaxFeeds: 40, Now: func() time.Time { return time.Unix(0, clock.Load()) }})
		f.id = f.enrol("https://example.com/feed").ID
		run(f)
	}}
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func want[T comparable](f *fixture, what string, got, wanted T) {
	f.t.Helper()
	if got != wanted {
		f.t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func (f *fixture) pass(d time.Duration) { f.clock.Add(int64(d)) }

func (f *fixture) address(url string) feeds.Address {
	address, err := feeds.ParseAddress(url)
	f.must(err)
	return address
}

func (f *fixture) enrol(url string) feeds.Feed {
	f.t.Helper()
	feed, _, err := f.Feeds.Enrol(f.t.Context(), catalog.Enrolment{Address: f.address(url)})
	f.must(err)
	return feed
}

func (f *fixture) feed() feeds.Feed {
	f.t.Helper()
	feed, err := f.Feeds.Get(f.t.Context(), f.id)
	f.must(err)
	return feed
}

func (f *fixture) change(id string, change func(*feeds.Feed)) error {
	_, err := f.Feeds.Update(f.t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		change(feed)
		return nil
	})
	return err
}

const hostGap = time.Second

func (f *fixture) claim() []polling.Claim {
	f.t.Helper()
	pace := polling.Pace{HostGap: hostGap, IdleAfter: 365 * 24 * time.Hour, Provisional: func(*feeds.Feed) time.Duration { return time.Minute }}
	claims, err := f.Polling.Claim(f.t.Context(), 10, pace)
	f.must(err)
	return claims
}

func (f *fixture) claimOne() *polling.Claim {
	f.t.Helper()
	claims := f.claim()
	if len(claims) != 1 {
		f.t.Fatalf("got %d claims, want 1", len(claims))
	}
	return &claims[0]
}

// result is a successful poll, concluded much as the poller would.
func (f *fixture) result(raw string) store.PollResult {
	return store.PollResult{
		Arrival: new(arrival(raw)), Sent: f.Now(), HostGap: hostGap,
		Conclude: func(feed *feeds.Feed, _ *feeds.Journal, change feeds.Change) {
			feed.Poll.Planned = f.Now().Add(time.Hour)
			feed.Poll.Doubts++
			if !change.Doubted {
				feed.Poll.Doubts = 0
			}
		},
	}
}

func arrival(raw string) history.Arrival {
	return history.Arrival{Content: history.Bytes(raw), Source: document.Source{URL: "https://example.com/feed"}}
}

// poll lets an hour pass and has the feed's poll bring a document.
func (f *fixture) poll(raw string) feeds.Change {
	f.t.Helper()
	f.pass(time.Hour)
	finish, err := f.FinishPoll(f.t.Context(), f.claimOne(), f.result(raw))
	f.must(err)
	return finish.Change
}

func (f *fixture) push(raw string) feeds.Change {
	f.t.Helper()
	change, err := f.AcceptPush(f.t.Context(), f.id, arrival(raw), time.Minute)
	f.must(err)
	return change
}

func (f *fixture) version() feeds.Version { return f.feed().Edition.Version }

var entryTitle = regexp.MustCompile(`<title>entry (\S+)</title>`)

// namesIn lists a reading's entries as atom takes them.
func (f *fixture) namesIn(reading history.Reading, err error) string {
	f.t.Helper()
	f.must(err)
	var names []string
	for _, match := range entryTitle.FindAllSubmatch(reading.Body.Bytes, -1) {
		names = append(names, string(match[1]))
	}
	return strings.Join(names, " ")
}

func (f *fixture) shows(names string) {
	f.t.Helper()
	want(f, "the window", f.namesIn(f.History.Read(f.t.Context(), f.id)), names)
}

func (f *fixture) catchesUp(since feeds.Version, names string) {
	f.t.Helper()
	want(f, "the catch-up", f.namesIn(f.History.CatchUp(f.t.Context(), f.id, since)), names)
}

// atom returns a feed with the named entries. A name is a number, which also
// dates the entry, and each apostrophe after it is an edit. A minus before it
// makes a tombstone.
func atom(names string) string {
	var b strings.Builder
	b.WriteString(`<feed xmlns="http://www.w3.org/2005/Atom" xmlns:at="http://purl.org/atompub/tombstones/1.0"><title>Feed</title>`)
	b.WriteString("<updated>2026-01-01T00:00:00Z</updated>\n")
	for name := range strings.FieldsSeq(names) {
		var number int
		_, _ = fmt.Sscan(strings.Trim(name, "-'"), &number) // the names are the tests' own
		if strings.HasPrefix(name, "-") {
			fmt.Fprintf(&b, `<at:deleted-entry ref="urn:entry:%d" when="2026-03-01T00:00:00Z"/>`, number)
			continue
		}
		fmt.Fprintf(&b, `<entry><id>urn:entry:%d</id><title>entry %s</title><link href="https://example.com/%d"/><published>%s</published></entry>`+"\n",
			number, name, number, time.Date(2025, 1, 1, number, 0, 0, 0, time.UTC).Format(time.RFC3339))
	}
	return b.String() + "</feed>"
}

// span names the entries from one number down to another.
func span(from, to int) string {
	var names []string
	for n := from; n >= to; n-- {
		names = append(names, fmt.Sprint(n))
	}
	return strings.Join(names, " ")
}

var published = regexp.MustCompile(`<published>.*?</published>`)

// dated gives all of a document's entries one date, or with the zero time none.
func dated(raw string, date time.Time) string {
	if date.IsZero() {
		return published.ReplaceAllString(raw, "")
	}
	return published.ReplaceAllString(raw, "<published>"+date.Format(time.RFC3339)+"</published>")
}
