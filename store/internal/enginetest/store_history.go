package enginetest

import (
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

func historyCases() []testCase {
	return []testCase{
		storeCase("a reader catches up on what came and went", catchUp),
		storeCase("a retracted entry is not brought back", retractions),
		storeCase("without dates, every entry that goes has scrolled out", undatedHistory),
		storeCase("a pinned post does not make scrolling a retraction", pinnedPost),
		storeCase("nor does one that is pinned at the end", pinnedAtTheEnd),
		storeCase("nor does it when pushes bring the new entries first", pinnedAndPushed),
		storeCase("a playlist, which is not in order of date, loses nothing", playlist),
		storeCase("archive pages reach everything and stay as they are", archivePages),
		storeCase("a long catch-up is whole", longCatchUp),
		storeCase("history outlives a change of format", changeOfFormat),
		storeCase("maintenance deletes what is past its retention", retention),
		storeCase("a feed's own retention outranks the flag", ownRetention),
		storeCase("memos follow the window", memosFollowTheWindow),
		storeCase("a mirror keeps no history, and believes a removal at once", mirror),
		storeCase("an entry that has expired does not return as news", expiredIsNoNews),
		storeCase("a curated list loses nothing, once that is its habit", curatedList),
		storeCase("an author's deletions stay deleted", authorsDeletions),
		storeCase("a withdrawn entry can be seen and restored", restoreWithdrawn),
		storeCase("a purged entry is nowhere, and stays out", purgedEntry),
		storeCase("the original stays whole while its entries change", originalOutlastsEdits),
		storeCase("a change writes about what changed", smallWrites),
		storeCase("a damaged head or page costs no other entries", damagedEntries),
		storeCase("removing a feed leaves nothing of it", removal),
	}
}

func catchUp(f *fixture) {
	f.poll(atom("3 2 1"))
	start := f.version()
	f.poll(atom("5 4 3'"))
	middle := f.version()
	f.poll(atom("7 6 5"))
	f.poll(atom("9 8 7"))

	f.catchesUp(start, "9 8 7 6 5 4 3'")
	f.catchesUp(middle, "9 8 7 6")
	f.catchesUp(f.version(), "9 8 7")
	want(f, "the delta", f.namesIn(f.History.Delta(f.t.Context(), f.id, f.version()-1)), "9 8")
	want(f, "the delta", f.namesIn(f.History.Delta(f.t.Context(), f.id, middle)), "9 8 7 6")
}

func retractions(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	f.poll(atom("5 4 3 2"))
	want(f, "retracted from the middle", f.poll(atom("5 3 2")).Retracted, 1)
	want(f, "retracted as a new one came", f.poll(atom("6 3 2")).Retracted, 1)
	f.poll(atom("8 7 6"))
	f.poll(atom("8 7 6 -2"))
	f.poll(atom("9 8 7"))
	for range 3 { // without its newest entry, the feed looks like an old copy at first
		f.poll(atom("8 7 6"))
	}
	f.catchesUp(start, "8 7 6 3")

	want(f, "an entry that comes back is new", f.poll(atom("8 7 6 4")).New, 0)
	f.poll(atom("10 8 7"))
	f.catchesUp(start, "10 8 7 6 4 3")
}

func undatedHistory(f *fixture) {
	f.poll(atom(""))
	start := f.version()
	for _, names := range []string{"4 3 2 1", "4 2 1", "6 5 4", "7 6 4"} {
		f.poll(dated(atom(names), time.Time{}))
	}
	f.catchesUp(start, "7 6 4 5 2 1 3")
}

func pinnedPost(f *fixture) {
	f.poll(atom("1 12 11 10"))
	start := f.version()
	for n := 13; n <= 17; n++ {
		f.poll(atom("1 " + span(n, n-2)))
	}
	f.catchesUp(start, "1 17 16 15 14 13")
}

func pinnedAtTheEnd(f *fixture) {
	f.poll(atom("102 101 100 1"))
	start := f.version()
	for n := 103; n <= 107; n++ {
		f.poll(atom(span(n, n-2) + " 1"))
	}
	f.catchesUp(start, "107 106 105 1 104 103")
}

func pinnedAndPushed(f *fixture) {
	f.poll(atom("102 101 100 1"))
	start := f.version()
	for n := 103; n <= 107; n++ {
		f.push(atom(span(n, n)))
		f.poll(atom(span(n, n-2) + " 1"))
	}
	f.catchesUp(start, "107 106 105 1 104 103")
}

func playlist(f *fixture) {
	f.poll(atom(""))
	start := f.version()
	added := strings.Fields("13 12 11 19 4 7 30 2 25 8 9 21 1 17 28 5 3 22 6 15")
	slices.Reverse(added)
	for first := len(added) - 3; first >= 0; first-- {
		f.poll(atom(strings.Join(added[first:first+3], " ")))
	}
	f.catchesUp(start, strings.Join(added, " "))
}

// walkArchive follows the pages from one on, and lists their entries.
func (f *fixture) walkArchive(page feeds.Version) (names string, pages int) {
	var all []string
	for ; page != 0; pages++ {
		reading, err := f.History.ArchivePage(f.t.Context(), f.id, page)
		all = append(all, f.namesIn(reading, err))
		page = reading.Older
	}
	return strings.Join(all, " "), pages
}

func archivePages(f *fixture) {
	var early feeds.Version
	for n := 40; n <= 310; n += 30 {
		f.poll(atom(span(n, n-39)))
		if n == 100 {
			early = f.feed().Edition.Archive.Last
		}
	}
	names, pages := f.walkArchive(f.feed().Edition.Archive.Last)
	want(f, "the archive", names, span(270, 1))
	want(f, "pages", pages, 3)
	names, _ = f.walkArchive(early)
	want(f, "an address that was handed out early", names, span(60, 1))
	_, err := f.History.ArchivePage(f.t.Context(), f.id, f.feed().Edition.First)
	want(f, "a page that never was", err, db.ErrNotFound)
}

func longCatchUp(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	for n := 401; n <= 1601; n += 400 {
		f.poll(atom(span(n, n-400)))
	}
	f.catchesUp(start, span(1601, 2))
}

func changeOfFormat(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	f.poll(atom("2 1"))
	f.poll(`<rss version="2.0"><channel><title>Feed</title><item><guid>x</guid><title>entry 3</title></item></channel></rss>`)
	reading, err := f.History.CatchUp(f.t.Context(), f.id, start)
	want(f, "the catch-up", f.namesIn(reading, err), "3")
	page, err := f.History.ArchivePage(f.t.Context(), f.id, reading.Older)
	want(f, "the page that it links to", f.namesIn(page, err), "2 1")
	want(f, "its format", page.Body.Format, document.Atom)
}

func retention(f *fixture) {
	const day = 24 * time.Hour
	maintain := func() int {
		sweep, err := f.Maintain(f.t.Context(), 10*day)
		f.must(err)
		return sweep.Entries
	}
	f.poll(atom("3 2 1"))
	f.pass(30 * day) // time in the window does not count
	f.poll(atom("5 4 3"))
	f.pass(6 * day)
	f.poll(atom("6 5 4"))
	want(f, "deleted at first", maintain(), 0)
	f.pass(6 * day)
	want(f, "deleted later", maintain(), 2)
	names, _ := f.walkArchive(f.feed().Edition.Archive.Last)
	want(f, "the archive", names, "3")
	f.pass(6 * day)
	want(f, "deleted last", maintain(), 1)
	want(f, "the newest page", f.feed().Edition.Archive.Last, 0)
	f.shows("6 5 4")
}

func removal(f *fixture) {
	f.poll(atom("2 1") + "junk")
	f.poll(atom("3 2") + "junk")
	f.must(f.Remove(f.t.Context(), f.id))
	want(f, "removing it again", f.Remove(f.t.Context(), f.id), db.ErrNotFound)
	mustView(f.t, f.engine, func(r engine.Reader) error {
		for _, table := range []engine.Table{
			engine.Feeds, engine.Addresses, engine.Entries, engine.Originals, engine.Journals, engine.Queue,
		} {
			for _, err := range r.Scan(table, engine.Range{}) {
				f.must(err)
				f.t.Errorf("a record is left in %s", table)
			}
		}
		return nil
	})
	due, err := f.Hosts.NextPollDue(f.t.Context())
	f.must(err)
	want(f, "a poll is due", !due.IsZero(), false)
}
