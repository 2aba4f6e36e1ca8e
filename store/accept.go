package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"feedweir/store/document"
	"feedweir/store/internal/engine"
)

// Content is a document's bytes. They are loaded only once there is memory to spare.
type Content interface {
	Size() int64
	Bytes() ([]byte, error)
}

// Bytes is Content that is in memory already.
type Bytes []byte

// Size returns the length.
func (b Bytes) Size() int64 { return int64(len(b)) }

// Bytes returns b.
func (b Bytes) Bytes() ([]byte, error) { return b, nil }

// An Arrival is a document at the door.
type Arrival struct {
	Content Content
	Source  document.Source
	// Hubs and Self come from a poll's Link headers, which outrank the body's links.
	Hubs []string
	Self string
}

// A Change is what an arrival did.
type Change struct {
	// Rejected says why the bytes were no use. It wraps document.ErrNotFeed or document.ErrLimit.
	Rejected error
	// Doubted says that a polled document looked empty or outdated, and was set aside.
	Doubted bool
	// Truncated says that it was cut off, so that only its whole entries were merged.
	Truncated bool
	// NeedsFetch says that a push hinted at more than could be taken from it.
	NeedsFetch bool

	Changed                bool // readers get a new version
	First                  bool // the feed had no document before
	New, Edited, Retracted int
	TurnedOver             bool // none of the previous entries was left
	posts                  []Post
}

// A route is the way that a document came.
type route int

const (
	byPoll route = iota
	byPush
)

// AcceptPush merges a hub's push into a feed. If the push is no use or says
// too little, it asks for a poll instead, as Nudge does with nudgeGap.
func (s *Store) AcceptPush(ctx context.Context, id string, arrival Arrival, nudgeGap time.Duration) (Change, error) {
	var change Change
	err := s.accept(ctx, id, &arrival, byPush, func(t *txn, in *intake) error {
		change = in.change
		change.NeedsFetch = change.NeedsFetch || change.Rejected != nil
		_, err := t.changeFeed(id, func(feed *Feed) error {
			// A hub has none of our credentials, so it may have pushed only a teaser.
			if change.NeedsFetch || (change.Changed && feed.Settings.Request.Private()) {
				feed.nudge(t.now, nudgeGap)
			}
			feed.Push.Proven = feed.Push.Proven || change.Changed || !change.NeedsFetch
			return t.changeJournal(id, func(journal *Journal) error { return in.commit(t, feed, journal) })
		})
		return err
	})
	if err != nil {
		return Change{}, err
	}
	s.countChange(id, change, byPush)
	return change, nil
}

// errOvertaken means that another document was stored while this one was prepared.
var errOvertaken = errors.New("overtaken by another document")

// accept is the one door. The slow part, parsing and comparing, happens outside
// the transaction, and is repeated if another document got in first.
func (s *Store) accept(ctx context.Context, id string, arrival *Arrival, via route, commit func(*txn, *intake) error) error {
	if arrival == nil {
		return s.update(ctx, func(t *txn) error { return commit(t, &intake{}) })
	}
	release, err := s.budget.acquire(ctx, arrival.Content.Size())
	if err != nil {
		return err
	}
	defer release()
	raw, err := arrival.Content.Bytes()
	if err != nil {
		return fmt.Errorf("load the document: %w", err)
	}
	c := &candidate{Arrival: arrival, via: via, raw: raw}
	for {
		in, err := s.prepare(ctx, id, c)
		if err == nil {
			err = s.update(ctx, func(t *txn) error { return commit(t, in) })
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// A candidate is an arrival that is parsed at most once, and only if need be.
type candidate struct {
	*Arrival
	via      route
	raw      []byte
	doc      *document.Document
	rejected error
}

func (c *candidate) parse() {
	if c.doc == nil && c.rejected == nil {
		c.doc, c.rejected = document.Parse(c.raw, c.Source)
	}
}

// sum covers all that the result of a poll depends on.
func (c *candidate) sum() document.Sum {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q\n", c.Source.URL, c.Source.ContentType, c.Hubs, c.Self)
	digest.Write(c.raw)
	return document.Sum(digest.Sum(nil))
}

func (s *Store) prepare(ctx context.Context, id string, c *candidate) (*intake, error) {
	feed, err := s.Feed(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return &intake{}, nil // the commit finds the same
	} else if err != nil {
		return nil, err
	}
	var sum document.Sum
	if c.via == byPoll {
		if sum = c.sum(); feed.HasCopy() && sum == cmp.Or(feed.Edition.CutSum, feed.Edition.Original.Sum) {
			return &intake{}, nil
		}
	}
	if c.parse(); c.rejected != nil {
		return &intake{change: Change{Rejected: c.rejected}}, nil
	}
	held, err := view(ctx, s, func(r engine.Reader) (holding, error) { return readHolding(r, id) })
	switch {
	case errors.Is(err, ErrNotFound):
		return &intake{}, nil
	case errors.Is(err, ErrDamaged):
		if err := s.discardDamaged(ctx, &feed); err != nil {
			return nil, err
		}
		return nil, errOvertaken
	case err != nil:
		return nil, err
	}
	if c.doc.Truncated && !held.feed.HasCopy() && c.via == byPoll {
		salvaged := *c
		salvaged.doc = document.Salvage(c.doc, c.raw, c.Source)
		c = &salvaged
	}
	return newIntake(&held, c, sum, s.Now())
}
