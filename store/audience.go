package store

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"
	"time"
)

// Readers is a set of readers too coarse to identify any: each sets the one
// bit that its hash picks. It counts well up to about a thousand.
type Readers [4]uint64

// Audience is who reads a feed.
type Audience struct {
	LastRead time.Time `cbor:"last_read"`
	// Today and Yesterday are the UTC day of LastRead and the one before.
	Today     Readers `cbor:"today,omitzero"`
	Yesterday Readers `cbor:"yesterday,omitzero"`
}

// Count estimates the distinct readers of the last two days of reading, by linear counting.
func (a Audience) Count() int {
	const size = float64(64 * len(Readers{}))
	unset := size
	for i := range a.Today {
		unset -= float64(bits.OnesCount64(a.Today[i] | a.Yesterday[i]))
	}
	return int(math.Round(size * math.Log(size/max(unset, 1))))
}

func (a *Audience) add(readers Readers, now time.Time) {
	const day = 24 * time.Hour
	switch passed := now.Truncate(day).Sub(a.LastRead.Truncate(day)); {
	case passed > day:
		a.Today, a.Yesterday = Readers{}, Readers{}
	case passed == day:
		a.Today, a.Yesterday = Readers{}, a.Today
	}
	for i := range readers {
		a.Today[i] |= readers[i]
	}
	a.LastRead = later(a.LastRead, now)
}

// A Visit says that a feed was read.
type Visit struct {
	FeedID  string
	Readers Readers
}

// NoteVisits records that feeds were read just now, and wakes those that were idle.
func (s *Store) NoteVisits(ctx context.Context, visits []Visit) error {
	for batch := range slices.Chunk(visits, feedsPerTxn) {
		ids := make([]string, len(batch))
		for i, visit := range batch {
			ids[i] = visit.FeedID
		}
		err := s.update(ctx, func(t *txn) error {
			if err := t.lockHostsOf(ids); err != nil {
				return err
			}
			for _, visit := range batch {
				_, err := t.changeFeed(visit.FeedID, func(feed *Feed) error {
					feed.Audience.add(visit.Readers, t.now)
					feed.Poll.Idle = false
					return nil
				})
				if err != nil && !errors.Is(err, ErrNotFound) {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
