// Package history keeps feeds' documents: the current body with its ledger, the
// original as it was polled, and the archive of entries that have left. It
// prepares what a new document writes, and builds catch-ups.
package history

import (
	"context"
	"errors"
	"fmt"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

const (
	bodies    = db.Table[document.Body](engine.Bodies)
	originals = db.Table[[]byte](engine.Originals)
	ledgers   = db.Table[diff.Ledger](engine.Ledgers)
)

// ErrNoCopy means that the feed exists, but has no document to serve yet.
var ErrNoCopy = errors.New("the feed has not been fetched yet")

// A History has the operations that read feeds' documents.
type History struct {
	db     *db.DB
	feeds  *catalog.Writer
	budget parseBudget
}

// New returns the history of a database, which from then on drops the documents of a feed that is removed.
func New(d *db.DB, writer *catalog.Writer) *History {
	writer.Observe(func(t *db.Tx, before, after *feeds.Feed) error {
		if after != nil {
			return nil
		}
		return errors.Join(bodies.Delete(t, before.ID), originals.Delete(t, before.ID), ledgers.Delete(t, before.ID))
	})
	return &History{d, writer, newParseBudget()}
}

// A Reading is a document to serve, with the feed as it was at that moment.
type Reading struct {
	Feed feeds.Feed
	Body document.Body
	// Through is the version that Body brings a reader to. It is the feed's own,
	// unless Body is one step of a catch-up that has more to come.
	Through feeds.Version
	// Recovered counts the entries in Body that came from the archive.
	Recovered int
	// Older is the archive page that goes on where Body ends; zero if none is needed.
	Older feeds.Version
}

// Read returns a feed's current document.
func (h *History) Read(ctx context.Context, id string) (Reading, error) {
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Reading, error) {
		body, err := required(bodies.Get(r, id))
		return Reading{Feed: feed, Body: body, Through: feed.Edition.Version}, err
	})
}

// An Original is a polled document as it came.
type Original struct {
	Feed  feeds.Feed
	Bytes []byte
}

// Original returns the last document that a poll brought.
func (h *History) Original(ctx context.Context, id string) (Original, error) {
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Original, error) {
		raw, err := readOriginal(r, &feed)
		return Original{feed, raw}, err
	})
}

func readOriginal(r db.Reader, feed *feeds.Feed) ([]byte, error) {
	if !feed.Edition.Original.Apart {
		body, err := required(bodies.Get(r, feed.ID))
		return body.Bytes, err
	}
	raw, err := originals.Get(r, feed.ID)
	if db.Missing(err) {
		err = db.ErrNotFound // no reason to drop a good body
	}
	return raw, err
}

// Headlines returns a feed's latest entries, newest first.
func (h *History) Headlines(ctx context.Context, id string) ([]feeds.Headline, error) {
	ledger, err := db.OrZero(ledgers.Load(ctx, h.db, id))
	return ledger.Headlines, err
}

// readCopy calls read for a feed that has a copy. If the copy proves damaged it
// is dropped and fetched again, which makes this ErrNoCopy.
func readCopy[T any](ctx context.Context, h *History, id string, read func(db.Reader, feeds.Feed) (T, error)) (T, error) {
	var feed feeds.Feed
	result, err := db.View(ctx, h.db, func(r db.Reader) (result T, err error) {
		if feed, err = catalog.Get(r, id); err != nil {
			return result, err
		}
		if !feed.HasCopy() {
			return result, ErrNoCopy
		}
		return read(r, feed)
	})
	if errors.Is(err, db.ErrDamaged) && feed.HasCopy() {
		if err = h.discardDamaged(ctx, &feed); err == nil {
			err = ErrNoCopy
		}
	}
	return result, err
}

// required makes the absence of a record that must exist a sign of damage.
func required[T any](value T, err error) (T, error) {
	if errors.Is(err, db.ErrNotFound) {
		return value, fmt.Errorf("%w: it is missing", db.ErrDamaged)
	}
	return value, err
}

// ReadStored reads the body and ledger of a feed, which are empty if it has no copy.
func ReadStored(r db.Reader, feed feeds.Feed) (stored diff.Stored, err error) {
	if stored.Feed = feed; !feed.HasCopy() {
		return stored, nil
	}
	if stored.Body, err = required(bodies.Get(r, feed.ID)); err != nil {
		return stored, err
	}
	if stored.Ledger, err = required(ledgers.Get(r, feed.ID)); err == nil && len(stored.Ledger.Entries) != stored.Body.Len() {
		err = fmt.Errorf("%w: the ledger does not match the body", db.ErrDamaged)
	}
	return stored, err
}

// discardDamaged forgets a feed's document and asks for a fresh one. The
// version stays, so the next is still higher than any that a reader has.
func (h *History) discardDamaged(ctx context.Context, damaged *feeds.Feed) error {
	h.db.Log.Error("a stored document is damaged; fetching it again", "feed", feeds.LogID(damaged.ID), "host", damaged.Host())
	return h.db.Update(ctx, func(t *db.Tx) error {
		_, err := h.feeds.Change(t, damaged.ID, func(feed *feeds.Feed) error {
			if feed.Edition.Revision == damaged.Edition.Revision {
				feed.Edition.Revision++
				feed.Edition.Size, feed.Edition.Entries = 0, 0
				feed.Poll.ETag, feed.Poll.LastModified = "", ""
				feed.Poll.Failure, feed.Poll.Requested = nil, t.Now
			}
			return nil
		})
		return err
	})
}
