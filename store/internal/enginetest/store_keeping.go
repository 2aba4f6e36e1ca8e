package enginetest

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
)

func (f *fixture) browse(selection history.Selection) string {
	f.t.Helper()
	var names []string
	for selection.Limit = 2; ; {
		found, err := f.History.Browse(f.t.Context(), f.id, selection)
		f.must(err)
		for _, entry := range found.Entries {
			names = append(names, strings.TrimPrefix(entry.Fragment.Item().Title, "entry "))
		}
		if found.Next == "" {
			return strings.Join(names, " ")
		}
		selection.Page = found.Next
	}
}

func (f *fixture) keepFor(retention time.Duration) {
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Retention = &retention }))
}

func (f *fixture) maintainAfter(wait time.Duration) {
	f.pass(wait)
	_, err := f.Maintain(f.t.Context(), 24*time.Hour)
	f.must(err)
}

func (f *fixture) original() string {
	f.t.Helper()
	original, err := f.History.Original(f.t.Context(), f.id)
	f.must(err)
	return string(original.Bytes)
}

func ownRetention(f *fixture) {
	f.keepFor(feeds.Forever)
	f.poll(atom("2 1"))
	f.poll(atom("4 3"))
	f.maintainAfter(100 * 24 * time.Hour)
	want(f, "kept for ever", f.browse(history.Selection{}), "4 3 2 1")
	f.keepFor(time.Hour)
	f.poll(atom("5 4"))
	f.maintainAfter(time.Minute)
	want(f, "kept for an hour", f.browse(history.Selection{}), "5 4 3")
}

func mirror(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	f.poll(atom("3 2"))
	f.poll(atom("5 4 3"))
	f.keepFor(0)
	f.catchesUp(start, "5 4 3")
	f.poll(atom("4 3")) // which would otherwise look like an older copy
	want(f, "all that is kept", f.browse(history.Selection{}), "4 3")
	want(f, "the archive", new(f.feed()).LastArchivePage(), 0)
	f.logs("new:2 new:3 new:4 new:5 retracted:5")
	f.maintainAfter(25 * time.Hour)
	want(f, "withdrawn a day later", f.browse(history.Selection{Hidden: true}), "")
	want(f, "new when it is back", f.poll(atom("5 4 3")).New, 0)
}

func expiredIsNoNews(f *fixture) {
	f.poll(atom(span(300, 1)))
	f.poll(atom(span(600, 301)))
	f.maintainAfter(48 * time.Hour)
	want(f, "the history", f.browse(history.Selection{Since: f.Now()}), "")
	want(f, "new", f.poll(atom(span(601, 301)+" 7")).New+f.push(f.posted("8")).New, 1)
}

func curatedList(f *fixture) {
	f.poll(atom("10 3 2 1"))
	start := f.version()
	f.poll(atom("11 10 2 1"))
	for n := 12; n <= 16; n++ {
		f.poll(atom(span(n, n) + " 10 2 1"))
	}
	got := strings.Fields(f.namesIn(f.History.CatchUp(f.t.Context(), f.id, start)))
	want(f, "a catch-up", strings.Join(slices.Sorted(slices.Values(got)), " "), "1 10 11 12 13 14 15 16 2")
	f.poll(atom("16 2 1"))
	want(f, "a deletion is still one", f.browse(history.Selection{Hidden: true}), "10")
}

func authorsDeletions(f *fixture) {
	f.poll(atom(span(9, 1)))
	for _, names := range []string{"9 7 6 5 4 3 2 1", "10 9 6 5 4 3 2", "11 10 6 5 4 3", "12 11 6 5 4"} {
		f.poll(atom(names))
	}
	want(f, "withdrawn", f.browse(history.Selection{Hidden: true}), "10 9 8 7")
}

func restoreWithdrawn(f *fixture) {
	f.poll(atom("4 3 2 1"))
	f.poll(atom("4 1 -2"))
	away := f.version()
	want(f, "withdrawn", f.browse(history.Selection{Hidden: true}), "3 2")
	for _, id := range []string{"urn:entry:2", "urn:entry:3"} {
		f.must(f.History.Restore(f.t.Context(), f.id, id))
		want(f, "restoring it again", f.History.Restore(f.t.Context(), f.id, id), history.ErrNoEntry)
	}
	f.pass(48 * time.Hour)
	f.poll(atom("5 4 1 -2"))
	f.catchesUp(away, "5 4 1 3 2")
	f.logs("retracted:2 retracted:3 updated:2 updated:3 new:5")
}

