package history

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

const allFeeds = db.Table[feeds.Feed](engine.Feeds)

// removals lists the ids of the removed feeds whose entries are still stored.
const (
	removals      = db.Table[string](engine.Entries)
	removedPrefix = "removed/"
)

const (
	// tombstoneLife outlasts the publisher's caches, however short the retention.
	tombstoneLife = 24 * time.Hour
	// mirrorLife lets programs read the events of entries that a mirror serves no more.
	mirrorLife = 24 * time.Hour
)

// Prune deletes the entries that are past their feeds' retention, and counts them. Retention is the default one.
func Prune(ctx context.Context, h *History, retention time.Duration) (total int, _ error) {
	for feed, err := range allFeeds.Walk(ctx, h.db, "") {
		if err != nil {
			return total, err
		}
		if feed.Edition.Archive.Oldest == 0 {
			continue
		}
		deleted, err := h.pruneFeed(ctx, &feed, retention)
		total += deleted
		if err != nil && !errors.Is(err, db.ErrNotFound) {
			return total, err
		}
	}
	_, err := h.db.Expire(ctx, engine.Articles) // the pages that articles came from
	return total, errors.Join(err, DropRemoved(ctx, h.db))
}

func (h *History) pruneFeed(ctx context.Context, feed *feeds.Feed, standard time.Duration) (total int, _ error) {
	polled, err := db.View(ctx, h.db, func(r db.Reader) (feeds.Feed, error) {
		if feed.IsMerged() {
			return catalog.Get(r, feed.Follows.ID)
		}
		return *feed, nil
	})
	if err != nil {
		return db.OrZero(0, err)
	}
	e := expiry{db: h.db, now: h.db.Cutoff(0).Unix(), retention: int64(polled.Settings.RetentionOr(standard).Seconds())}
	if polled.Settings.Mirrors() {
		e.retention = int64(mirrorLife.Seconds())
	}
	for more := e.due(feed.Edition.Archive.Oldest); more; {
		var deleted int
		var next Serial
		_, err := h.change(ctx, feed.ID, func(s *Stored) (u *Update, _ error) {
			u, deleted, next = e.apply(s)
			return u, u.failure
		})
		if err != nil {
			return total, err
		}
		total += deleted
		e.from = next
		more = next != 0
	}
	return total, nil
}

// An expiry deletes one feed's expired entries, some pages at a time.
type expiry struct {
	db             *db.DB
	now, retention int64 // seconds
	from           Serial
}

func (x *expiry) due(stamp int64) bool {
	return stamp != 0 && (x.unset(stamp) || max(0, x.now-stamp) >= x.retention)
}

// unset reports whether a stamp came from a clock that was never set, so that its retention starts over.
func (x *expiry) unset(stamp int64) bool { return x.db.Unset(time.Unix(stamp, 0)) }

// apply returns the update, how many entries of the history it deletes, and where to go on if there is more.
func (x *expiry) apply(s *Stored) (u *Update, deleted int, next Serial) {
	u = s.newUpdate(new(Draft))
	old := map[Serial][]byte{}
	for at, info := range s.head.Pages {
		if info.First < x.from || !x.due(info.Stamp) {
			continue
		}
		if len(s.dirty) >= pagesPerUpdate/2 && !s.legacy {
			next = info.First
			break
		}
		entries := s.page(at)
		for i := range entries {
			if entries[i].expires() && x.unset(entries[i].Stamp) {
				entries[i].Stamp = x.now
			}
		}
		s.dirty[at] = true
		s.loaded[at] = slices.DeleteFunc(entries, func(e Entry) bool {
			lingers := e.State == diff.Deleted && x.now-e.Stamp < int64(tombstoneLife.Seconds())
			if !e.expires() || !x.due(e.Stamp) || lingers {
				return false
			}
			if e.State == diff.Left {
				deleted++
			}
			old[e.Serial] = e.Fragment.Bytes
			return true
		})
	}
	s.detach(old)
	s.write(u, false)
	return u, deleted, next
}

// markRemoved leaves a removed feed's entries to DropRemoved, as they may be too many for one transaction.
func markRemoved(t *db.Tx, before, after *feeds.Feed) error {
	if after != nil || before.Edition.Version == 0 {
		return nil
	}
	id := before.ID
	return errors.Join(t.Apply(legacyDeletions(id)...), heads.Delete(t, headKey(id)), releases.Delete(t, releasePrefix+id), removals.Put(t, removedPrefix+id, id))
}

// DropRemoved deletes the entries of the feeds that were removed.
func DropRemoved(ctx context.Context, d *db.DB) error {
	for id, err := range removals.Walk(ctx, d, removedPrefix) {
		for _, table := range []engine.Table{engine.Entries, engine.Originals, engine.Archive} {
			if err == nil {
				err = d.DeletePrefix(ctx, table, id+"/")
			}
		}
		if err == nil {
			err = d.Update(ctx, func(t *db.Tx) error { return removals.Delete(t, removedPrefix+id) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
