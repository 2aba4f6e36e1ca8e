package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// archive holds, for each version, the entries that left the feed with it. A
// batch is due from when it was written, which is what retention counts from.
const archive = db.Table[batch](engine.Archive)

const pageEntries = 100

type batch struct {
	Entries []diff.Archived `cbor:"entries"`
	// Withdrawn entries are never served, but the change log refers to them.
	Withdrawn []diff.Archived `cbor:"withdrawn,omitempty"`
	// PreviousPage is the last batch of the page before this batch's own.
	PreviousPage feeds.Version `cbor:"previous_page,omitempty"`
	// Floor is the least that Changed can be in any later batch; zero if unknown.
	Floor feeds.Version `cbor:"floor,omitempty"`
}

// newBatch returns what leaves with a version, and counts it into the archive's newest page.
func newBatch(next *diff.Result, page *feeds.ArchiveInfo) batch {
	if len(next.Departed) > 0 {
		if format := next.Departed[0].Fragment.Format; page.Entries >= pageEntries || page.Format != format {
			*page = feeds.ArchiveInfo{PreviousPage: page.Last, Format: format}
		}
		page.Last = next.Version
		page.Entries += len(next.Departed)
	}
	b := batch{next.Departed, next.Withdrawn, page.PreviousPage, next.Version}
	for _, entry := range next.Ledger.Entries {
		b.Floor = min(b.Floor, entry.Changed)
	}
	return b
}

func archiveKey(id string, version feeds.Version) string {
	return id + "/" + engine.NumberKey(uint64(version))
}

func splitArchiveKey(key string) (id string, version feeds.Version) {
	return key[:len(key)-9], feeds.Version(engine.KeyNumber(key))
}

// batchesFrom selects a feed's batches from a version on.
func batchesFrom(id string, version feeds.Version) engine.Range {
	return engine.Range{Prefix: id + "/", From: archiveKey(id, version)}
}

// batchesBackFrom selects a feed's batches from a version backwards.
func batchesBackFrom(id string, version feeds.Version) engine.Range {
	return engine.Range{Prefix: id + "/", From: archiveKey(id, version), Reverse: true}
}

// ArchivePage returns the page of a feed's archive that ends with a version.
func (h *History) ArchivePage(ctx context.Context, id string, page feeds.Version) (Reading, error) {
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Reading, error) {
		stored, err := ReadStored(r, feed)
		if err != nil {
			return Reading{}, err
		}
		last, err := db.OrZero(archive.Get(r, archiveKey(id, page)))
		if err != nil || len(last.Entries) == 0 {
			return Reading{}, cmp.Or(err, db.ErrNotFound)
		}
		reading, skip := Reading{Feed: feed}, stored.Ledger.RetractedKeys()
		var fragments []document.Fragment
		for row, err := range archive.Scan(r, batchesBackFrom(id, page)) {
			if err != nil {
				return Reading{}, err
			}
			if _, version := splitArchiveKey(row.Key); version <= last.PreviousPage && len(row.Value.Entries) > 0 {
				reading.Older = version
				break
			}
			for _, entry := range row.Value.Entries {
				if !skip[entry.Key] {
					skip[entry.Key], fragments = true, append(fragments, entry.Fragment)
				}
			}
		}
		frame := stored.Body
		if format := last.Entries[0].Fragment.Format; format != frame.Format {
			frame = document.Empty(format, feed.Edition.Title, "urn:feedweir:"+id)
		}
		reading.Body, reading.Recovered = frame.Splice(fragments), len(fragments)
		return reading, nil
	})
}

// Entries finds entries of a feed by their keys, for the events that were logged
// from a version on. Each is as it is now, or else as it left the feed.
func Entries(r db.Reader, feed feeds.Feed, since feeds.Version, keys []document.Sum) (map[document.Sum]document.Fragment, error) {
	stored, err := db.OrZero(ReadStored(r, feed))
	if err != nil {
		return nil, err
	}
	found, wanted := make(map[document.Sum]document.Fragment, len(keys)), make(map[document.Sum]bool, len(keys))
	for _, key := range keys {
		wanted[key] = true
	}
	for i := range stored.Ledger.Entries {
		if key := stored.Ledger.Entries[i].Key; wanted[key] {
			found[key] = stored.Body.Entry(i)
		}
	}
	// A tombstone may name an entry that left before its event.
	for _, span := range []engine.Range{batchesFrom(feed.ID, since), batchesBackFrom(feed.ID, since)} {
		if err := findArchived(r, span, wanted, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// findArchived adds to found the wanted entries that it lacks.
func findArchived(r db.Reader, span engine.Range, wanted map[document.Sum]bool, found map[document.Sum]document.Fragment) error {
	if len(found) == len(wanted) {
		return nil
	}
	for row, err := range archive.Scan(r, span) {
		for _, entry := range slices.Concat(row.Value.Entries, row.Value.Withdrawn) {
			if _, have := found[entry.Key]; wanted[entry.Key] && !have {
				found[entry.Key] = entry.Fragment
			}
		}
		if err != nil || len(found) == len(wanted) {
			return err
		}
	}
	return nil
}

// DropArchive deletes the archive of a feed that was removed. What a crash
// leaves of it is out of reach, and ends with its retention.
func DropArchive(ctx context.Context, d *db.DB, id string) error {
	return d.DeletePrefix(ctx, archive.Name(), id+"/")
}

// Prune deletes the archived entries that are past the retention, and counts them.
func Prune(ctx context.Context, h *History, retention time.Duration) (int, error) {
	return h.db.Drain(ctx, archive.Name(), retention, func(t *db.Tx, record engine.Record) (int, error) {
		id, version := splitArchiveKey(record.Key)
		feed, err := db.OrZero(catalog.Get(t, id))
		if err == nil && feed.Edition.Archive.Last == version {
			_, err = db.OrZero(h.feeds.Change(t, id, func(feed *feeds.Feed) error {
				if feed.Edition.Archive.Last == version {
					feed.Edition.Archive = feeds.ArchiveInfo{}
					feed.Edition.Revision++
				}
				return nil
			}))
		}
		if err != nil {
			return 0, err
		}
		expired, _ := archive.Decode(t, record) // a damaged one goes all the same
		return len(expired.Entries), archive.Delete(t, record.Key)
	})
}
