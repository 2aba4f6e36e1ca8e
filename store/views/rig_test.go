package views_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/views"
)

// A failer is a *testing.T, a *testing.B or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A rig is a real store, with the test in the places of the poller and of the follower's loop.
type rig struct {
	*store.Store
	failer
	ctx      context.Context
	clock    atomic.Int64
	follower *views.Follower
	read     changelog.Cursor
}

func newRig(tb testing.TB) *rig {
	r := &rig{failer: tb, ctx: tb.Context()}
	r.clock.Store(time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC).UnixNano())
	var err error
	r.Store, err = badgerdb.Open(tb.TempDir(), store.Options{Now: func() time.Time { return time.Unix(0, r.clock.Load()) }})
	r.must(err)
	tb.Cleanup(func() { r.must(r.Close()) })
	r.restartFollower()
	return r
}

func (r *rig) restartFollower() {
	var err error
	r.follower, err = views.FollowerOf(r.ctx, r.Views)
	r.must(err)
}

// runFollower runs the real loop until the test ends.
func (r *rig) runFollower(tb testing.TB) {
	ctx, stop := context.WithCancel(r.ctx)
	var loop sync.WaitGroup
	loop.Go(func() { r.Views.FollowViews(ctx) })
	tb.Cleanup(func() {
		stop()
		loop.Wait()
	})
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatalf("%v", err)
	}
}

func want[T comparable](r *rig, what string, got, wanted T) {
	r.Helper()
	if got != wanted {
		r.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

// pass has the follower catch up, and returns how many views it looked at.
func (r *rig) pass() int {
	r.Helper()
	built, err := r.follower.Pass(r.ctx)
	r.must(err)
	return built
}

// enrol adds a feed at a host of its own, polls it unless raw is empty, and returns its id.
func (r *rig) enrol(name, raw string, folder ...string) string {
	r.Helper()
	address, err := feeds.ParseAddress("https://" + name + ".example/feed")
	r.must(err)
	e := catalog.Enrolment{Address: address, Kept: true}
	if len(folder) > 0 {
		e.Settings.Folders = [][]string{folder}
	}
	feed, _, err := r.Feeds.Enrol(r.ctx, e)
	if r.must(err); raw != "" {
		r.poll(feed.ID, raw)
	} else {
		r.change(feed.ID, func(feed *feeds.Feed) { feed.Poll.Planned = r.Now().Add(never) })
	}
	return feed.ID
}

func (r *rig) change(id string, change func(*feeds.Feed)) {
	r.Helper()
	_, err := r.Feeds.Update(r.ctx, id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		change(feed)
		return nil
	})
	r.must(err)
}

const never = 100_000 * time.Hour

// poll lets a minute pass, and has a feed's poll bring a document. The follower does not hear of it yet.
func (r *rig) poll(id, raw string) {
	r.Helper()
	r.clock.Add(int64(time.Minute))
	r.change(id, func(feed *feeds.Feed) { feed.Poll.Requested = r.Now() })
	claims, err := r.Polling.Claim(r.ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return never }})
	if r.must(err); len(claims) == 0 || claims[0].Feed.ID != id {
		r.Fatalf("the feed is not the one that is due")
	}
	_, err = r.FinishPoll(r.ctx, &claims[0], store.PollResult{
		Arrival:  &history.Arrival{Content: history.Bytes(raw), Source: document.Source{URL: claims[0].Feed.URL}},
		Conclude: func(feed *feeds.Feed, _ *feeds.Journal, _ feeds.Change) { feed.Poll.Succeeded = r.Now() },
	})
	r.must(err)
}

// publish is poll, and then the follower's pass.
func (r *rig) publish(id, raw string) {
	r.Helper()
	r.poll(id, raw)
	r.pass()
}

func (r *rig) create(v views.View) string {
	r.Helper()
	v, err := r.Views.Create(r.ctx, v)
	r.must(err)
	r.pass()
	return v.ID
}

