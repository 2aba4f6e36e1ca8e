package store

import (
	"context"
	"iter"
	"net/url"
	"time"

	"feedweir/store/internal/engine"
)

// subscribers is keyed by a feed's id, a slash, and a digest of the callback.
const subscribers = table[subscriberRecord](engine.Subscribers)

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
	Secret   string    `cbor:"secret,omitempty"`
	Since    time.Time `cbor:"since"`
	Asked    time.Time `cbor:"asked"` // when the request that is in force came
	Until    time.Time `cbor:"until"`

	// A delivery is owed while Wanted is past Delivered, or once the feed is gone.
	Wanted    Version `cbor:"wanted,omitempty"`
	Delivered Version `cbor:"delivered,omitempty"`
	Orphaned  bool    `cbor:"orphaned,omitempty"`
	// Next is the earliest time for it. While there is a Claim, that lapses then.
	Next  time.Time `cbor:"next,omitzero"`
	Claim uint64    `cbor:"claim,omitempty"`

	LastDelivery time.Time `cbor:"last_delivery,omitzero"`
	Failures     int       `cbor:"failures,omitempty"`
	Problem      string    `cbor:"problem,omitempty"`
}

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
func (s *Store) Subscribers(ctx context.Context, feedID string) iter.Seq2[Subscriber, error] {
	return func(yield func(Subscriber, error) bool) {
		for record, err := range subscribers.walk(ctx, s, feedID+"/") {
			if (err != nil || record.Until.After(s.Now())) && !yield(record.summary(), err) {
				return
			}
		}
	}
}
