package events

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

const (
	// A page ends early once its entries weigh entryAllowance for each event that it may have.
	entryAllowance = 4 << 10
	// searchTime is how long a filter may find nothing before its reader is told how far it got.
	searchTime = 5 * time.Second
)

// A Log has the operations that read events.
type Log struct {
	db       *db.DB
	feeds    *catalog.Catalog
	reading  *semaphore.Weighted // bounds the documents that are loaded at once
	indexing *semaphore.Weighted
	tail     tail
	audience audience
	// checkedWith is the alertAfter that this node knows the health checks to be planned with.
	checkedWith atomic.Int64
}

// New returns the events of a database, which from then on include the turns in its feeds' health.
func New(d *db.DB, feeds *catalog.Writer) *Log {
	feeds.Observe(noteFirstFetch)
	feeds.Observe(noteHealth)
	feeds.Observe(askForCheck)
	feeds.Observe(signalViewSubscribed)
	l := &Log{db: d, feeds: catalog.New(d, feeds), reading: semaphore.NewWeighted(int64(2 * runtime.GOMAXPROCS(0))), indexing: semaphore.NewWeighted(1)}
	feeds.Adjust(l.visitIfFollowed)
	return l
}

// A Query asks for up to Limit events after a cursor.
type Query struct {
	After changelog.Cursor
	Limit int
	Filter
}

// A Page is some events, oldest first.
type Page struct {
	Events []Event
	Next   changelog.Cursor // where to go on
	More   bool             // the log may go on past Next
}

// LogEnd returns the cursor after all that has happened so far.
func (l *Log) LogEnd(ctx context.Context) (changelog.Cursor, error) {
	return db.View(ctx, l.db, changelog.End)
}

// CursorAt returns the cursor before the first event that is kept from a time on.
func (l *Log) CursorAt(ctx context.Context, at time.Time) (changelog.Cursor, error) {
	return db.View(ctx, l.db, func(r db.Reader) (changelog.Cursor, error) { return changelog.At(r, at) })
}

// Events returns what has happened after a cursor. For a key, it may fail with access.ErrRevoked or access.ErrScope.
func (l *Log) Events(ctx context.Context, q Query) (Page, error) {
	v, err := l.viewerOf(ctx, q.Filter)
	if err != nil {
		return Page{}, err
	}
	if v.key != nil && !v.key.GivenAny() {
		if err := l.Index(ctx, searchTime); err != nil {
			l.db.Log.Debug("could not index the keys' events yet; reading the log itself", "error", err)
		}
	}
	began := time.Now()
	for length := min(q.Limit, stretch); ; length = stretch {
		page, err := l.read(ctx, q.After, v, length, q.Limit)
		if err != nil || len(page.Events) > 0 || !page.More || time.Since(began) > searchTime {
			return page, err
		}
		q.After = page.Next
	}
}

// read returns up to limit events from a length of the log; with a nil viewer, all, as the operator is told them.
// While they are too few, it looks one stretch further.
func (l *Log) read(ctx context.Context, after changelog.Cursor, v *viewer, length, limit int) (Page, error) {
	if err := l.reading.Acquire(ctx, 1); err != nil {
		return Page{}, err
	}
	defer l.reading.Release(1)
	var found Scan
	entries, err := db.View(ctx, l.db, func(r db.Reader) (_ []document.Fragment, err error) {
		s := newScanner(r, v)
		found, err = s.scan(after, length)
		if err == nil && found.More && len(found.Found) < limit {
			first := found.Found
			found, err = s.scan(found.Next, stretch)
			found.Found = append(first, found.Found...)
		}
		if err != nil {
			return nil, err
		}
		found.keep(limit)
		return loadEntries(r, &found, max(limit, 100)*entryAllowance)
	})
	if err != nil {
		return Page{}, err
	}
	found.Found, entries = withoutLost(found.Found, entries)
	page := Page{make([]Event, len(entries)), found.Next, found.More}
	return page, cmp.Or(v, new(viewer)).tellAll(found.Found, entries, page.Events)
}

// loadEntries returns the entry of each event, and ends the scan where they have filled the room.
func loadEntries(r db.Reader, s *Scan, room int) ([]document.Fragment, error) {
	places := map[string][]int{} // of each feed's events
	for i := range s.Found {
		if found := &s.Found[i]; found.Health == nil {
			places[found.source.feed.ID] = append(places[found.source.feed.ID], i)
		}
	}
	entries := make([]document.Fragment, len(s.Found))
	loaded := 0
	taken := 0
	for i := range s.Found {
		first := &s.Found[i]
		own := places[first.source.feed.ID]
		if taken > room || len(own) > 0 && loaded > 4*room {
			s.keep(i)
			break
		}
		if len(own) > 0 {
			keys := make([]document.Sum, len(own))
			for k, place := range own {
				keys[k] = s.Found[place].Entry
			}
			stored, err := history.Entries(r, *first.source.feed, keys)
			if err != nil {
				return nil, err
			}
			for k, place := range own {
				entry := stored[keys[k]]
				entry.Bytes = bytes.Clone(entry.Bytes) // which lets the rest of its document go
				entries[place] = entry
				loaded += len(entry.Bytes)
			}
			delete(places, first.source.feed.ID)
		}
		taken += len(entries[i].Bytes)
	}
	return entries[:len(s.Found)], nil
}

// withoutLost leaves out the events of entries that were purged or have expired, as nothing is left to tell. It works in place.
func withoutLost(all []Found, entries []document.Fragment) (kept []Found, keptEntries []document.Fragment) {
	kept = all[:0]
	keptEntries = entries[:0]
	for i := range all {
		if all[i].Health != nil || len(entries[i].Bytes) > 0 {
			kept = append(kept, all[i])
			keptEntries = append(keptEntries, entries[i])
		}
	}
	return kept, keptEntries
}

// tellAll fills in events, on all cores if they are many.
func (v *viewer) tellAll(found []Found, entries []document.Fragment, events []Event) error {
	const perWorker = 32
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(found); start += perWorker {
		workers.Go(func() (err error) {
			for i := start; i < min(start+perWorker, len(found)) && err == nil; i++ {
				var item document.Item
				if entries[i].Bytes != nil {
					item = entries[i].Item()
				}
				events[i], err = v.tell(&found[i], item)
			}
			return err
		})
	}
	return workers.Wait()
}

// A Backlog counts the events after a cursor.
type Backlog struct {
	Events int
	Next   changelog.Cursor // after the last that was counted
	More   bool             // counting stopped before the log's end
}

// CountEvents counts what passes a filter in the next 100,000 events at most. It reads no entries.
func (l *Log) CountEvents(ctx context.Context, after changelog.Cursor, filter Filter) (Backlog, error) {
	backlog := Backlog{Next: after, More: true}
	for i := 0; i < 100 && backlog.More; i++ {
		found, err := db.View(ctx, l.db, func(r db.Reader) (Scan, error) { return ScanStretch(r, backlog.Next, &filter) })
		if err != nil {
			return Backlog{}, err
		}
		backlog = Backlog{backlog.Events + len(found.Found), found.Next, found.More}
	}
	return backlog, nil
}
