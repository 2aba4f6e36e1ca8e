package history

import (
	"bytes"
	"cmp"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// An Update is what a document changes, worked out against one revision of a feed.
type Update struct {
	diff.Result
	revision int64
	edition  *feeds.Edition // nil if nothing is to be stored
	writes   []db.Write
	failure  error
}

func (u *Update) add(w db.Write, err error) {
	u.writes, u.failure = append(u.writes, w), cmp.Or(u.failure, err)
}

// NewUpdate prepares the writes of a new ledger and, if the result has them, a new body and archive batch.
func NewUpdate(old *diff.Stored, next *diff.Result, now time.Time) *Update {
	id, edition := old.Feed.ID, old.Feed.Edition
	u := &Update{Result: *next, revision: edition.Revision, edition: &edition}
	edition.Revision++
	if next.LedgerChanged {
		u.add(ledgers.Prepare(id, next.Ledger, time.Time{}))
	}
	if next.Change.Changed {
		advance(&edition, next, now)
		u.add(bodies.Prepare(id, next.Body, time.Time{}))
	}
	if len(next.Departed)+len(next.Withdrawn) > 0 {
		u.add(archive.Prepare(archiveKey(id, next.Version), newBatch(next, &edition.Archive), now))
	}
	return u
}

func advance(e *feeds.Edition, next *diff.Result, now time.Time) {
	e.Version, e.Format, e.Size, e.Entries = next.Version, next.Body.Format, len(next.Body.Bytes), next.Body.Len()
	if e.First == 0 {
		e.First = next.Version
	}
	if len(next.Posts) > 0 {
		e.LastNew = feeds.Later(e.LastNew, feeds.PostTime(next.Posts[len(next.Posts)-1]))
	}
	if next.Change.TurnedOver {
		e.TurnedOver = now
	}
}

// compare prepares the update that an incoming document makes.
func (in *incoming) compare(old *diff.Stored, now time.Time) *Update {
	compare := diff.Polled
	if in.pushed {
		compare = diff.Pushed
	}
	next := compare(old, in.doc, now)
	believed := !in.pushed && !next.Change.Doubted
	if !believed && !next.LedgerChanged {
		return &Update{Result: *next}
	}
	u := NewUpdate(old, next, now)
	partial := in.doc.Truncated && old.Feed.HasCopy()
	if believed {
		u.Change.MovedTo = in.doc.MovedTo
		in.describe(u.edition, partial)
	}
	switch original := &u.edition.Original; {
	case believed && (!partial || next.Change.Changed):
		u.keepOriginal(old, in)
	case next.Change.Changed && !original.Apart:
		original.Apart = true
		u.add(originals.Prepare(old.Feed.ID, old.Body.Bytes, time.Time{}))
	}
	if next.Undecided || next.Change.Doubted || in.doc.MovedTo != "" {
		u.edition.Original.Sum = document.Sum{} // so that the last poll's bytes are compared again
	}
	return u
}

func (u *Update) keepOriginal(old *diff.Stored, in *incoming) {
	body := old.Body
	if u.Change.Changed {
		body = u.Body
	}
	u.edition.Original = feeds.OriginalInfo{Sum: in.sum, ContentType: in.Source.ContentType, Apart: !bytes.Equal(in.raw, body.Bytes)}
	if u.edition.Original.Apart {
		u.add(originals.Prepare(old.Feed.ID, in.raw, time.Time{}))
	} else if old.Feed.Edition.Original.Apart {
		u.add(db.Deletion(originals.Name(), old.Feed.ID), nil)
	}
}

// describe takes over what a polled document says about its feed.
func (in *incoming) describe(e *feeds.Edition, partial bool) {
	if e.Truncated, e.CutSum = in.doc.Truncated, (document.Sum{}); e.Truncated {
		e.CutSum = in.sum
	}
	if partial {
		return
	}
	e.Title, e.SiteURL, e.Hints, e.CharsetProblem = in.doc.Title, in.doc.SiteURL, in.doc.Hints, in.doc.CharsetProblem
	e.Hubs, e.Self = in.doc.Hubs, cmp.Or(in.Self, in.doc.Self)
	if len(in.Hubs) > 0 {
		e.Hubs = in.Hubs
	}
}

// Commit stores the update, with its events, for a feed that is being changed.
func (u *Update) Commit(t *db.Tx, feed *feeds.Feed, journal *feeds.Journal) error {
	if u.edition == nil || u.failure != nil {
		return u.failure
	}
	if feed.Edition.Revision != u.revision {
		return errOvertaken
	}
	if err := t.Apply(u.writes...); err != nil {
		return err
	}
	feed.Edition = *u.edition
	feeds.AddPosts(journal, u.Posts, u.Change.First)
	if !u.Change.Changed {
		return nil
	}
	return changelog.Append(t, feed, u.events()...)
}

func (u *Update) events() (events []changelog.Event) {
	if u.Change.First {
		return nil
	}
	add := func(kind changelog.EventType, keys []document.Sum) {
		for _, key := range keys {
			events = append(events, changelog.Event{Type: kind, Entry: key})
		}
	}
	add(changelog.EntryRetracted, u.Retracted)
	add(changelog.EntryUpdated, u.Updated)
	add(changelog.EntryNew, u.New)
	return events
}
