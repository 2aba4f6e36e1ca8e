package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// Format versions 1 and 2 stored a feed as whole documents. Such a feed is
// converted in memory when it is opened, and stored so by its next update.
const (
	legacyBodies    = db.Table[document.Body](engine.Bodies)
	legacyOriginals = db.Table[[]byte](engine.Originals)
	legacyLedgers   = db.Table[legacyLedger](engine.Ledgers)
	legacyArchive   = db.Table[legacyBatch](engine.Archive) // by feed id and version
)

type legacyLedger struct {
	diff.Ledger
	Window    []diff.Entry    `cbor:"slots"`
	Departed  []diff.Identity `cbor:"departed,omitempty"`
	Retracted []struct {
		Key       document.Sum  `cbor:"1,keyasint"`
		Version   feeds.Version `cbor:"2,keyasint"`
		Tombstone bool          `cbor:"3,keyasint,omitempty"`
		When      int64         `cbor:"4,keyasint,omitempty"`
	} `cbor:"retracted,omitempty"`
}

// A legacyBatch has the entries that left a feed with one version.
type legacyBatch struct {
	Entries      []legacyEntry `cbor:"entries"`
	Withdrawn    []legacyEntry `cbor:"withdrawn,omitempty"`
	PreviousPage feeds.Version `cbor:"previous_page,omitempty"`
}

type legacyEntry struct {
	Key      document.Sum      `cbor:"1,keyasint"`
	Changed  feeds.Version     `cbor:"2,keyasint"`
	Fragment document.Fragment `cbor:"3,keyasint"`
}

func legacyDeletions(id string) []db.Write {
	return []db.Write{db.Deletion(legacyBodies.Name(), id), db.Deletion(legacyOriginals.Name(), id), db.Deletion(legacyLedgers.Name(), id)}
}

func (s *Stored) readLegacy() error {
	s.legacy = true
	body, ledger, err := s.readLegacyWindow()
	if err != nil {
		return err
	}
	outside, err := s.readLegacyArchive(&ledger)
	if err != nil {
		return err
	}
	listed := map[document.Sum]bool{}
	for _, e := range ledger.Window {
		listed[e.Key] = true
	}
	for i := range outside {
		if !listed[outside[i].Key] {
			s.append(&outside[i])
		}
	}
	for _, departed := range ledger.Departed {
		s.addRow(diff.Digest(departed.Key), 0) // which no entry has, so one without bytes counts as expired
	}
	ledger.Entries = ledger.Window
	ledger.NoteSharedLinks()
	list := make([]Serial, len(ledger.Window))
	way := slices.Backward(ledger.Window)
	if ledger.OldestFirst() {
		way = slices.All(ledger.Window)
	}
	for i, entry := range way {
		e := Entry{Entry: entry, Fragment: body.Entry(i), Touched: entry.Changed}
		s.append(&e)
		list[i] = e.Serial
	}
	s.head.Ledger = ledger.Ledger
	s.head.Window = packSerials(list)
	s.head.Frame = cutOut(body)
	if len(s.head.Pages) > 0 {
		s.head.Pages[0] = summarise(s.loaded[0])
	}
	s.Feed.Edition.LacksIDs = slices.ContainsFunc(ledger.Window, func(e diff.Entry) bool { return lacksID(body.Format, e.Fields) })
	return s.readLegacyOriginal(body, list)
}

func (s *Stored) readLegacyWindow() (body document.Body, ledger legacyLedger, err error) {
	if !s.Feed.HasCopy() {
		return body, ledger, nil
	}
	body, err = required(legacyBodies.Get(s.reader, s.Feed.ID))
	if err != nil {
		return body, ledger, err
	}
	ledger, err = required(legacyLedgers.Get(s.reader, s.Feed.ID))
	if err == nil && len(ledger.Window) != body.Len() {
		err = fmt.Errorf("%w: the ledger does not match the body", db.ErrDamaged)
	}
	return body, ledger, err
}

