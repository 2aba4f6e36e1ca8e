package push

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// TopicDeliveries says that a delivery is due sooner than before.
const TopicDeliveries = db.Topic(engine.Subscribers)

// A Ticket is the right to finish one piece of claimed work. It lapses after
// Lease unless it is extended, and is void once the work is claimed again.
type Ticket struct {
	key   string
	claim uint64
}

func newTicket(key string) Ticket { return Ticket{key, rand.Uint64() | 1} }

// FeedID returns the feed that the work is for.
func (t Ticket) FeedID() string { return feedOfKey(t.key) }

func feedOfKey(key string) string {
	feedID, _, _ := strings.Cut(key, "/")
	return feedID
}

// A Delivery is a claim to send one subscriber its feed.
type Delivery struct {
	Ticket
	Callback, Topic, Secret string
	Address                 string        // what follows /f/ in the topic
	Delivered               feeds.Version // what the subscriber has
	Failures                int           // in a row
	// Orphaned says that Address was seen not to give the feed.
	Orphaned bool
}

// A DeliveryResult is what came of a Delivery. With neither Delivered, Problem
// nor Ended, nothing was sent.
type DeliveryResult struct {
	Ticket
	Delivered feeds.Version
	Problem   string
	Wait      time.Duration // before the next delivery, if one is owed
	Ended     bool          // the subscription is over
	MovedTo   string        // with Ended, the feed that its address gives now
}

func (r *subscriberRecord) owed() bool { return r.Orphaned || r.Wanted > r.Delivered }

func saveSubscriber(t *db.Tx, key string, r *subscriberRecord) error {
	due := r.Until
	switch {
	case r.Claim != 0:
		due = r.Next
	case r.owed():
		due = feeds.Earlier(r.Next, due)
		t.Signal(TopicDeliveries, "")
	}
	return subscribers.PutDue(t, key, *r, due)
}

// NextDeliveryDue returns when ClaimDeliveries will next have work, or zero for never.
func (s *State) NextDeliveryDue(ctx context.Context) (time.Time, error) {
	return subscribers.NextDue(ctx, s.db)
}

// ClaimDeliveries claims up to limit deliveries, and drops subscribers whose
// leases have ended. More may be due at once, even if it returns none.
func (s *State) ClaimDeliveries(ctx context.Context, limit int) ([]Delivery, error) {
	var deliveries []Delivery
	var expired []string
	err := s.db.Update(ctx, func(t *db.Tx) error {
		deliveries = nil
		expired = nil
		return subscribers.EachDue(t, min(limit, batchSize), func(key string, r *subscriberRecord) error {
			if !r.Until.After(t.Now) {
				if left := r.steadyLeft(t); left > 0 { // the clock may be fast
					return subscribers.PutDue(t, key, *r, t.Now.Add(left))
				}
				// Dropping it takes the feed's lock, which comes before this one.
				expired = append(expired, key)
				return subscribers.PutDue(t, key, *r, t.Now.Add(db.Lease))
			}
			ticket := newTicket(key)
			r.Claim = ticket.claim
			r.Next = t.Now.Add(db.Lease)
			deliveries = append(deliveries, Delivery{ticket, r.Callback, r.Topic, r.Secret, addressOf(r.Address, key), r.Delivered, r.Failures, r.Orphaned})
			return saveSubscriber(t, key, r)
		})
	})
	if err != nil {
		return nil, err
	}
	_, err = s.dropEach(ctx, expired, s.dropExpiredSubscriber)
	return deliveries, err
}

// ExtendDeliveries renews the claims of deliveries that are still under way.
func (s *State) ExtendDeliveries(ctx context.Context, slow []Delivery) error {
	return changeClaimed(ctx, s.db, slow, func(_ Delivery, r *subscriberRecord, now time.Time) { r.Next = now.Add(db.Lease) })
}

// FinishDeliveries stores results, many to a commit. It ignores void tickets.
func (s *State) FinishDeliveries(ctx context.Context, results []DeliveryResult) error {
	var kept []DeliveryResult
	for _, result := range results {
		if !result.Ended {
			kept = append(kept, result)
			continue
		}
		err := s.db.Update(ctx, func(t *db.Tx) error { return s.endSubscriber(t, &result) })
		if err != nil {
			return err
		}
	}
	return changeClaimed(ctx, s.db, kept, func(result DeliveryResult, r *subscriberRecord, now time.Time) {
		switch {
		case result.Delivered > 0:
			r.Delivered = result.Delivered
			r.LastDelivery = now
			r.Failures = 0
			r.Problem = ""
		case result.Problem != "":
			r.Failures++
			r.Problem = result.Problem
		}
		r.Claim = 0
		r.Next = time.Time{}
		if r.owed() {
			r.Next = now.Add(result.Wait)
		}
	})
}

func (t Ticket) ticket() Ticket { return t }

// changeClaimed changes the subscribers whose tickets still hold.
func changeClaimed[T interface{ ticket() Ticket }](ctx context.Context, d *db.DB, work []T, change func(T, *subscriberRecord, time.Time)) error {
	return db.InBatches(ctx, d, work, batchSize, func(t *db.Tx, item T) error {
		ticket := item.ticket()
		record, err := db.OrZero(subscribers.Lock(t, ticket.key))
		if err != nil || record.Claim != ticket.claim {
			return err
		}
		change(item, &record, t.Now)
		return saveSubscriber(t, ticket.key, &record)
	})
}