func (r *rig) edit(id string, change func(*views.View)) {
	r.Helper()
	_, err := r.Views.ChangeView(r.ctx, id, func(v *views.View) error {
		change(v)
		return nil
	})
	r.must(err)
	r.pass()
}

func (r *rig) feed(id string) feeds.Feed {
	r.Helper()
	feed, err := r.Feeds.Get(r.ctx, id)
	r.must(err)
	return feed
}

func (r *rig) version(id string) feeds.Version { return r.feed(id).Edition.Version }

func (r *rig) body(id string) document.Body {
	r.Helper()
	reading, err := r.History.Read(r.ctx, id)
	r.must(err)
	return reading.Body
}

// itemsIn reads a document afresh from its bytes, as a reader would.
func (r *rig) itemsIn(body document.Body) (items []document.Item) {
	r.Helper()
	doc, err := document.Parse(body.Bytes, document.Source{})
	r.must(err)
	for i := range doc.Body.Len() {
		items = append(items, doc.Body.Entry(i).Item())
	}
	return items
}

func titlesOf(items []document.Item) string {
	var titles []string
	for _, item := range items {
		titles = append(titles, item.Title)
	}
	return strings.Join(titles, " ")
}

func (r *rig) shows(id, titles string) {
	r.Helper()
	want(r, "the view", titlesOf(r.itemsIn(r.body(id))), titles)
}

func (r *rig) catchesUp(id string, since feeds.Version, titles string) {
	r.Helper()
	reading, err := r.History.CatchUp(r.ctx, id, since)
	r.must(err)
	want(r, "the catch-up", titlesOf(r.itemsIn(reading.Body)), titles)
}

// history pages through all that is kept of a feed.
func (r *rig) history(id string) string {
	r.Helper()
	var items []document.Item
	for s := (history.Selection{Limit: 2}); ; {
		found, err := r.History.Browse(r.ctx, id, s)
		r.must(err)
		for _, entry := range found.Entries {
			items = append(items, entry.Fragment.Item())
		}
		if s.Page = found.Next; s.Page == "" {
			return titlesOf(items)
		}
	}
}

// logs checks a view's events since the last call, each written as new:a1.
func (r *rig) logs(id, events string) {
	r.Helper()
	got, next, err := views.EventsOf(r.ctx, r.Views, id, r.read)
	r.must(err)
	r.read = next
	want(r, "the events", strings.Join(got, " "), events)
}

// write returns a feed with the named entries. A name is letters and a number, which dates
// the entry and is its link. Its id is the name, without what follows a dash: that is an edit.
func write(format document.Format, names string) string {
	frame, entry, layout, separator := `<feed xmlns="http://www.w3.org/2005/Atom"><title>Feed</title>%s</feed>`,
		`<entry><id>urn:%s</id><title>%s</title><link href="https://example.com/%d"/><published>%s</published></entry>`, time.RFC3339, "\n"
	switch format {
	case document.RSS:
		frame, entry, layout = `<rss version="2.0"><channel><title>Feed</title>%s</channel></rss>`,
			`<item><guid isPermaLink="false">urn:%s</guid><title>%s</title><link>https://example.com/%d</link><pubDate>%s</pubDate></item>`, time.RFC1123Z
	case document.JSON:
		frame, entry, separator = `{"version": "https://jsonfeed.org/version/1.1", "title": "Feed", "items": [%s]}`,
			`{"id": "urn:%s", "title": "%s", "url": "https://example.com/%d", "date_published": "%s"}`, ","
	default:
	}
	var entries []string
	for name := range strings.FieldsSeq(names) {
		id, _, _ := strings.Cut(name, "-")
		var number int
		_, _ = fmt.Sscan(strings.TrimLeft(id, "abcdefghijklmnopqrstuvwxyz"), &number) // the names are the tests' own
		entries = append(entries, fmt.Sprintf(entry, id, name, number, time.Date(2025, 1, 1, number, 0, 0, 0, time.UTC).Format(layout)))
	}
	return fmt.Sprintf(frame, strings.Join(entries, separator))
}

func atom(names string) string { return write(document.Atom, names) }
