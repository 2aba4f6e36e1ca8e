package poller

import (
	"errors"
	"strings"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
)

func (r *rig) merge(id, into string) {
	r.t.Helper()
	feed, err := r.store.Merge(r.t.Context(), id, into)
	r.must(err)
	if feed.ID != into {
		r.t.Fatalf("%s stayed, want %s", feed.ID, into)
	}
}

func (r *rig) wantListed(want int) {
	r.t.Helper()
	listed := 0
	for _, err := range r.store.Feeds.All(r.t.Context()) {
		r.must(err)
		listed++
	}
	if count, err := r.store.Feeds.Count(r.t.Context()); count != want || listed != want || err != nil {
		r.t.Errorf("%d feeds listed and %d counted (%v), want %d", listed, count, err, want)
	}
}

func TestAfterAMergeEachReaderGetsEveryPostOnceFromOnePoll(t *testing.T) {
	r := newRig(t)
	old := r.newSite(reply(200, blog("old", 2, 1)))
	moved := r.newSite(reply(200, blog("new", 2, 1)))
	merged := r.enrol(old.url)
	kept := r.enrol(moved.url)
	r.configure(merged, func(settings *feeds.Settings) { settings.Folders = [][]string{{"News"}} })
	r.runUntil(0)
	had := r.feed(merged).Edition.Version
	old.answer(reply(404, ""))
	publish := func(at time.Duration, posts ...int) {
		moved.answer(reply(200, blog("new", posts...)))
		r.runUntil(at)
	}
	publish(time.Hour, 3, 2)
	publish(2*time.Hour, 5, 4)

	r.merge(merged, kept)
	r.merge(merged, kept)
	r.wantIDs(merged, had, "new5 new4 new3")
	old.take()
	// No upkeep runs between these polls, as if each were followed by a kill.
	publish(3*time.Hour, 7, 6)
	publish(4*time.Hour, 9, 8)
	r.must(r.upkeep(t.Context(), ""))
	r.wantIDs(merged, had, "new9 new8 new7 new6 new5 new4 new3")
	r.wantIDs(kept, had, "new9 new8 new7 new6 new5 new4 new3")
	r.wantVisits(old, "")
	r.wantListed(1)
	if r.found(old.url) != merged || len(r.feed(kept).Settings.Folders) != 1 {
		t.Errorf("the old address finds %q; folders %v", r.found(old.url), r.feed(kept).Settings.Folders)
	}

	r.must(r.store.Remove(t.Context(), kept))
	if _, err := r.store.Feeds.Get(t.Context(), merged); !errors.Is(err, db.ErrNotFound) || r.found(old.url) != "" {
		t.Errorf("the merged feed outlived the one that it followed: %v", err)
	}
	r.wantListed(0)
}

func TestMergedFeedsKeepTheIDsThatTheirReadersKnow(t *testing.T) {
	r := newRig(t)
	var ids []string
	var last *site
	for _, name := range []string{"a", "b", "c"} {
		last = r.newSite(reply(200, blog(name, 2, 1)))
		ids = append(ids, r.enrol(last.url))
	}
	r.runUntil(0)
	r.merge(ids[0], ids[1])
	r.merge(ids[1], ids[2])
	last.answer(reply(200, blog("c", 3, 2, 1)))
	r.runUntil(time.Hour)
	r.must(r.upkeep(t.Context(), ids[2]))
	for i, want := range []string{"c3 a2 a1", "c3 b2 b1", "c3 c2 c1"} {
		r.wantIDs(ids[i], 0, want)
	}
	r.wantListed(1)
}

func TestAMergeIntoAStalerFeedTakesNothingAway(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, blog("a", 2, 1)))
	kept := r.enrol(s.url + "/1")
	r.runUntil(time.Minute)
	s.answer(reply(200, blog("a", 3, 2, 1)))
	merged := r.enrol(s.url + "/2")
	r.runUntil(2 * time.Minute)
	r.merge(merged, kept)
	r.wantIDs(merged, 0, "a3 a2 a1")
	r.runUntil(3 * time.Minute)
	r.wantIDs(kept, 0, "a3 a2 a1")
}

func TestAMergedFeedsReadersKeepTheOtherAwake(t *testing.T) {
	r := newRig(t, func(c *Config) { c.IdleAfter = day })
	s := r.newSite(reply(200, blog("a", 1)))
	merged := r.enrol(s.url + "/1")
	kept := r.enrol(s.url + "/2")
	r.runUntil(0)
	r.merge(merged, kept)
	r.runUntil(2 * day)
	if r.feed(kept).State() != feeds.StateIdle {
		t.Fatalf("unread, it is %s", r.feed(kept).State())
	}
	r.must(r.store.NoteVisits(t.Context(), []catalog.Visit{{FeedID: merged, Sketch: feeds.SketchOf(1<<61, 2<<61)}}))
	if feed := r.feed(kept); feed.State() != feeds.StatePolled || feed.Audience.Count() != 2 {
		t.Errorf("it is %s, with %d readers", feed.State(), feed.Audience.Count())
	}
}

func TestAMergeNeverShowsWhatIsPrivateAtAPublicAddress(t *testing.T) {
	r := newRig(t)
	s := r.newSite(reply(200, blog("a", 1)))
	public := r.enrol(s.url + "/1")
	kept := r.enrol(s.url + "/2")
	private := r.enrol(strings.Replace(s.url, "//", "//ann:secret@", 1))
	r.runUntil(0)
	for _, pair := range [][2]string{{private, public}, {public, private}, {public, public}} {
		if _, err := r.store.Merge(t.Context(), pair[0], pair[1]); !errors.Is(err, catalog.ErrCannotMerge) {
			t.Errorf("merging %v: %v", pair, err)
		}
	}
	r.merge(public, kept)
	r.configure(kept, func(settings *feeds.Settings) { settings.Request.Bearer = "secret" })
	if r.found(s.url+"/1") != "" || !r.feed(public).Settings.Request.Private() {
		t.Error("the merged feed stayed public when the one that it follows got credentials")
	}
}

func TestAnExportBringsFeedsBackUnderTheirIDs(t *testing.T) {
	lost := newRig(t)
	s := lost.newSite(reply(200, blog("a", 1)))
	ids := []string{lost.enrol(s.url + "/1"), lost.enrol(s.url + "/2")}

	r := newRig(t)
	r.enrol(s.url + "/2") // a reader was quicker than the import
	items := []imports.ImportItem{{FeedID: ids[0], Address: r.address(s.url + "/1")}, {FeedID: ids[1], Address: r.address(s.url + "/2")}}
	for _, added := range []int{1, 0} {
		job, err := r.store.Imports.BeginImport(t.Context(), items, nil)
		r.must(err)
		r.must(r.store.Imports.FinishImport(t.Context(), job.ID))
		job, err = r.store.Imports.Get(t.Context(), job.ID)
		if err != nil || job.Added != added || job.Known != 2-added {
			t.Errorf("%+v, %v; want %d added", job, err, added)
		}
	}
	r.runUntil(time.Minute)
	r.must(r.upkeep(t.Context(), ""))
	r.wantIDs(ids[0], 0, "a1")
	r.wantIDs(ids[1], 0, "a1")
	r.wantListed(2)
}
