package views_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/views"
)

func TestOnlyTheViewsOfAChangedFeedAreLookedAt(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b1"), "News")
	r.create(views.View{Feeds: []string{b}})
	r.create(views.View{Folders: [][]string{{"News"}}})
	r.poll(a, atom("a2 a1"))
	want(r, "views built for another feed", r.pass(), 0)
	r.poll(b, atom("b2 b1"))
	want(r, "views built for their own", r.pass(), 2)
}

func TestAFollowerThatSkipsTheLogLosesNoEntryOfTheSkippedPart(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b2"))
	r.restartFollower() // which is too young to save its place
	view := r.create(views.View{Feeds: []string{a, b}})
	r.poll(a, atom("a3 a1"))
	r.restartFollower()
	r.publish(a, atom("a4 a3 a1"))
	r.shows(view, "a4 a3 b2 a1")
	r.logs(view, "new:a3 new:a4")
}

func (r *rig) damage(table engine.Table, key string) {
	r.must(views.DatabaseOf(r.Views).Update(r.ctx, func(t *db.Tx) error {
		return t.Apply(db.Write{Table: table, Record: engine.Record{Key: key, Value: []byte("damaged")}})
	}))
}

func TestARebuildDoesNotReadSourcesThatDidNotChange(t *testing.T) {
	r := newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b2"))
	view := r.create(views.View{Feeds: []string{a, b}})
	r.damage(engine.Entries, b+"/") // which the store reports as soon as anything reads it
	r.publish(a, atom("a3 a1"))
	r.shows(view, "a3 b2 a1")
	damaged, err := r.Damaged(r.ctx)
	r.must(err)
	want(r, "damaged records met", len(damaged), 0)
}

func TestADamagedViewIsBuiltAgain(t *testing.T) {
	for suffix, table := range map[string]engine.Table{"/": engine.Entries, "/p" + engine.NumberKey(1): engine.Entries, "": engine.ViewStates} {
		r := newRig(t)
		a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b2"))
		view := r.create(views.View{Feeds: []string{a, b}})
		r.damage(table, view+suffix)
		r.publish(a, atom("a3 a1"))
		r.shows(view, "a3 b2 a1")

		r.damage(engine.Entries, view+"/")
		_, err := r.History.Read(r.ctx, view)
		want(r, "a reader meets the damage", errors.Is(err, history.ErrNoCopy), true)
		r.pass()
		r.shows(view, "a3 b2 a1")
	}
}

func TestARemovedViewLeavesNothing(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a2 a1"), "News")
	view := r.create(views.View{Folders: [][]string{{"News"}}, Dedupe: true, Limit: 1})
	r.must(r.Remove(r.ctx, view))
	r.pass()
	r.poll(a, atom("a3 a2"))
	want(r, "views built", r.pass(), 0)
	for _, table := range []engine.Table{engine.Feeds, engine.Entries, engine.Views, engine.ViewStates} {
		for record, err := range views.DatabaseOf(r.Views).Walk(r.ctx, table, view) {
			r.must(err)
			t.Errorf("%s still has %q", table, record.Key)
		}
	}
}

// awaitFeed waits until a feed is as wanted.
func (r *rig) awaitFeed(id string, wanted func(*feeds.Feed) bool) {
	changed, stop := r.Wakeups(catalog.Topic)
	defer stop()
	for feed := r.feed(id); !wanted(&feed); feed = r.feed(id) {
		select {
		case <-changed:
		case <-time.After(time.Minute):
			r.Fatalf("the feed never became as wanted")
		}
	}
}

func TestTheLoopFollowsTheLogAndKeepsPushedViewsFresh(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a1"))
	view := r.create(views.View{Feeds: []string{a}})
	r.change(view, func(feed *feeds.Feed) { feed.Push.Subscribers = 1 })
	r.change(a, func(feed *feeds.Feed) {
		feed.Poll.Idle = true
		feed.Audience = feeds.Audience{}
	})
	r.runFollower(t)
	r.must(r.VisitFollowed(r.ctx, time.Hour))
	r.awaitFeed(a, func(feed *feeds.Feed) bool { return !feed.Poll.Idle })
	r.poll(a, atom("a2 a1"))
	r.awaitFeed(view, func(feed *feeds.Feed) bool { return feed.Edition.Entries == 2 })
}

