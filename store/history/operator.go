package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/history/diff"
)

// ErrNoEntry means that a feed has no stored entry with an id, or none that the operation applies to.
var ErrNoEntry = fmt.Errorf("no such entry is kept: %w", db.ErrNotFound)

// Purge deletes the entries that are served under an id, and keeps them out if the publisher still lists them.
func (h *History) Purge(ctx context.Context, id, entryID string) error {
	purged := false
	for {
		err := h.changeEntry(ctx, id, entryID, everyPage, func(c *comparison, e *Entry) *Update { return c.purge(h, e) })
		if purged && errors.Is(err, ErrNoEntry) {
			return nil
		} else if err != nil {
			return err
		}
		purged = true
	}
}

// Restore serves again the entry with an id that is held or withdrawn.
func (h *History) Restore(ctx context.Context, id, entryID string) error {
	hides := func(p *PageInfo) bool { return p.Hidden > 0 }
	return h.changeEntry(ctx, id, entryID, hides, func(c *comparison, e *Entry) *Update {
		if !e.State.Restorable() {
			return nil
		}
		return c.stored.Prepare(c.draft(diff.Restore(&c.Stored, e.kept(), h.db.Now())), h.db.Steady())
	})
}

// changeEntry changes the newest entry with an id, of those for which change returns an update.
func (h *History) changeEntry(ctx context.Context, id, entryID string, in func(*PageInfo) bool, change func(*comparison, *Entry) *Update) error {
	_, err := h.change(ctx, id, func(s *Stored) (*Update, error) {
		if s.Feed.IsView() {
			return nil, ErrNoEntry
		} else if !s.Feed.HasCopy() {
			return nil, ErrNoCopy
		}
		c, err := s.newComparison(h.Retention)
		if err != nil {
			return nil, err
		}
		for e := range s.scanBack(s.head.Next, in) {
			// A merged feed may serve an entry under another id than the feed that it follows.
			if !e.HasBytes() || (e.Alias != document.KeyOf(entryID) && s.Bytes(&e).Item().ID != entryID) {
				continue
			}
			c.known[e.Key] = e
			if u := change(c, &e); u != nil {
				return u, u.failure
			}
		}
		return nil, cmp.Or(s.err, ErrNoEntry)
	})
	return err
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
