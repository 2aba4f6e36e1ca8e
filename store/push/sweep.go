package push

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// staleWork is how long WebSub's work may be overdue before it is clear that
// nothing does it, or that nobody waits for it any more.
const staleWork = time.Hour

// Sweep drops what has run out, and counts the subscriptions and the other
// records. While WebSub is on, its own loops get to most of that first; while
// it is off, nothing else does.
func Sweep(ctx context.Context, s *State) (lapsed, other int, _ error) {
	var errs []error
	count := func(n int, err error) int {
		errs = append(errs, err)
		return n
	}
	now := s.db.Now()
	lapsed = count(s.sweepTable(ctx, subscribers.Name(), now, s.dropExpiredSubscriber)) +
		count(s.sweepTable(ctx, subscriptions.Name(), now, s.dropLapsedSubscription)) +
		count(s.db.Drain(ctx, verifications.Name(), staleWork, func(t *db.Tx, record engine.Record) (int, error) {
			return 1, dropVerification(t, record.Key)
		}))
	other = count(s.sweepTable(ctx, outbox.Name(), now.Add(-staleWork), dropChangeOfRemoved)) +
		count(s.db.Expire(ctx, hubLines.Name())) +
		count(s.sweepTable(ctx, refused.Name(), now, dropRefusedOfRemoved))
	return lapsed, other, errors.Join(errs...)
}

// sweepTable calls drop for each key that is due at a time or never. Unlike
// Drain it holds no lock meanwhile, so drop may decline.
func (s *State) sweepTable(ctx context.Context, table engine.Table, at time.Time, drop func(*db.Tx, string) (int, error)) (int, error) {
	var keys []string
	for record, err := range s.db.Walk(ctx, table, "") {
		if err != nil {
			return 0, err
		}
		if !record.Due.After(at) {
			keys = append(keys, record.Key)
		}
	}
	return s.dropEach(ctx, keys, drop)
}

// dropEach gives each key a transaction of its own, and sums what drop returns.
func (s *State) dropEach(ctx context.Context, keys []string, drop func(*db.Tx, string) (int, error)) (total int, _ error) {
	for _, key := range keys {
		dropped, err := db.Commit(ctx, s.db, func(t *db.Tx) (int, error) { return drop(t, key) })
		if err != nil {
			return total, err
		}
		total += dropped
	}
	return total, nil
}

var errKeep = errors.New("the record is still of use")

func (s *State) dropLapsedSubscription(t *db.Tx, feedID string) (int, error) {
	err := s.changeSubscription(t, feedID, func(e SubscriptionEdit) error {
		running := slices.ContainsFunc(e.Callbacks, func(c Callback) bool { return c.Until.After(t.Steady()) })
		if running || (e.Feed != nil && e.due().IsZero()) {
			return errKeep
		}
		*e.SubscriptionRecord = SubscriptionRecord{FeedID: feedID}
		if e.Feed == nil {
			return nil
		}
		return putInOutbox(t, feedID) // so that it subscribes again, as soon as WebSub is on
	})
	if errors.Is(err, errKeep) {
		return 0, nil
	}
	return 1, err
}

func dropChangeOfRemoved(t *db.Tx, key string) (int, error) {
	if feed, err := db.OrNil(catalog.Get(t, feedOfKey(key))); err != nil || feed != nil {
		return 0, err
	}
	return 1, outbox.Delete(t, key)
}
