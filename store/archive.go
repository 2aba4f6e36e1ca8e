package store

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"feedweir/store/document"
	"feedweir/store/internal/engine"
)

// archive holds, for each version, the entries that left the feed with it. A
// batch is due from when it was written, which is what retention counts from.
const archive = table[batch](engine.Archive)

const (
	pageEntries = 100

	// A catch-up stops at either cap, and links to the archive for the rest.
	maxCatchUpEntries = 1000
	maxCatchUpBytes   = 8 << 20
)

type batch struct {
	Entries []archived `cbor:"entries"`
	// PreviousPage is the last batch of the page before this batch's own.
	PreviousPage Version `cbor:"previous_page,omitempty"`
}

type archived struct {
	Key      document.Sum      `cbor:"1,keyasint"`
	Changed  Version           `cbor:"2,keyasint"`
	Fragment document.Fragment `cbor:"3,keyasint"`
}

// ArchiveInfo describes the newest page of a feed's archive. A page is named
// after its last batch, so what an address shows does not change as the page fills.
type ArchiveInfo struct {
	Last         Version         `cbor:"last"` // zero if the archive is empty
	PreviousPage Version         `cbor:"previous_page,omitempty"`
	Entries      int             `cbor:"entries"`
	Format       document.Format `cbor:"format"`
}

func (a *ArchiveInfo) add(version Version, entries []archived) batch {
	if format := entries[0].Fragment.Format; a.Entries >= pageEntries || a.Format != format {
		*a = ArchiveInfo{PreviousPage: a.Last, Format: format}
	}
	a.Last = version
	a.Entries += len(entries)
	return batch{entries, a.PreviousPage}
}

func archiveKey(id string, version Version) string {
	return string(binary.BigEndian.AppendUint64([]byte(id+"/"), uint64(version)))
}

func splitArchiveKey(key string) (id string, version Version) {
	return key[:len(key)-9], Version(binary.BigEndian.Uint64([]byte(key[len(key)-8:])))
}

// A leaving is a batch and the version that it left with.
type leaving struct {
	batch
	version Version
}

// leavings visits a feed's batches from a version backwards. A damaged batch
// is passed over: it must not cost a reader the rest.
func leavings(r engine.Reader, id string, from Version) iter.Seq2[leaving, error] {
	return func(yield func(leaving, error) bool) {
		for record, err := range r.Scan(archive.name(), engine.Range{Prefix: id + "/", From: archiveKey(id, from), Reverse: true}) {
			b, err := archive.decode(record, err)
			if errors.Is(err, ErrDamaged) {
				continue
			} else if err != nil {
				yield(leaving{}, err)
				return
			}
			if _, version := splitArchiveKey(record.Key); !yield(leaving{b, version}, nil) {
				return
			}
		}
	}
}

// A collector gathers archived entries, newest first, each once.
type collector struct {
	skip      map[document.Sum]bool
	fragments []document.Fragment
	size      int
}

func newCollector(l *ledger) *collector {
	c := &collector{skip: map[document.Sum]bool{}}
	for _, r := range l.Retracted {
		c.skip[r.Key] = true
	}
	return c
}

func (c *collector) add(entry archived) {
	if !c.skip[entry.Key] {
		c.skip[entry.Key] = true
		c.fragments = append(c.fragments, entry.Fragment)
		c.size += len(entry.Fragment.Bytes)
	}
}

// CatchUp returns a feed's current document, plus every entry that came or
// changed after a version and has left again.
func (s *Store) CatchUp(ctx context.Context, id string, since Version) (Reading, error) {
	return s.readSince(ctx, id, since, 0)
}

// Delta returns only the entries that came or changed after a version.
func (s *Store) Delta(ctx context.Context, id string, since Version) (Reading, error) {
	return s.readSince(ctx, id, since, since)
}

func (s *Store) readSince(ctx context.Context, id string, since, currentSince Version) (Reading, error) {
	return readDocument(ctx, s, id, func(r engine.Reader, feed Feed) (Reading, error) {
		held, err := holdingOf(r, feed)
		if err != nil {
			return Reading{}, err
		}
		missed, older, err := missedSince(r, &held, since)
		reading := Reading{Feed: feed, Body: held.body, Recovered: len(missed), Older: older}
		if err != nil || (len(missed) == 0 && currentSince == 0) {
			return reading, err
		}
		var current []document.Fragment
		for i, slot := range held.ledger.Slots {
			if slot.Changed > currentSince {
				current = append(current, held.body.Entry(i))
			}
		}
		if orderOf(held.ledger.Slots) == oldestFirst {
			slices.Reverse(missed)
			current, missed = missed, current
		}
		reading.Body = held.body.Splice(slices.Concat(current, missed))
		return reading, nil
	})
}

// missedSince returns the archived entries that a reader at a version has not
// seen, and the page to go on from if some would not fit.
func missedSince(r engine.Reader, held *holding, since Version) (missed []document.Fragment, older Version, err error) {
	if held.feed.Edition.Archive.Last <= since {
		return nil, 0, nil
	}
	c := newCollector(&held.ledger)
	for _, slot := range held.ledger.Slots {
		c.skip[slot.Key] = true
	}
	for left, err := range leavings(r, held.feed.ID, held.feed.Edition.Archive.Last) {
		if err != nil || left.version <= since {
			return c.fragments, 0, err
		}
		for _, entry := range left.Entries {
			if entry.Changed <= since || c.skip[entry.Key] {
				continue
			}
			if len(c.fragments) == maxCatchUpEntries || c.size >= maxCatchUpBytes || entry.Fragment.Format != held.body.Format {
				return c.fragments, left.version, nil
			}
			c.add(entry)
		}
	}
	return c.fragments, 0, nil
}

// ArchivePage returns the page of a feed's archive that ends with a version.
func (s *Store) ArchivePage(ctx context.Context, id string, page Version) (Reading, error) {
	return readDocument(ctx, s, id, func(r engine.Reader, feed Feed) (Reading, error) {
		held, err := holdingOf(r, feed)
		if err != nil {
			return Reading{}, err
		}
		reading, c := Reading{Feed: feed}, newCollector(&held.ledger)
		var last leaving
		for left, err := range leavings(r, id, page) {
			if err != nil {
				return Reading{}, err
			}
			if last.version == 0 {
				last = left
			}
			if last.version != page {
				break
			}
			if left.version <= last.PreviousPage {
				reading.Older = left.version
				break
			}
			for _, entry := range left.Entries {
				c.add(entry)
			}
		}
		if last.version != page || page == 0 {
			return Reading{}, ErrNotFound
		}
		frame := held.body
		if format := last.Entries[0].Fragment.Format; format != frame.Format {
			frame = document.Empty(format, feed.Edition.Title, "urn:feedweir:"+id)
		}
		reading.Body, reading.Recovered = frame.Splice(c.fragments), len(c.fragments)
		return reading, nil
	})
}

func (s *Store) dropArchive(ctx context.Context, id string) error {
	for more := true; more; {
		err := s.update(ctx, func(t *txn) error {
			var keys []string
			for record, err := range t.Scan(archive.name(), engine.Range{Prefix: id + "/", Limit: engine.MaxWrites}) {
				if err != nil {
					return err
				}
				keys = append(keys, record.Key)
			}
			more = len(keys) == engine.MaxWrites
			for _, key := range keys {
				if err := archive.delete(t, key); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
