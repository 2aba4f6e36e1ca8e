package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// TopicPurges says that an entry was purged, so that no copy may stay in memory.
const TopicPurges = db.Topic(engine.Entries)

// ErrNoEntry means that a feed has no stored entry with an id, or none that the operation applies to.
var ErrNoEntry = fmt.Errorf("no such entry is kept: %w", db.ErrNotFound)

// Purge deletes the entries that are served under an id or have one of some keys, and keeps
// them out if the publisher still lists them. It returns their keys, the publisher's too.
func (h *History) Purge(ctx context.Context, id, entryID string, keys []document.Sum) (purged []document.Sum, _ error) {
	keys = append(slices.Clip(keys), document.KeyOf(entryID))
	for {
		var found Entry
		_, err := h.changeEntries(ctx, id, func(c *comparison) (*Update, error) {
			var exists bool
			found, exists = c.stored.findUnpurged(entryID, keys)
			if !exists {
				return nil, ErrNoEntry
			}
			c.known[found.Key] = &found
			return c.purge(h, &found), nil
		})
		if errors.Is(err, ErrNoEntry) {
			return purged, nil
		} else if err != nil {
			return nil, err
		}
		purged = append(purged, found.Key, cmp.Or(found.Alias, found.Key))
	}
}

func (s *Stored) findUnpurged(entryID string, keys []document.Sum) (_ Entry, found bool) {
	for e := range s.scanBack(s.head.Next, everyPage) {
		named := slices.Contains(keys, e.Key) || slices.Contains(keys, e.Alias)
		if e.State != diff.Purged && (named || s.hasID(&e, entryID)) {
			return e, true
		}
	}
	// One that has expired here may still be in a view.
	for _, key := range keys {
		if digest := diff.Digest(key); len(s.serialsOf(digest)) > 0 && len(s.Find(digest)) == 0 {
			var expired Entry
			expired.Key = key
			return expired, true
		}
	}
	return Entry{}, false
}

func (s *Stored) hasID(e *Entry, id string) bool { return e.HasBytes() && s.Bytes(e).Item().ID == id }

// Restore serves again the entry with an id that is held or withdrawn.
func (h *History) Restore(ctx context.Context, id, entryID string) error {
	_, err := h.changeEntries(ctx, id, func(c *comparison) (*Update, error) {
		s := c.stored
		for e := range s.scanBack(s.head.Next, func(p *PageInfo) bool { return p.Hidden > 0 }) {
			if e.State.Restorable() && s.hasID(&e, entryID) {
				c.known[e.Key] = &e
				return s.Prepare(c.draft(diff.Restore(&c.Stored, e.kept(), h.db.Now())), h.db.Steady()), nil
			}
		}
		return nil, ErrNoEntry
	})
	return err
}

// changeEntries is change for the operator, who changes a view's entries at their source.
func (h *History) changeEntries(ctx context.Context, id string, change func(*comparison) (*Update, error)) (*Update, error) {
	return h.change(ctx, id, func(s *Stored) (*Update, error) {
		if s.Feed.IsView() {
			return nil, ErrNoEntry
		} else if !s.Feed.HasCopy() {
			return nil, ErrNoCopy
		}
		c, err := s.newComparison(h.Retention)
		if err != nil {
			return nil, err
		}
		u, err := change(c)
		return u, cmp.Or(s.err, err)
	})
}

func (c *comparison) purge(h *History, e *Entry) *Update {
	s := c.stored
	in := incoming{Arrival: Arrival{Source: document.Source{URL: s.Feed.URL, Charset: s.Feed.Settings.Charset}}}
	in.Source.ContentType = s.Feed.Edition.Original.ContentType
	in.raw, _ = s.originalBytes() // without one there is nothing to purge from it
	result := diff.Purge(&c.Stored, e.Entry, h.db.Now())
	doc, err := document.Parse(in.raw, in.Source)
	if err != nil {
		return s.Prepare(c.draft(result), h.db.Steady())
	}
	in.doc = doc
	in.leaveOut(func(i int) bool { return doc.Entries[i].Key == e.Key || doc.Entries[i].Key == e.Alias })
	u := s.prepare(c.draft(result), h.db.Steady(), &in)
	u.edition.Original.ContentType = in.Source.ContentType
	u.edition.Original.Sum = in.digest() // which is also the original's ETag
	return u
}
