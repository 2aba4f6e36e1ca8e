package history

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// One table has all that is stored of a feed's entries, under the feed's id:
//
//	ID/          its head
//	ID/p SERIAL  a page of entries, with their bytes
//	ID/i SHARD   part of its index
const (
	heads  = db.Table[head](engine.Entries)
	pages  = db.Table[[]Entry](engine.Entries)
	shards = db.Table[[]byte](engine.Entries)
)

func headKey(id string) string { return id + "/" }

func pageKey(id string, first Serial) string { return id + "/p" + engine.NumberKey(uint64(first)) }

// A head lists a feed's pages, and says which entries make its window.
type head struct {
	layout
	Ledger diff.Ledger `cbor:"ledger"`
	Next   Serial      `cbor:"next"`
	// Index is the whole index while that is small, and from then on it is Sharded.
	Index   []byte `cbor:"index,omitempty"`
	Sharded bool   `cbor:"sharded,omitempty"`
	// Closed names the pages of the archive before the newest, in order.
	Closed []feeds.Version `cbor:"closed,omitempty"`
	// Reframed is the version with which what the frame says last changed.
	Reframed feeds.Version `cbor:"reframed,omitempty"`
	// FullText is the setting that the entries were last brought in line with.
	FullText fullText `cbor:"full_text,omitzero"`
	// Releases says that the feed is listed among those that have entries to release.
	Releases bool `cbor:"releases,omitempty"`
}

// layout is the part of a head that it takes to serve the window.
type layout struct {
	Pages  []PageInfo `cbor:"pages"`
	Window serials    `cbor:"window"`
	// Frame is the window's document, with its entries cut out; see cutOut.
	Frame document.Body `cbor:"frame"`
	// Filters is the id of the feed whose document a view's window is made from, if it has only one source.
	Filters string `cbor:"filters,omitempty"`
}

// pageOf returns the index of the page where an entry belongs, or -1.
func (l *layout) pageOf(serial Serial) int {
	return sort.Search(len(l.Pages), func(at int) bool { return l.Pages[at].First > serial }) - 1
}

// A Snapshot reads feeds' entries. After a failure it finds nothing more, and Err says why.
type Snapshot struct {
	reader  db.Reader
	sources map[string]*Stored
	err     error
}

// NewSnapshot returns a snapshot that reads through r.
func NewSnapshot(r db.Reader) *Snapshot { return &Snapshot{reader: r, sources: map[string]*Stored{}} }

// Err returns the first failure.
func (s *Snapshot) Err() error { return s.err }

func (s *Snapshot) fail(err error) { s.err = cmp.Or(s.err, err) }

// Stored is one feed's entries. It loads pages as they are needed.
type Stored struct {
	*Snapshot
	Feed feeds.Feed

	head   head
	loaded map[int][]Entry // by index in head.Pages
	dirty  map[int]bool
	index  index
	// original is set once it has been read, or if it is to be written.
	original *original
	// legacy says that the entries came from an earlier format's records, and are all in memory.
	legacy bool
}

// Open reads the head of a feed's entries. The error is db.ErrDamaged if the feed's window is lost.
func (s *Snapshot) Open(feed feeds.Feed) (*Stored, error) {
	stored := &Stored{Snapshot: s, Feed: feed, loaded: map[int][]Entry{}, dirty: map[int]bool{}}
	var err error
	stored.head, err = heads.Get(s.reader, headKey(feed.ID))
	switch {
	case errors.Is(err, db.ErrNotFound) && feed.Edition.Version == 0:
		err = nil
	case errors.Is(err, db.ErrNotFound):
		err = stored.readLegacy()
	case errors.Is(err, db.ErrDamaged) && !feed.HasCopy():
		err = stored.rebuildHead()
	}
	if err == nil && !feed.HasCopy() {
		stored.forgetWindow()
	}
	return stored, cmp.Or(err, s.err)
}

// reopen is Open, but goes on with what another snapshot has read if the entries have not changed since.
func (s *Snapshot) reopen(feed feeds.Feed, earlier *Stored) (*Stored, error) {
	if earlier == nil || earlier.Snapshot == nil || earlier.legacy || earlier.Feed.Edition.Revision != feed.Edition.Revision {
		return s.Open(feed)
	}
	earlier.Snapshot = s
	earlier.Feed = feed
	return earlier, nil
}

// memos returns those of the entries that are loaded.
func (s *Stored) memos() document.Memos {
	memos := make(document.Memos, len(s.head.Window))
	for _, entries := range s.loaded {
		for i := range entries {
			if memo := entries[i].Memo; memo != nil {
				memos[memo.Digest] = memo
			}
		}
	}
	return memos
}

// rebuildHead finds the pages of a feed whose head is damaged.
func (s *Stored) rebuildHead() error {
	for row, err := range pages.Scan(s.reader, engine.Range{Prefix: s.Feed.ID + "/p"}) {
		if err != nil {
			return err
		}
		info := summarise(row.Value)
		info.First = Serial(engine.KeyNumber(row.Key))
		s.head.Pages = append(s.head.Pages, info)
		for i := range row.Value {
			s.head.Next = row.Value[i].Serial
			s.addToIndex(&row.Value[i], nil)
		}
	}
	return nil
}

