package push

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// trustedLease is how long a lease at a hub is still relied on, once its end is in doubt.
const trustedLease = 24 * time.Hour

// BringBack follows a step back of the clock. No record says which of its times
// the fast clock set, so all that waits is made due. That costs one early request each.
func (s *State) BringBack(ctx context.Context) error {
	return errors.Join(
		outbox.BringBack(ctx, s.db, 0, nil),
		verifications.BringBack(ctx, s.db, 0, bringBackVerification),
		hubLines.BringBack(ctx, s.db, 0, func(t *db.Tx, key string, _ *hubLine) error { return hubLines.Delete(t, key) }),
		s.bringBackWebhooks(ctx),
		s.bringBackSubscribers(ctx),
		s.bringBackSubscriptions(ctx),
	)
}

func bringBackVerification(t *db.Tx, key string, r *verificationRecord) error {
	r.Asked = feeds.Earlier(r.Asked, t.Now)
	return verifications.PutDue(t, key, *r, t.Now)
}

func (s *State) bringBackWebhooks(ctx context.Context) error {
	for seen, err := range s.Webhooks(ctx) {
		if err == nil {
			_, err = s.changeWebhookIn(ctx, seen.ID, func(t *db.Tx, w *Webhook) error {
				w.NotBefore = time.Time{}
				w.Next = t.Now
				if w.Claim != 0 {
					w.Next = t.Now.Add(db.Lease)
				}
				return nil
			})
		}
		if err != nil && !db.Missing(err) {
			return err
		}
	}
	return nil
}

func (s *State) bringBackSubscribers(ctx context.Context) error {
	var keys []string
	for record, err := range s.db.Walk(ctx, subscribers.Name(), "") {
		if err != nil {
			return err
		}
		keys = append(keys, record.Key)
	}
	return db.InBatches(ctx, s.db, keys, batchSize, func(t *db.Tx, key string) error {
		r, err := db.OrNil(subscribers.Lock(t, key))
		if r == nil {
			return err
		}
		r.Asked = feeds.Earlier(r.Asked, t.Now)
		if !r.SteadyUntil.IsZero() { // formats 1 and 2 lack it
			r.Until = feeds.Earlier(r.Until, feeds.Later(t.Now.Add(r.steadyLeft(t)), r.SteadyUntil))
		}
		if r.Claim != 0 {
			r.Next = t.Now.Add(db.Lease)
		} else if r.owed() {
			r.Next = t.Now
		}
		return saveSubscriber(t, key, r)
	})
}

// bringBackSubscriptions renews every lease, as the hub's may end before ours seems to.
func (s *State) bringBackSubscriptions(ctx context.Context) error {
	for feedID, err := range s.SubscribedFeeds(ctx) {
		if err == nil {
			err = s.ChangeSubscription(ctx, feedID, func(e SubscriptionEdit) error {
				e.Attempt.bringBack(e.Now)
				e.Accepted = false
				e.Rechecking = false
				e.Rechecks = 0
				e.LastCall = db.BringBack(e.LastCall, e.Now, 0)
				for i := range e.Callbacks {
					c := &e.Callbacks[i]
					c.Until = feeds.Earlier(c.Until, e.Now.Add(trustedLease))
					c.Farewell.bringBack(e.Now)
				}
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Attempt) bringBack(now time.Time) {
	a.At = db.BringBack(a.At, now, 0)
	a.Booked = false
}