// readLegacyArchive returns the entries that left, each as it last was, oldest first.
func (s *Stored) readLegacyArchive(ledger *legacyLedger) (entries []Entry, _ error) {
	places := map[document.Sum]int{}
	add := func(e Entry) {
		if at, known := places[e.Key]; known {
			entries[at] = e
			return
		}
		places[e.Key] = len(entries)
		entries = append(entries, e)
	}
	ledger.Entries = ledger.Window
	oldestFirst := ledger.OldestFirst()
	for row, err := range legacyArchive.Scan(s.reader, engine.Range{Prefix: s.Feed.ID + "/"}) {
		if err != nil {
			return nil, err
		}
		batch := row.Value
		if batch.PreviousPage != 0 && !slices.Contains(s.head.Closed, batch.PreviousPage) {
			s.head.Closed = append(s.head.Closed, batch.PreviousPage)
		}
		if !oldestFirst {
			slices.Reverse(batch.Entries)
		}
		for i, old := range slices.Concat(batch.Entries, batch.Withdrawn) {
			e := s.fromLegacy(old, feeds.Version(engine.KeyNumber(row.Key)), i >= len(batch.Entries))
			e.Stamp = row.Due.Unix()
			add(e)
		}
	}
	for _, departed := range ledger.Departed {
		if at, known := places[departed.Key]; known {
			entries[at].Alias = departed.Alias
		}
	}
	for _, r := range ledger.Retracted {
		e := Entry{Stamp: int64(r.Version)}
		if at, known := places[r.Key]; known {
			e = entries[at]
		}
		e.Key = r.Key
		e.Added = cmp.Or(e.Added, s.Feed.Edition.First)
		e.Since = r.Version
		e.State = diff.Withdrawn
		if r.Tombstone {
			e.State = diff.Deleted
			e.DeletedAt = cmp.Or(r.When, int64(r.Version))
		}
		add(e)
	}
	return entries, nil
}

func (s *Stored) fromLegacy(old legacyEntry, left feeds.Version, withdrawn bool) Entry {
	e := Entry{Fragment: old.Fragment, Touched: left}
	alone := document.Empty(old.Fragment.Format, "", "").Splice([]document.Fragment{old.Fragment})
	if doc, err := document.Parse(alone.Bytes, document.Source{}); err == nil && len(doc.Entries) == 1 {
		e.Entry = diff.NewEntry(&doc.Entries[0], 0)
	}
	e.Key = old.Key
	e.Added = old.Changed
	e.Changed = old.Changed
	e.Since = left
	switch {
	case withdrawn && s.Feed.IsView():
		e.State = diff.Excluded
	case withdrawn:
		e.State = diff.Withdrawn
	default:
		e.State = diff.Left
	}
	if s.Feed.IsView() && left == s.Feed.Edition.First {
		e.Added = 0 // a new view's archive began with entries that were never in its window
	}
	return e
}

func (s *Stored) readLegacyOriginal(body document.Body, window []Serial) error {
	if !s.Feed.HasCopy() || s.Feed.IsView() {
		return nil
	}
	raw := body.Bytes
	if s.Feed.Edition.Original.Apart {
		apart, err := db.OrNil(legacyOriginals.Get(s.reader, s.Feed.ID))
		if apart == nil {
			return err
		}
		raw = *apart
	}
	s.original = newOriginal(raw, body, func(i int, _ []byte) Serial { return window[i] })
	return nil
}

// Migrate stores in pages the feeds that an earlier release stored as documents. Each
// is one commit that makes no version, so this may be killed at any point, or run on many nodes.
func (h *History) Migrate(ctx context.Context) error {
	for _, table := range []engine.Table{engine.Ledgers, engine.Bodies, engine.Archive} {
		if err := h.migrateAllIn(ctx, table); err != nil {
			return fmt.Errorf("store a feed's entries in pages: %w", err)
		}
	}
	return nil
}

func (h *History) migrateAllIn(ctx context.Context, table engine.Table) error {
	span := engine.Range{Limit: 1}
	for {
		next, err := db.View(ctx, h.db, func(r db.Reader) ([]engine.Record, error) { return db.Records(r, table, span) })
		if err != nil || len(next) == 0 {
			return err
		}
		id, _, _ := strings.Cut(next[0].Key, "/")
		if err := h.migrate(ctx, id); err != nil {
			return err
		}
		span.From = db.After(next[0].Key)
	}
}

func (h *History) migrate(ctx context.Context, id string) error {
	_, err := h.change(ctx, id, func(s *Stored) (*Update, error) {
		if !s.legacy {
			return &Update{}, nil
		}
		u := s.newUpdate(new(Draft))
		s.write(u, true)
		return u, u.failure
	})
	if errors.Is(err, errNoFeed) {
		return nil // its record is damaged, and the rest waits for the operator to remove it
	}
	if err != nil {
		return err
	}
	return h.db.DeletePrefix(ctx, engine.Archive, id+"/")
}
