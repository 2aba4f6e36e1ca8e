package store

import (
	"context"
	"errors"
	"time"
)

// ErrSuperseded means that a poll's result came too late to be stored: its feed
// was claimed again or removed.
var ErrSuperseded = errors.New("the poll was superseded")

// A PollResult is what a claimed poll brought.
type PollResult struct {
	Arrival *Arrival  // nil for a failure or a 304
	Sent    time.Time // when the request left; zero if nobody was contacted
	Pause   *Pause
	HostGap time.Duration
	// Conclude records the outcome and plans the next poll, in the transaction
	// that stores the document. It may run more than once.
	Conclude func(*Feed, *Journal, Change)
}

// A Finish is the result of FinishPoll.
type Finish struct {
	Feed   Feed
	Change Change
	// OutageSince is set when this poll succeeded after several of its host's
	// feeds had begun to fail together at that time.
	OutageSince time.Time
}

// FinishPoll stores a poll's document, validators and next due time together,
// and frees its place at the host.
func (s *Store) FinishPoll(ctx context.Context, claim *Claim, result PollResult) (Finish, error) {
	var finish Finish
	var superseded bool
	err := s.accept(ctx, claim.Feed.ID, result.Arrival, byPoll, func(t *txn, in *intake) error {
		finish = Finish{Change: in.change}
		// The publisher was asked, so this holds even if the result is dropped.
		host, err := t.land(claim, result)
		if err != nil {
			return err
		}
		finish.Feed, err = t.changeFeed(claim.Feed.ID, func(feed *Feed) error {
			if feed.Poll.Claims != claim.Feed.Poll.Claims {
				return ErrSuperseded
			}
			return t.changeJournal(feed.ID, func(journal *Journal) error {
				if err := in.commit(t, feed, journal); err != nil {
					return err
				}
				if !claim.Feed.HasCopy() {
					feed.Poll.Requested = time.Time{} // whoever asked meanwhile wanted this very fetch
				}
				result.Conclude(feed, journal, in.change)
				return nil
			})
		})
		if superseded = errors.Is(err, ErrSuperseded) || errors.Is(err, ErrNotFound); superseded {
			return nil
		}
		finish.OutageSince = host.noteOutcome(&finish.Feed)
		return err
	})
	if err != nil {
		return Finish{}, err
	}
	if superseded {
		return Finish{}, ErrSuperseded
	}
	s.countChange(claim.Feed.ID, finish.Change, byPoll)
	return finish, nil
}

// land ends a flight, and takes in what its host said.
func (t *txn) land(claim *Claim, result PollResult) (*lockedHost, error) {
	host, err := t.host(claim.Feed.Host())
	if err != nil {
		return nil, err
	}
	if err := t.changeFlights(claim, claim.hosts(), endFlight); err != nil {
		return nil, err
	}
	if !result.Sent.IsZero() {
		host.NextSlot = later(host.NextSlot, result.Sent.Add(host.EffectiveGap(result.HostGap, t.now)))
	}
	if result.Pause != nil {
		err = t.pauseHost(*result.Pause, result.HostGap)
	}
	return host, err
}

// noteOutcome returns the start of the outage that a success ends, if any. Only
// a feed's first failure counts, or two dead feeds would be an outage for ever.
func (h *Host) noteOutcome(feed *Feed) (outageSince time.Time) {
	switch {
	case feed.Poll.Failure == nil:
		if h.Outage > 1 {
			outageSince = h.OutageSince
		}
		h.Outage, h.OutageSince = 0, time.Time{}
	case feed.Poll.Failures == 1 && feed.HasCopy():
		h.Outage++
		h.OutageSince = earlier(h.OutageSince, feed.Poll.FailingSince)
	}
	return outageSince
}
