package push

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"net/url"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// subscribers is keyed by a feed's id, a slash, and a digest; see subscriberKey.
const subscribers = db.Table[subscriberRecord](engine.Subscribers)

// A Subscriber is a reader's subscription at our hub, as the operator may see it.
type Subscriber struct {
	// Callback is the scheme and host alone: the rest is the subscriber's secret.
	Callback     string
	Signed       bool // it gave a secret
	Since        time.Time
	Until        time.Time // the end of the lease
	LastDelivery time.Time // that succeeded
	Failures     int       // deliveries in a row
	Problem      string    // a sentence on why the last one failed
	NextAttempt  time.Time // zero unless a delivery waits to be tried again
}

type subscriberRecord struct {
	Callback string    `cbor:"callback"`
	Topic    string    `cbor:"topic"`
	Address  string    `cbor:"address,omitempty"` // see addressOf
	Secret   string    `cbor:"secret,omitempty"`
	Since    time.Time `cbor:"since"`
	Asked    time.Time `cbor:"asked"` // when the request that is in force came
	Until    time.Time `cbor:"until"`
	// SteadyUntil is Until on the clock that never leaps. Deliveries stop at Until, but the record stays until both have passed.
	SteadyUntil time.Time `cbor:"steady_until,omitzero"`

	// A delivery is owed while Wanted is past Delivered, or once its address no longer gives the feed.
	Wanted    feeds.Version `cbor:"wanted,omitempty"`
	Delivered feeds.Version `cbor:"delivered,omitempty"`
	Orphaned  bool          `cbor:"orphaned,omitempty"`
	// Next is the earliest time for it. While there is a Claim, that lapses then.
	Next  time.Time `cbor:"next,omitzero"`
	Claim uint64    `cbor:"claim,omitempty"`

	LastDelivery time.Time `cbor:"last_delivery,omitzero"`
	Failures     int       `cbor:"failures,omitempty"`
	Problem      string    `cbor:"problem,omitempty"`
}

// steadyLeft returns what is left of the lease by the time that has really passed.
func (r *subscriberRecord) steadyLeft(t *db.Tx) time.Duration { return r.SteadyUntil.Sub(t.Steady()) }

func (r *subscriberRecord) summary() Subscriber {
	s := Subscriber{
		Signed: r.Secret != "", Since: r.Since, Until: r.Until,
		LastDelivery: r.LastDelivery, Failures: r.Failures, Problem: r.Problem,
	}
	if u, err := url.Parse(r.Callback); err == nil {
		s.Callback = u.Scheme + "://" + u.Host
	}
	if r.Failures > 0 && r.Claim == 0 {
		s.NextAttempt = r.Next
	}
	return s
}

// Subscribers visits the readers that are subscribed to a feed at our hub.
func (s *State) Subscribers(ctx context.Context, feedID string) iter.Seq2[Subscriber, error] {
	return func(yield func(Subscriber, error) bool) {
		for record, err := range subscribers.Walk(ctx, s.db, feedID+"/") {
			if (err != nil || !record.Orphaned && record.Until.After(s.db.Now())) && !yield(record.summary(), err) {
				return
			}
		}
	}
}

// admitSubscriber begins or renews a subscription. It writes nothing if it refuses.
func (s *State) admitSubscriber(t *db.Tx, v *verificationRecord, limits HubLimits) error {
	feed, err := catalog.Lock(t, feedOfKey(v.Subscriber))
	if err != nil {
		return err
	}
	if given, err := gives(t, addressOf(v.Address, v.Subscriber), &feed); !given {
		return cmp.Or(err, db.ErrNotFound)
	}
	record, err := subscribers.Lock(t, v.Subscriber)
	isNew := errors.Is(err, db.ErrNotFound)
	record, err = db.OrZero(record, err)
	if err == nil && isNew {
		err = roomForSubscriber(t, &feed, limits)
		if err == nil {
			err = s.countSubscriber(t, &feed, 1)
		}
	}
	if err != nil || record.Asked.After(v.Asked) {
		return err
	}
	if record.Orphaned || !record.Until.After(t.Now) {
		record = subscriberRecord{Since: t.Now, Delivered: v.Version}
	}
	record.Callback = v.Intent.Callback
	record.Topic = v.Intent.Topic
	record.Address = v.Address
	record.Secret = v.Intent.Secret
	record.Asked = v.Asked
	record.Until = t.Now.Add(v.Intent.Lease)
	record.SteadyUntil = t.Steady().Add(v.Intent.Lease)
	// The fan-out of a change since the request may have passed already.
	record.want(&feed, t.Now)
	if record.Claim == 0 && record.owed() {
		record.Next = t.Now // it has just answered, so its back-off is over
	}
	return saveSubscriber(t, v.Subscriber, &record)
}

// dropSubscriberIf returns how many it dropped. Doomed sees a damaged record as blank.
func (s *State) dropSubscriberIf(t *db.Tx, key string, doomed func(*subscriberRecord) bool) (int, error) {
	feed, err := db.OrNil(catalog.Lock(t, feedOfKey(key)))
	if err != nil {
		return 0, err
	}
	record, err := subscribers.Lock(t, key)
	if errors.Is(err, db.ErrNotFound) {
		return 0, nil
	}
	record, err = db.OrZero(record, err)
	if err != nil || !doomed(&record) {
		return 0, err
	}
	return 1, errors.Join(s.countSubscriber(t, feed, -1), subscribers.Delete(t, key))
}

func (s *State) dropExpiredSubscriber(t *db.Tx, key string) (int, error) {
	return s.dropSubscriberIf(t, key, func(r *subscriberRecord) bool { return !r.Until.After(t.Now) && r.steadyLeft(t) <= 0 })
}

// countSubscriber notes that one came or went. Either is a read, so that
// --idle-after counts from when the last one left.
func (s *State) countSubscriber(t *db.Tx, feed *feeds.Feed, delta int) error {
	if feed != nil {
		after := *feed
		after.Push.Subscribers = max(0, feed.Push.Subscribers+delta)
		after.Poll.Idle = false
		after.Audience.Add(feeds.Sketch{}, t.Now)
		if err := s.feeds.Save(t, feed, &after); err != nil {
			return err
		}
	}
	_, err := subscriberCount.Add(t, delta)
	return err
}