func purgedEntry(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	f.poll(atom("3 2"))
	f.poll(atom("5 4 3"))
	for _, id := range []string{"urn:entry:2", "urn:entry:4"} {
		f.must(f.PurgeEntry(f.t.Context(), f.id, id))
		want(f, "purging it again", f.PurgeEntry(f.t.Context(), f.id, id), history.ErrNoEntry)
	}
	want(f, "the original", f.original(), atom("5 3"))
	f.maintainAfter(time.Minute)
	f.push(atom("4'"))
	f.poll(atom("6 5 4' 3"))
	f.catchesUp(start, "6 5 3")
	want(f, "the next original", f.original(), atom("6 5 3"))
	headlines, err := f.History.Headlines(f.t.Context(), f.id)
	f.must(err)
	want(f, "headlines", len(headlines), 4)
	mustView(f.t, f.engine, func(r engine.Reader) error {
		for record, err := range r.Scan(engine.Entries, engine.Range{}) {
			f.must(err)
			want(f, "its text is stored", strings.Contains(string(record.Value), "entry 4"), false)
		}
		return nil
	})
}

func originalOutlastsEdits(f *fixture) {
	raw := "junk" + atom("3 2 1")
	f.poll(raw)
	f.push(atom("3'"))
	f.push(atom("-2"))
	f.maintainAfter(72 * time.Hour)
	f.shows("3' 1")
	want(f, "the original", f.original(), raw)

	// No entry of this one is stored as it came.
	for _, newest := range []int{900, 901} {
		raw = strings.ReplaceAll(weighty(atom(span(newest, 10)), 200), "https://example.com", "")
		f.poll(raw)
		want(f, "a large original with relative links", f.original() == raw, true)
	}
}

// written returns how many bytes of entries and originals a change stores.
func (f *fixture) written(change func()) (size int) {
	snapshot := func() map[string]string {
		values := map[string]string{}
		for _, table := range []engine.Table{engine.Entries, engine.Originals} {
			for _, record := range stored(f.t, f.engine, table, engine.Range{}) {
				values[string(table)+record.Key] = string(record.Value)
			}
		}
		return values
	}
	before := snapshot()
	change()
	for key, value := range snapshot() {
		if before[key] != value {
			size += len(value)
		}
	}
	return size
}

func smallWrites(f *fixture) {
	podcast := func(newest int, built string) string {
		random := rand.New(rand.NewPCG(1, 2))
		entries := strings.SplitAfter(atom(span(newest, 1)), "</published>")
		for i := len(entries) - 2; i >= 0; i-- {
			entries[i] += fmt.Sprintf("<summary>%x</summary>", []uint64{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()})
		}
		return strings.Replace(strings.Join(entries, ""), "2026-01-01", built, 1)
	}
	all := f.written(func() { f.poll(podcast(3000, "2026-01-01")) })
	one := f.written(func() { f.poll(podcast(3001, "2026-01-02")) })
	date := f.written(func() { f.poll(podcast(3001, "2026-01-03")) })
	if one > all/15 || date > 1<<10 {
		f.t.Errorf("the feed takes %d bytes, one more entry %d, and a new build date %d", all, one, date)
	}
	want(f, "the original", f.original() == podcast(3001, "2026-01-03"), true)
}

func damagedEntries(f *fixture) {
	f.poll(atom("1"))
	start := f.version()
	f.poll(weighty(atom("3 2"), 50<<10))
	f.poll(atom("5 4"))
	for _, key := range []string{"/", "/p" + engine.NumberKey(4)} {
		f.damage(engine.Entries, f.id+key)
		_, err := f.History.Read(f.t.Context(), f.id)
		want(f, "a reader meets the damage", err, history.ErrNoCopy)
		f.poll(atom("5 4"))
		f.catchesUp(start, "5 4 3 2")
	}
	f.logs("new:2 new:3 new:4 new:5")
}

func memosFollowTheWindow(f *fixture) {
	withMemos := func() string {
		names, err := db.View(f.t.Context(), db.New(f.engine, f.Now, slog.New(slog.DiscardHandler)), func(r db.Reader) (names []string, _ error) {
			stored, err := history.NewSnapshot(r).Open(f.feed())
			if err != nil {
				return nil, err
			}
			for e := range stored.Scan(func(*history.PageInfo) bool { return true }) {
				if e.Memo != nil {
					names = append(names, e.Memo.Title)
				}
			}
			return names, stored.Err()
		})
		f.must(err)
		return strings.Join(names, ", ")
	}
	f.poll(atom("2 1"))
	f.push(atom("3"))
	want(f, "after a push", withMemos(), "entry 1, entry 2, entry 3")
	change := f.poll(strings.Replace(atom("4 3 2"), "entry 2", "entry two", 1))
	want(f, "new and edited", fmt.Sprint(change.New, change.Edited), "1 1")
	want(f, "after an edit", withMemos(), "entry two, entry 3, entry 4")
}
