package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/internal/engine"
)

// staleWork is how long WebSub's work may be overdue before it is clear that
// nothing does it, or that nobody waits for it any more.
const staleWork = time.Hour

// sweepWebSub drops what has run out. While WebSub is on, its own loops get to
// most of that first; while it is off, nothing else does.
func (s *Store) sweepWebSub(ctx context.Context, sweep *Sweep) error {
	now := s.Now()
	return errors.Join(
		s.sweepTable(ctx, subscribers.name(), now, &sweep.Subscriptions, (*txn).dropExpiredSubscriber),
		s.sweepTable(ctx, subscriptions.name(), now, &sweep.Subscriptions, (*txn).dropLapsedSubscription),
		s.drain(ctx, verifications.name(), now.Add(-staleWork), &sweep.Subscriptions, func(t *txn, record engine.Record) (int, error) {
			return 1, t.dropVerification(record.Key)
		}),
		s.sweepTable(ctx, changes.name(), now.Add(-staleWork), &sweep.Other, (*txn).dropChangeOfRemoved),
		s.expire(ctx, hubLines.name(), &sweep.Other),
	)
}

// sweepTable calls drop for each key that is due at a time or never. Unlike
// drain it holds no lock meanwhile, so drop may lock a feed, and may decline.
func (s *Store) sweepTable(ctx context.Context, table engine.Table, at time.Time, total *int, drop func(*txn, string) (int, error)) error {
	span := engine.Range{Limit: 1024}
	for seen := span.Limit; seen == span.Limit; {
		seen = 0
		keys, err := view(ctx, s, func(r engine.Reader) (keys []string, _ error) {
			for record, err := range r.Scan(table, span) {
				if err != nil {
					return nil, err
				}
				if seen, span.From = seen+1, record.Key+"\x00"; !record.Due.After(at) {
					keys = append(keys, record.Key)
				}
			}
			return keys, nil
		})
		if err != nil {
			return err
		}
		dropped, err := s.dropEach(ctx, keys, drop)
		if *total += dropped; err != nil {
			return err
		}
	}
	return nil
}

// dropEach gives each key a transaction of its own, and sums what drop returns.
func (s *Store) dropEach(ctx context.Context, keys []string, drop func(*txn, string) (int, error)) (total int, _ error) {
	for _, key := range keys {
		var dropped int
		err := s.update(ctx, func(t *txn) (err error) {
			dropped, err = drop(t, key)
			return err
		})
		if err != nil {
			return total, err
		}
		total += dropped
	}
	return total, nil
}

var errKeep = errors.New("the record is still of use")

func (t *txn) dropLapsedSubscription(feedID string) (int, error) {
	err := t.changeSubscription(feedID, func(e SubscriptionEdit) error {
		running := slices.ContainsFunc(e.Callbacks, func(c Callback) bool { return c.Until.After(e.Now) })
		if running || (e.Feed != nil && e.due().IsZero()) {
			return errKeep
		}
		*e.SubscriptionRecord = SubscriptionRecord{FeedID: feedID}
		if e.Feed == nil {
			return nil
		}
		// So that it subscribes again, as soon as WebSub is on.
		t.announce(TopicChanges, feedID)
		return changes.putDue(t, feedID, feedChange{feedID}, t.now)
	})
	if errors.Is(err, errKeep) {
		return 0, nil
	}
	return 1, err
}

func (t *txn) dropChangeOfRemoved(key string) (int, error) {
	if feed, err := ifUsable(feeds.get(t, feedOfKey(key))); err != nil || feed != nil {
		return 0, err
	}
	return 1, changes.delete(t, key)
}
