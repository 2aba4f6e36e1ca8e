package store

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"feedweir/store/internal/engine"
)

// TopicDeliveries says that a delivery is due sooner than before.
const TopicDeliveries = Topic(engine.Subscribers)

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
	Delivered               Version // what the subscriber has
	Failures                int     // in a row
	// Orphaned says that the feed was removed, so that only a denial is left to send.
	Orphaned bool
}

// A DeliveryResult is what came of a Delivery. With neither Delivered, Problem
// nor Ended, nothing was sent.
type DeliveryResult struct {
	Ticket
	Delivered Version
	Problem   string
	Wait      time.Duration // before the next delivery, if one is owed
	Ended     bool          // the subscription is over
}

func (r *subscriberRecord) owed() bool { return r.Orphaned || r.Wanted > r.Delivered }

func (t *txn) saveSubscriber(key string, r *subscriberRecord) error {
	due := r.Until
	switch {
	case r.Claim != 0:
		due = r.Next
	case r.owed():
		due = earlier(r.Next, due)
		t.announce(TopicDeliveries, "")
	}
	return subscribers.putDue(t, key, *r, due)
}

// NextDeliveryDue returns when ClaimDeliveries will next have work, or zero for never.
func (s *Store) NextDeliveryDue(ctx context.Context) (time.Time, error) {
	return subscribers.nextDue(ctx, s)
}

// ClaimDeliveries claims up to limit deliveries, and drops subscribers whose
// leases have ended. More may be due at once, even if it returns none.
func (s *Store) ClaimDeliveries(ctx context.Context, limit int) ([]Delivery, error) {
	var deliveries []Delivery
	var expired []string
	err := s.update(ctx, func(t *txn) error {
		deliveries, expired = nil, nil
		return subscribers.eachDue(t, min(limit, webSubBatch), func(key string, r *subscriberRecord) error {
			if !r.Until.After(t.now) {
				// Dropping it takes the feed's lock, which comes before this one.
				expired = append(expired, key)
				return subscribers.putDue(t, key, *r, t.now.Add(Lease))
			}
			ticket := newTicket(key)
			r.Claim, r.Next = ticket.claim, t.now.Add(Lease)
			deliveries = append(deliveries, Delivery{ticket, r.Callback, r.Topic, r.Secret, r.Delivered, r.Failures, r.Orphaned})
			return t.saveSubscriber(key, r)
		})
	})
	if err != nil {
		return nil, err
	}
	_, err = s.dropEach(ctx, expired, (*txn).dropExpiredSubscriber)
	return deliveries, err
}

// ExtendDeliveries renews the claims of deliveries that are still under way.
func (s *Store) ExtendDeliveries(ctx context.Context, tickets []Ticket) error {
	return changeClaimed(ctx, s, tickets, func(_ Ticket, r *subscriberRecord, now time.Time) { r.Next = now.Add(Lease) })
}

// FinishDeliveries stores results, many to a commit. It ignores void tickets.
func (s *Store) FinishDeliveries(ctx context.Context, results []DeliveryResult) error {
	var kept []DeliveryResult
	for _, result := range results {
		if !result.Ended {
			kept = append(kept, result)
			continue
		}
		ended := func(r *subscriberRecord) bool { return r.Claim == result.claim }
		err := s.update(ctx, func(t *txn) error {
			_, err := t.dropSubscriberIf(result.key, ended)
			return err
		})
		if err != nil {
			return err
		}
	}
	return changeClaimed(ctx, s, kept, func(result DeliveryResult, r *subscriberRecord, now time.Time) {
		switch {
		case result.Delivered > 0:
			r.Delivered, r.LastDelivery, r.Failures, r.Problem = result.Delivered, now, 0, ""
		case result.Problem != "":
			r.Failures, r.Problem = r.Failures+1, result.Problem
		}
		r.Claim, r.Next = 0, time.Time{}
		if r.owed() {
			r.Next = now.Add(result.Wait)
		}
	})
}

func (t Ticket) ticket() Ticket { return t }

// changeClaimed changes the subscribers whose tickets still hold. It locks them
// in the order of their keys, as fanOut does.
func changeClaimed[T interface{ ticket() Ticket }](ctx context.Context, s *Store, work []T, change func(T, *subscriberRecord, time.Time)) error {
	sorted := slices.SortedFunc(slices.Values(work), func(a, b T) int { return cmp.Compare(a.ticket().key, b.ticket().key) })
	for batch := range slices.Chunk(sorted, webSubBatch) {
		err := s.update(ctx, func(t *txn) error {
			for _, item := range batch {
				ticket := item.ticket()
				record, err := orBlank(subscribers.lock(t, ticket.key))
				if err == nil && record.Claim == ticket.claim {
					change(item, &record, t.now)
					err = t.saveSubscriber(ticket.key, &record)
				}
				if err != nil {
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
