package enginetest

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
)

func logCases() []testCase {
	return []testCase{
		storeCase("the log has what is new, edited and retracted, oldest first", logOfEntries),
		storeCase("the log finds the bytes of entries that have left", logFindsBytes),
		storeCase("pages of any size give each event once", logPages),
		storeCase("a record that is committed during a read is not skipped", logCommitDuringRead),
		storeCase("a cursor expires only once it has missed something", logRetention),
		storeCase("a migration that is cut off goes on where it stopped", interruptedMigration),
		storeCase("feeds that an earlier release left idle are looked at again", idleFeedsWake),
	}
}

// database is a second face of the fixture's engine, for what the store does not export.
func (f *fixture) database() *db.DB {
	return db.New(unheard{f.engine}, f.Now, slog.New(slog.DiscardHandler))
}

// unheard leaves an engine its listener.
type unheard struct{ engine.Engine }

func (unheard) Listen(func(engine.Signal)) {}

func (f *fixture) logPage(from changelog.Cursor, limit int) (changelog.Page, error) {
	return db.View(f.t.Context(), f.database(), func(r db.Reader) (changelog.Page, error) { return changelog.Read(r, from, limit) })
}

// logged reads the whole log in pages, and names each event about an entry, as in "new:3".
func (f *fixture) logged(pageSize int) string {
	f.t.Helper()
	var names []string
	for cursor := (changelog.Cursor{}); ; {
		page, err := f.logPage(cursor, pageSize)
		f.must(err)
		cursor = page.Next
		if len(page.Records) == 0 {
			return strings.Join(names, " ")
		}
		for _, record := range page.Records {
			for _, event := range record.Events {
				if kind, ok := strings.CutPrefix(string(event.Type), "entry."); ok {
					names = append(names, kind+":"+f.nameOf(event.Entry))
				}
			}
		}
	}
}

func (f *fixture) nameOf(key document.Sum) string {
	feed := f.feed()
	found, err := db.View(f.t.Context(), f.database(), func(r db.Reader) (map[document.Sum]document.Fragment, error) {
		return history.Entries(r, feed, []document.Sum{key})
	})
	return f.namesIn(history.Reading{Body: document.Body{Bytes: found[key].Bytes}}, err)
}

func (f *fixture) logs(events string) {
	f.t.Helper()
	want(f, "the log", f.logged(100), events)
}

func logOfEntries(f *fixture) {
	f.poll(atom("3 2 1"))
	f.logs("")
	f.poll(atom("5 4 3 2' 1"))
	f.poll(atom("5 4 3 2' 1"))
	f.push(atom("6"))
	f.poll(atom("6 5 4 3 2' 1"))
	f.poll(atom("6 5 4 2' 1"))
	f.logs("updated:2' new:4 new:5 new:6 retracted:3")
}

func logFindsBytes(f *fixture) {
	f.poll(atom("1"))
	f.poll(atom("4 3 2"))
	f.poll(atom("4 2"))
	f.poll(atom("7 6 5"))
	f.poll(atom("7 6 5 -2 -99"))
	f.logs("new:2 new:3 new:4 retracted:3 new:5 new:6 new:7 retracted:2")
}

func logPages(f *fixture) {
	f.poll(atom("1"))
	f.poll(dated(atom("4 3 2"), time.Time{}))
	f.poll(dated(atom("6 5"), time.Time{}))
	for size := 1; size <= 6; size++ {
		want(f, fmt.Sprint("in pages of ", size), f.logged(size), "new:2 new:3 new:4 new:5 new:6")
	}

	start, err := f.logPage(changelog.Cursor{}, 100)
	f.must(err)
	f.poll(atom(span(2506, 7)))
	events := 0
	for page := start; len(page.Records) > 0; {
		cursor, err := changelog.ParseCursor(page.Next.String())
		f.must(err)
		page, err = f.logPage(cursor, 700)
		f.must(err)
		for _, record := range page.Records {
			events += len(record.Events)
		}
	}
	want(f, "the events of a change that takes several records", events, 2500)
}

// overtaken is a reader whose first scan comes just before a commit, as a transaction's may on PostgreSQL.
type overtaken struct {
	db.Reader
	scanned bool
}

func (o *overtaken) Scan(table engine.Table, span engine.Range) iter.Seq2[engine.Record, error] {
	if !o.scanned {
		o.scanned = true
		return func(func(engine.Record, error) bool) {}
	}
	return o.Reader.Scan(table, span)
}

func logCommitDuringRead(f *fixture) {
	f.poll(atom("1"))
	before, err := f.Events.LogEnd(f.t.Context())
	f.must(err)
	f.poll(atom("2 1"))
	page, err := db.View(f.t.Context(), f.database(), func(r db.Reader) (changelog.Page, error) {
		return changelog.Read(&overtaken{Reader: r}, before, 100)
	})
	f.must(err)
	want(f, "where to go on", page.Next, before)
}

func logRetention(f *fixture) {
	const day = 24 * time.Hour
	f.poll(atom("1"))
	f.poll(atom("3 2 1"))
	behind, err1 := f.logPage(changelog.Cursor{}, 1)
	current, err2 := f.logPage(changelog.Cursor{}, 100)
	f.pass(20 * day)
	f.poll(atom("4 3 2 1"))
	f.pass(20 * day)
	_, err3 := f.Maintain(f.t.Context(), 10*day)
	f.must(errors.Join(err1, err2, err3))

	_, err := f.logPage(behind.Next, 1)
	want(f, "a cursor that was behind", err, changelog.ErrCursorExpired)
	f.poll(atom("5 4 3 2 1"))
	page, err := f.logPage(current.Next, 100)
	f.must(err)
	want(f, "records after one that had read all that is gone", len(page.Records), 2)

	ahead, err := changelog.ParseCursor("700000000999000")
	f.must(err)
	_, err = f.logPage(ahead, 1)
	want(f, "a cursor from another store", err, changelog.ErrCursorAhead)
}

func interruptedMigration(f *fixture) {
	const records = 3*db.BatchSize + 5
	visits := db.Table[int](engine.Journals)
	d := f.database()
	errKilled := errors.New("killed")
	killAt := 30
	for i := range records {
		f.must(d.Update(f.t.Context(), func(t *db.Tx) error { return visits.Put(t, fmt.Sprintf("%03d", i), 0) }))
	}
	migration := db.Migration{Name: "count", Table: visits.Name(), Apply: func(t *db.Tx, key string) error {
		if key == fmt.Sprintf("%03d", killAt) {
			return errKilled
		}
		count, err := visits.Lock(t, key)
		return errors.Join(err, visits.Put(t, key, count+1))
	}}
	for ; killAt < 5*30; killAt += 30 {
		err := d.Migrate(f.t.Context(), []db.Migration{migration})
		want(f, "killed", errors.Is(err, errKilled), killAt < records)
	}
	once := 0
	for count, err := range visits.Walk(f.t.Context(), d, "") {
		f.must(err)
		if count == 1 {
			once++
		}
	}
	want(f, "records visited once", once, records)
}

func idleFeedsWake(f *fixture) {
	f.poll(atom("1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.Idle = true }))
	f.pass(40 * 24 * time.Hour)
	f.must(f.Migrate(f.t.Context()))
	want(f, "polled", f.claimOne().Feed.ID, f.id)
}
