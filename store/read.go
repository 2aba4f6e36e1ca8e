package store

import (
	"context"
	"errors"
	"fmt"

	"feedweir/store/document"
	"feedweir/store/internal/engine"
)

const (
	bodies    = table[document.Body](engine.Bodies)
	originals = table[[]byte](engine.Originals)
)

// ErrNoCopy means that the feed exists, but has no document to serve yet.
var ErrNoCopy = errors.New("the feed has not been fetched yet")

// A Reading is a document to serve, with the feed as it was at that moment.
type Reading struct {
	Feed Feed
	Body document.Body
	// Recovered counts the entries in Body that came from the archive.
	Recovered int
	// Older is the archive page that goes on where Body ends; zero if none is needed.
	Older Version
}

// Read returns a feed's current document.
func (s *Store) Read(ctx context.Context, id string) (Reading, error) {
	return readDocument(ctx, s, id, func(r engine.Reader, feed Feed) (Reading, error) {
		body, err := required(bodies.get(r, id))
		return Reading{Feed: feed, Body: body}, err
	})
}

// An Original is a polled document as it came.
type Original struct {
	Feed  Feed
	Bytes []byte
}

// Original returns the last document that a poll brought.
func (s *Store) Original(ctx context.Context, id string) (Original, error) {
	original, err := readDocument(ctx, s, id, func(r engine.Reader, feed Feed) (Original, error) {
		if !feed.Edition.Original.Apart {
			body, err := required(bodies.get(r, id))
			return Original{feed, body.Bytes}, err
		}
		raw, err := originals.get(r, id)
		if errors.Is(err, ErrDamaged) {
			err = ErrNotFound // no reason to drop a good body
		}
		return Original{feed, raw}, err
	})
	return original, err
}

// readDocument calls read for a feed that has a copy. If the copy proves
// damaged it is dropped and fetched again, which makes this ErrNoCopy.
func readDocument[T any](ctx context.Context, s *Store, id string, read func(engine.Reader, Feed) (T, error)) (T, error) {
	var feed Feed
	result, err := view(ctx, s, func(r engine.Reader) (result T, err error) {
		if feed, err = feeds.get(r, id); err != nil {
			return result, err
		}
		if !feed.HasCopy() {
			return result, ErrNoCopy
		}
		return read(r, feed)
	})
	if errors.Is(err, ErrDamaged) && feed.HasCopy() {
		if err = s.discardDamaged(ctx, &feed); err == nil {
			err = ErrNoCopy
		}
	}
	return result, err
}

// required makes the absence of a record that must exist a sign of damage.
func required[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		return value, fmt.Errorf("%w: it is missing", ErrDamaged)
	}
	return value, err
}

// A holding is all that the store holds of a feed's current document.
type holding struct {
	feed   Feed
	body   document.Body
	ledger ledger
}

func readHolding(r engine.Reader, id string) (holding, error) {
	feed, err := feeds.get(r, id)
	if err != nil || !feed.HasCopy() {
		return holding{feed: feed}, err
	}
	return holdingOf(r, feed)
}

func holdingOf(r engine.Reader, feed Feed) (held holding, err error) {
	held.feed = feed
	if held.body, err = required(bodies.get(r, feed.ID)); err != nil {
		return held, err
	}
	if held.ledger, err = required(ledgers.get(r, feed.ID)); err == nil && len(held.ledger.Slots) != held.body.Len() {
		err = fmt.Errorf("%w: the ledger does not match the body", ErrDamaged)
	}
	return held, err
}

// discardDamaged forgets a feed's document and asks for a fresh one. The
// version stays, so the next is still higher than any that a reader has.
func (s *Store) discardDamaged(ctx context.Context, damaged *Feed) error {
	s.options.Log.Error("a stored document is damaged; fetching it again", "feed", LogID(damaged.ID), "host", damaged.Host())
	return s.update(ctx, func(t *txn) error {
		_, err := t.changeFeed(damaged.ID, func(feed *Feed) error {
			if feed.Edition.Revision == damaged.Edition.Revision {
				feed.Edition.Revision++
				feed.Edition.Size, feed.Edition.Entries = 0, 0
				feed.Poll.ETag, feed.Poll.LastModified = "", ""
				feed.Poll.Failure, feed.Poll.Requested = nil, t.now
			}
			return nil
		})
		return err
	})
}
