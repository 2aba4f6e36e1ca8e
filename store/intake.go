package store

import (
	"bytes"
	"errors"
	"time"

	"feedweir/store/document"
	"feedweir/store/internal/engine"
)

// An intake is an arrival worked out against one revision of a feed.
type intake struct {
	change   Change
	revision int64
	edition  *Edition // nil if nothing is to be stored
	writes   []write
}

func newIntake(held *holding, c *candidate, sum document.Sum, now time.Time) (*intake, error) {
	id, edition := held.feed.ID, held.feed.Edition
	next := reconcile(held, c.doc, c.via, now)
	in := &intake{change: next.change, revision: edition.Revision}
	partial := c.via == byPush || (c.doc.Truncated && held.feed.HasCopy())
	if next.change.Doubted || (c.via == byPush && !next.ledgerChanged) {
		return in, nil
	}

	var errs []error
	add := func(w write, err error) { in.writes, errs = append(in.writes, w), append(errs, err) }
	body := held.body
	if next.ledgerChanged {
		add(ledgers.prepare(id, next.ledger, time.Time{}))
	}
	if next.change.Changed {
		body = next.body
		edition.advance(next, now)
		add(bodies.prepare(id, body, time.Time{}))
	}
	if len(next.departed) > 0 {
		add(archive.prepare(archiveKey(id, edition.Version), edition.Archive.add(edition.Version, next.departed), now))
	}
	if c.via == byPoll {
		edition.describe(c, sum, partial)
	}
	switch {
	case c.via == byPoll && (!partial || next.change.Changed):
		edition.Original = OriginalInfo{Sum: sum, ContentType: c.Source.ContentType, Apart: !bytes.Equal(c.raw, body.Bytes)}
		if edition.Original.Apart {
			add(originals.prepare(id, c.raw, time.Time{}))
		} else if held.feed.Edition.Original.Apart {
			add(write{originals.name(), engine.Record{Key: id}}, nil)
		}
	case next.change.Changed && !edition.Original.Apart:
		edition.Original.Apart = true
		add(originals.prepare(id, held.body.Bytes, time.Time{}))
	}
	edition.Revision++
	in.edition = &edition
	return in, errors.Join(errs...)
}

func (e *Edition) advance(next *reconciled, now time.Time) {
	e.Version, e.Format, e.Size, e.Entries = next.version, next.body.Format, len(next.body.Bytes), next.body.Len()
	if e.First == 0 {
		e.First = next.version
	}
	if posts := next.change.posts; len(posts) > 0 {
		e.LastNew = later(e.LastNew, posts[len(posts)-1].time())
	}
	if next.change.TurnedOver {
		e.TurnedOver = now
	}
}

// describe takes over what a polled document says about its feed.
func (e *Edition) describe(c *candidate, sum document.Sum, partial bool) {
	if e.Truncated, e.CutSum = c.doc.Truncated, (document.Sum{}); e.Truncated {
		e.CutSum = sum
	}
	if partial {
		return
	}
	e.Title, e.SiteURL, e.Hints = c.doc.Title, c.doc.SiteURL, c.doc.Hints
	e.Hubs, e.Self = c.doc.Hubs, c.doc.Self
	if len(c.Hubs) > 0 {
		e.Hubs = c.Hubs
	}
	if c.Self != "" {
		e.Self = c.Self
	}
}

func (in *intake) commit(t *txn, feed *Feed, journal *Journal) error {
	if in.edition == nil {
		return nil
	}
	if feed.Edition.Revision != in.revision {
		return errOvertaken
	}
	for _, w := range in.writes {
		if err := t.apply(w); err != nil {
			return err
		}
	}
	feed.Edition = *in.edition
	journal.addPosts(in.change.posts, in.change.First)
	return nil
}