// forgetWindow moves to the history what is left of a window that was damaged.
func (s *Stored) forgetWindow() {
	s.head.Window = nil
	s.head.Frame = document.Body{}
	s.head.Ledger = diff.Ledger{}
	for at, info := range s.head.Pages {
		if info.Listed == 0 {
			continue
		}
		s.dirty[at] = true
		for i, e := range s.page(at) {
			if e.State == diff.Listed {
				s.loaded[at][i].State = diff.Left
				s.loaded[at][i].Since = max(s.Feed.Edition.Version, e.Changed)
			}
		}
	}
}

// Ledger returns the feed's ledger, without the entries of its window.
func (s *Stored) Ledger() diff.Ledger { return s.head.Ledger }

// Frame returns the window's document without entries.
func (s *Stored) Frame() (document.Body, error) {
	_, body, err := s.Current()
	return body.Splice(nil), err
}

// Reframed returns the version with which the feed's title or the like last changed.
func (s *Stored) Reframed() feeds.Version { return s.head.Reframed }

// Pages sums up the feed's pages, oldest first.
func (s *Stored) Pages() []PageInfo { return s.head.Pages }

// Page returns the entries of a page, without keeping them in memory. A damaged page has none.
func (s *Stored) Page(at int) []Entry {
	if entries, ok := s.loaded[at]; ok || s.err != nil {
		return entries
	}
	entries, err := db.OrZero(pages.Get(s.reader, pageKey(s.Feed.ID, s.head.Pages[at].First)))
	s.fail(err)
	return entries
}

// page is Page for entries that will be needed again.
func (s *Stored) page(at int) []Entry {
	s.loaded[at] = s.Page(at)
	return s.loaded[at]
}

// Scan visits the entries of the pages that are wanted, oldest first.
func (s *Stored) Scan(wanted func(*PageInfo) bool) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for at := range s.head.Pages {
			if !wanted(&s.head.Pages[at]) {
				continue
			}
			for _, e := range s.Page(at) {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// scanBack visits the entries up to a serial in the pages that are wanted, newest first.
func (s *Stored) scanBack(from Serial, wanted func(*PageInfo) bool) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for at := s.head.pageOf(from); at >= 0; at-- {
			if !wanted(&s.head.Pages[at]) {
				continue
			}
			for _, e := range slices.Backward(s.Page(at)) {
				if e.Serial <= from && !yield(e) {
					return
				}
			}
		}
	}
}

func everyPage(*PageInfo) bool { return true }

// At returns the entry with a serial.
func (s *Stored) At(serial Serial) (_ Entry, found bool) {
	if e := s.at(serial); e != nil {
		return *e, true
	}
	return Entry{}, false
}

// at returns the entry with a serial as it lies in its page, or nil.
func (s *Stored) at(serial Serial) *Entry {
	at := s.head.pageOf(serial)
	if at < 0 {
		return nil
	}
	entries := s.page(at)
	i := sort.Search(len(entries), func(i int) bool { return entries[i].Serial >= serial })
	if i == len(entries) || entries[i].Serial != serial {
		return nil
	}
	return &entries[i]
}

func (s *Stored) loadWindow() error {
	return loadRuns(s.reader, pages, s.Feed.ID, &s.head.layout, s.head.Window.unpack(), s.loaded)
}

// Window returns the entries of the window, in its order.
func (s *Stored) Window() ([]Entry, error) {
	list := s.head.Window.unpack()
	err := s.loadWindow()
	window := make([]Entry, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		var found bool
		window[i], found = s.At(list[i])
		if !found {
			err = cmp.Or(s.err, errWindowLost)
		}
	}
	return window, err
}

var errWindowLost = fmt.Errorf("%w: an entry of the window is missing", db.ErrDamaged)

// loadRuns adds to loaded the pages of some entries, with one scan for each run of neighbours.
func loadRuns[T any](r db.Reader, table db.Table[[]T], id string, l *layout, list []Serial, loaded map[int][]T) error {
	needed := make([]bool, len(l.Pages)+1)
	for _, serial := range list {
		if at := l.pageOf(serial); at >= 0 && loaded[at] == nil {
			needed[at] = true
		}
	}
	for at := 0; at < len(l.Pages); at++ {
		length := slices.Index(needed[at:], false)
		if length == 0 {
			continue
		}
		span := engine.Range{Prefix: id + "/p", From: pageKey(id, l.Pages[at].First), Limit: length}
		for row, err := range table.Scan(r, span) {
			if err != nil {
				return err
			}
			loaded[l.pageOf(Serial(engine.KeyNumber(row.Key)))] = row.Value
		}
		at += length
	}
	return nil
}

// Reader returns what the snapshot reads through.
func (s *Snapshot) Reader() db.Reader { return s.reader }
