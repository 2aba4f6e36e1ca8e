// Package listing counts feeds by state and keeps them in order, so that a
// summary, a list or a search is made without visiting every feed.
//
// All of it derives from the feeds, in the transactions that write them. A poll
// that finds nothing costs no read or write here.
package listing

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	// places has, under placeKey and a feed's id, what is stored for it. That
	// lets a feed be taken out when its own record is damaged, and be put in only once.
	places   = db.Table[place](engine.Listing)
	placeKey = "place/"

	// The key of a row of an index ends with a feed's id.
	items      = db.Table[Item](engine.Listing)
	titleIndex = "title/" // state, title

	// The values of the other indexes say nothing.
	rows        = db.Table[bool](engine.Listing)
	failIndex   = "failing/" // since when; the gone too
	missIndex   = "missed/"  // when its window turned over
	hostIndex   = "host/"    // digest of its name
	folderIndex = "filed/"   // digests of the names on its path
)

// StateStray is where a feed that a reader asked for, and that never worked, is listed.
const StateStray feeds.State = "stray"

// facts are all that a feed's place and item depend on. They are zero for one that is not listed.
type facts struct {
	state                               feeds.State
	title, host                         string
	names, merged                       []string
	folders                             [][]string
	readers                             int
	added, lastNew, failing, turnedOver int64 // Unix microseconds
}

func micros(t time.Time) int64 { return max(0, t.UnixMicro()) }

func factsOf(feed *feeds.Feed) (f facts) {
	if feed == nil || feed.IsView() || feed.IsMerged() {
		return f
	}
	f = facts{
		state: feed.State(), title: feed.Title(), host: feed.Host(),
		names: feed.Names().Texts, merged: feed.Merged,
		folders: feed.Settings.Folders, readers: feed.Audience.Count(),
		added: micros(feed.Added), lastNew: micros(feed.Edition.LastNew), turnedOver: micros(feed.Edition.TurnedOver),
	}
	for _, merged := range feed.MergedNames {
		f.names = append(f.names, merged.Texts...)
	}
	if feed.Stray() {
		f.state = StateStray
	} else if f.state == feeds.StateFailing || f.state == feeds.StateGone {
		f.failing = max(1, feed.Poll.FailingSince.UnixMicro())
	}
	return f
}

// A place is where a feed is counted and indexed.
type place struct {
	State   feeds.State `cbor:"state"`
	Rows    []string    `cbor:"rows"` // the first has its item
	Folders [][]string  `cbor:"folders,omitempty"`
}

func (f *facts) place(id string) place {
	if f.state == "" {
		return place{}
	}
	p := place{f.state, []string{titleIndex + string(f.state) + "/" + SortKey(f.title) + idMark + id}, f.folders}
	p.Rows = append(p.Rows, hostPrefix(f.host)+idMark+id)
	for _, folder := range f.folders {
		p.Rows = append(p.Rows, folderPrefix(folder)+idMark+id)
	}
	if f.failing > 0 {
		p.Rows = append(p.Rows, failIndex+newestFirst(f.failing)+idMark+id)
	}
	if f.turnedOver > 0 {
		p.Rows = append(p.Rows, missIndex+newestFirst(f.turnedOver)+idMark+id)
	}
	return p
}

// An Index has the operations that read the listing.
type Index struct{ db *db.DB }

// New returns the index of a database, and has a writer keep it in step.
func New(d *db.DB, writer *catalog.Writer) *Index {
	writer.Observe(func(t *db.Tx, before, after *feeds.Feed) error {
		if is := factsOf(after); !reflect.DeepEqual(factsOf(before), is) {
			return move(t, cmp.Or(after, before).ID, is)
		}
		return nil
	})
	return &Index{d}
}

// Migration lists the feeds that an earlier release stored.
func Migration() db.Migration {
	return db.Migration{Name: migrationName, Table: engine.Feeds, Apply: func(t *db.Tx, id string) error {
		feed, err := db.OrNil(catalog.Lock(t, id))
		if err != nil || feed == nil {
			return err
		}
		return move(t, id, factsOf(feed))
	}}
}

const migrationName = "list-feeds-3"

// move gives a locked feed its place and its item.
func move(t *db.Tx, id string, to facts) error {
	changes := db.BufferOf[countChanges](t)
	was, err := places.Get(t, placeKey+id)
	if err != nil && !db.Missing(err) {
		return err
	}
	is := to.place(id)
	placed := err == nil
	damaged := errors.Is(err, db.ErrDamaged)
	if is.State != "" {
		if err := items.Put(t, is.Rows[0], to.item()); err != nil || (placed && reflect.DeepEqual(was, is)) {
			return err
		}
	}
	changes.add(was, -1)
	changes.add(is, +1)
	changes.states.Unsound = changes.states.Unsound || damaged
	err = nil
	for _, row := range was.Rows {
		if !slices.Contains(is.Rows, row) {
			err = errors.Join(err, rows.Delete(t, row))
		}
	}
	if is.State == "" {
		return errors.Join(err, places.Delete(t, placeKey+id))
	}
	for _, row := range is.Rows[1:] {
		if !slices.Contains(was.Rows, row) {
			err = errors.Join(err, rows.Put(t, row, true))
		}
	}
	return errors.Join(err, places.Put(t, placeKey+id, is))
}
