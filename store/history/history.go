// Package history keeps feeds' entries. Each is stored once, in a page of its
// feed. The window, the original, a catch-up, a page of the archive and an event
// are then a frame and references. Package diff has the rules for what a document changes.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// ErrNoCopy means that the feed exists, but has no document to serve yet.
var ErrNoCopy = errors.New("the feed has not been fetched yet")

// DefaultRetention is the default of --retention.
const DefaultRetention = 90 * 24 * time.Hour

// A History has the operations on feeds' entries.
type History struct {
	// Retention is that of the feeds which have none of their own. Set it before the store is used.
	Retention time.Duration
	// BrowseView is Browse for a view. Package views sets it.
	BrowseView func(context.Context, *Stored, Selection) (Found, error)

	db     *db.DB
	feeds  *catalog.Writer
	budget parseBudget
}

// New returns the history of a database, which from then on drops the entries of a feed that is removed.
func New(d *db.DB, writer *catalog.Writer) *History {
	writer.Observe(markRemoved)
	writer.Observe(noteFullText)
	writer.Observe(noteSettings)
	return &History{Retention: DefaultRetention, db: d, feeds: writer, budget: newParseBudget()}
}

// noteSettings gives a feed's history a new version when a setting changes what readers get of it.
func noteSettings(t *db.Tx, before, after *feeds.Feed) error {
	if before == nil || after == nil || !after.HasCopy() {
		return nil
	}
	if before.Settings.Mirrors() != after.Settings.Mirrors() || before.Settings.Charset != after.Settings.Charset {
		after.Edition.NoteHistoryChange(t.Now)
		after.Edition.Revision++
		t.Signal(catalog.Topic, after.ID)
	}
	return nil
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
		body, err := readBody(r, feed)
		return Reading{Feed: feed, Body: body, Through: feed.Edition.Version}, err
	})
}

// Headlines returns a feed's latest entries, newest first.
func (h *History) Headlines(ctx context.Context, id string) ([]feeds.Headline, error) {
	return db.View(ctx, h.db, func(r db.Reader) ([]feeds.Headline, error) { return Headlines(r, id) })
}

// Headlines is History.Headlines within a snapshot or a transaction.
func Headlines(r db.Reader, id string) ([]feeds.Headline, error) {
	stored, err := heads.Get(r, headKey(id))
	if !db.Missing(err) {
		return stored.Ledger.Headlines, err
	}
	legacy, err := db.OrZero(legacyLedgers.Get(r, id))
	return legacy.Headlines, err
}

// Entries finds entries of a feed or a view by their keys, for events. Each is as it last was, whatever its state.
func Entries(r db.Reader, feed feeds.Feed, keys []document.Sum) (map[document.Sum]document.Fragment, error) {
	stored, err := NewSnapshot(r).Open(feed)
	if errors.Is(err, db.ErrDamaged) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	found := make(map[document.Sum]document.Fragment, len(keys))
	for _, key := range keys {
		if e, known := stored.ByKey(key); known {
			found[key], _ = stored.fragmentOf(&e)
		}
	}
	return found, stored.err
}

// readStored is readCopy for more than the window's bytes.
func readStored[T any](ctx context.Context, h *History, id string, read func(*Stored) (T, error)) (T, error) {
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (none T, _ error) {
		stored, err := NewSnapshot(r).Open(feed)
		if err != nil {
			return none, err
		}
		result, err := read(stored)
		return result, cmp.Or(stored.err, err)
	})
}

// readCopy calls read for a feed that has a copy. If the copy proves damaged it
// is dropped and fetched again, which makes this ErrNoCopy.
func readCopy[T any](ctx context.Context, h *History, id string, read func(db.Reader, feeds.Feed) (T, error)) (T, error) {
	var feed feeds.Feed
	result, err := db.View(ctx, h.db, func(r db.Reader) (result T, err error) {
		feed, err = catalog.Get(r, id)
		if err != nil {
			return result, err
		}
		if !feed.HasCopy() {
			return result, ErrNoCopy
		}
		return read(r, feed)
	})
	if errors.Is(err, db.ErrDamaged) && feed.HasCopy() {
		err = cmp.Or(h.discardDamaged(ctx, &feed), ErrNoCopy)
	}
	if source, lost := errors.AsType[sourceLost](err); lost {
		_, _ = h.Read(ctx, source.id) // which has it fetched again, if it is damaged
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

// discardDamaged forgets a feed's document and asks for a fresh one. The
// version stays, so the next is still higher than any that a reader has.
func (h *History) discardDamaged(ctx context.Context, damaged *feeds.Feed) error {
	h.db.Log.Error("a stored document is damaged; fetching it again", "feed", feeds.LogID(damaged.ID), "host", damaged.Host())
	return h.db.Update(ctx, func(t *db.Tx) error {
		_, err := h.feeds.Change(t, damaged.ID, func(feed *feeds.Feed) error {
			if feed.Edition.Revision == damaged.Edition.Revision {
				feed.Edition.Revision++
				feed.Edition.Size = 0
				feed.Edition.Entries = 0
				feed.Poll.ETag = ""
				feed.Poll.LastModified = ""
				feed.Poll.Failure = nil
				feed.Poll.Requested = t.Now
			}
			return nil
		})
		return err
	})
}