func TestABackupHasViews(t *testing.T) {
	r, restored := newRig(t), newRig(t)
	a, b := r.enrol("a", atom("a1")), r.enrol("b", atom("b2"))
	view := r.create(views.View{Feeds: []string{a, b}, Dedupe: true})
	r.poll(a, atom("a3 a2 a1"))
	var backup bytes.Buffer
	r.must(r.Backup(r.ctx, &backup))
	_, err := restored.Restore(r.ctx, bytes.NewReader(backup.Bytes()))
	r.must(err)
	restored.restartFollower()
	restored.pass()
	restored.shows(view, "a3 b2 a1")
}

func TestAReaderThatWasAwayGetsEachMatchingEntryOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it commits thousands of polls")
	}
	r, run := newRig(t), 0
	rapid.Check(t, func(t *rapid.T) {
		r.failer = t
		run++
		type publisher struct {
			id     string
			format document.Format
			window []string
		}
		publishers := make([]publisher, rapid.IntRange(1, 3).Draw(t, "sources"))
		v := views.View{Query: "-ad", Limit: rapid.IntRange(0, 4).Draw(t, "limit"), Dedupe: rapid.Bool().Draw(t, "dedupe")}
		for i := range publishers {
			format := rapid.SampledFrom([]document.Format{document.RSS, document.Atom, document.JSON}).Draw(t, "format")
			publishers[i] = publisher{id: r.enrol(fmt.Sprint("p", i, "r", run), write(format, "z0-ad")), format: format, window: []string{"z0-ad"}}
			v.Feeds = append(v.Feeds, publishers[i].id)
		}
		view := r.create(v)
		at, has, matching := r.version(view), map[string]string{}, []string{}
		read := func() {
			reading, err := r.History.CatchUp(r.ctx, view, at)
			r.must(err)
			for _, item := range r.itemsIn(reading.Body) {
				has[item.ID], at = item.Title, reading.Through
			}
		}
		for n := 1; n <= 8; n++ {
			p := &publishers[rapid.IntRange(0, len(publishers)-1).Draw(t, "publisher")]
			name := fmt.Sprint("a", n, rapid.SampledFrom([]string{"", "", "-ad"}).Draw(t, "kind"))
			if !strings.HasSuffix(name, "-ad") {
				matching = append(matching, name)
			}
			p.window = slices.Insert(p.window, 0, name)[:min(len(p.window)+1, 2)]
			r.poll(p.id, write(p.format, strings.Join(p.window, " ")))
			rapid.SampledFrom([]func(){func() {}, func() {}, read, r.restartFollower, func() { r.pass() }}).Draw(t, "then")()
		}
		r.pass()
		read()
		var titles []string
		for _, title := range has {
			titles = append(titles, title)
		}
		want(r, "the reader's entries", fmt.Sprint(slices.Sorted(slices.Values(titles))), fmt.Sprint(matching))
		events, next, err := views.EventsOf(r.ctx, r.Views, view, r.read)
		r.must(err)
		want(r, "the events", strings.ReplaceAll(fmt.Sprint(events), "new:", ""), fmt.Sprint(matching))
		r.read = next
		r.must(r.Remove(r.ctx, view))
	})
	r.failer = t
}

func TestOnlyTheKeywordViewsThatANewEntryMatchesAreBuilt(t *testing.T) {
	r := newRig(t)
	a := r.enrol("a", atom("a2-go a1"))
	golang, rust := r.create(views.View{Feeds: []string{a}, Query: "go"}), r.create(views.View{Feeds: []string{a}, Query: "rust"})
	r.poll(a, atom("a3-rust a2-go"))
	want(r, "views built for a new entry", r.pass(), 1)
	r.shows(rust, "a3-rust")
	r.poll(a, atom("a4 a3-rust a2-go-edited"))
	want(r, "views built if an edit comes with it", r.pass(), 2)
	r.shows(golang, "a2-go-edited")
}
