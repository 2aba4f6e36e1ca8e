package push

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

const subscriptions = db.Table[SubscriptionRecord](engine.Subscriptions)

// A SubscriptionState sums up in one word how things stand with a feed's hub.
type SubscriptionState string

// The states of a subscription.
const (
	SubscriptionPending SubscriptionState = "pending" // asked for, or about to be
	SubscriptionActive  SubscriptionState = "active"
	SubscriptionFailing SubscriptionState = "failing" // the hub is down, or does not verify
	SubscriptionRefused SubscriptionState = "refused"
	SubscriptionSkipped SubscriptionState = "skipped" // the feed names a hub that we do not ask
	SubscriptionLeaving SubscriptionState = "leaving"
)

// A Subscription is ours, at a publisher's hub, as the operator may see it.
type Subscription struct {
	FeedID string
	State  SubscriptionState
	// Hub and Topic come without credentials or a query, which may hold a secret.
	Hub, Topic string
	Until      time.Time // the end of the lease; zero if there is none
	LastPush   time.Time
	// Problem is a sentence on why the last attempt failed, or why none is made.
	// It may quote the hub. An active subscription has one if its renewal fails.
	Problem     string
	Failures    int       // attempts in a row
	NextAttempt time.Time // to subscribe or renew; zero if none is planned
}

// A SubscriptionRecord is the whole state of a subscription, secrets included.
// Package websub has the rules that change it.
type SubscriptionRecord struct {
	FeedID    string     `cbor:"feed"`
	Offer     Offer      `cbor:"offer"`
	Callbacks []Callback `cbor:"callbacks,omitempty"` // oldest first

	// Hub is the one of Offer.Hubs that is asked next, when Attempt says.
	Hub     string  `cbor:"hub,omitempty"`
	Attempt Attempt `cbor:"attempt,omitzero"`
	// Accepted says that the hub took the last request, and has yet to verify it.
	Accepted bool   `cbor:"accepted,omitempty"`
	Refused  bool   `cbor:"refused,omitempty"`
	Problem  string `cbor:"problem,omitempty"`
	Failures int    `cbor:"failures,omitempty"`
	// BriefLeases counts the very short leases that were granted in a row.
	BriefLeases int `cbor:"brief,omitempty"`

	// Missed says that a poll has just found what no push brought.
	Missed bool `cbor:"missed,omitempty"`
	// Rechecking says that Attempt only asks again for the lease that we have.
	// Rechecks counts those since the last push, and Rechecked is the latest.
	Rechecking bool      `cbor:"rechecking,omitempty"`
	Rechecks   int       `cbor:"rechecks,omitempty"`
	Rechecked  time.Time `cbor:"rechecked,omitzero"`

	LastCall time.Time `cbor:"last_call,omitzero"` // when a hub last reached a callback
	LastPush time.Time `cbor:"last_push,omitzero"`
}

// An Offer is what a feed says about being pushed. The zero Offer is nothing.
type Offer struct {
	Topic string   `cbor:"topic,omitempty"`
	Hubs  []string `cbor:"hubs,omitempty"`
	// Obstacle stands in for the rest if the feed's hubs are not to be asked.
	Obstacle string `cbor:"obstacle,omitempty"`
}

// Equal reports whether two offers are the same.
func (o Offer) Equal(other Offer) bool {
	return o.Topic == other.Topic && o.Obstacle == other.Obstacle && slices.Equal(o.Hubs, other.Hubs)
}

// An Attempt plans a request to a hub.
type Attempt struct {
	At time.Time `cbor:"at,omitzero"` // zero for none
	// Booked says that At is a turn in the hub's line.
	Booked bool `cbor:"booked,omitempty"`
	// Sent counts the requests so far. Only the latest may store its answer.
	Sent int `cbor:"sent,omitempty"`
}

// A Phase is a step in a callback's life. The values are stored.
type Phase string

// The phases of a callback.
const (
	PhaseAsking     Phase = "asking"
	PhaseActive     Phase = "active"
	PhaseSuperseded Phase = "superseded" // by a renewal, but its lease still runs
	PhaseLeaving    Phase = "leaving"
)

// A Callback is one address that we gave to one hub, for one topic.
type Callback struct {
	Token  string    `cbor:"token"`
	URL    string    `cbor:"url"`
	Secret string    `cbor:"secret"`
	Hub    string    `cbor:"hub"`
	Topic  string    `cbor:"topic"`
	Phase  Phase     `cbor:"phase"`
	Until  time.Time `cbor:"until"` // when its lease ends, or it is given up
	// Farewell plans the request to unsubscribe.
	Farewell Attempt `cbor:"farewell,omitzero"`
}

// Leased reports whether the hub has verified the callback, and we want its pushes.
func (c *Callback) Leased() bool { return c.Phase == PhaseActive || c.Phase == PhaseSuperseded }

// Callback returns the callback with a token, or nil.
func (r *SubscriptionRecord) Callback(token string) *Callback {
	if i := slices.IndexFunc(r.Callbacks, func(c Callback) bool { return c.Token == token }); i >= 0 {
		return &r.Callbacks[i]
	}
	return nil
}

// Lease returns the newest callback whose lease runs at a time, or the zero Callback.
func (r *SubscriptionRecord) Lease(now time.Time) Callback {
	for _, c := range slices.Backward(r.Callbacks) {
		if c.Leased() && c.Until.After(now) {
			return c
		}
	}
	return Callback{}
}

func (r *SubscriptionRecord) summary(now time.Time) Subscription {
	lease := r.Lease(now)
	s := Subscription{
		FeedID: r.FeedID, Hub: withoutSecrets(r.Hub), Topic: withoutSecrets(r.Offer.Topic), Until: lease.Until,
		LastPush: r.LastPush, Problem: r.Problem, Failures: r.Failures, NextAttempt: r.Attempt.At,
	}
	switch {
	case lease.Leased():
		s.State = SubscriptionActive
		s.Hub = withoutSecrets(lease.Hub)
	case r.Offer.Obstacle != "":
		s.State = SubscriptionSkipped
		s.Problem = r.Offer.Obstacle
	case len(r.Offer.Hubs) == 0 && len(r.Callbacks) > 0:
		s.State = SubscriptionLeaving
	case r.Refused:
		s.State = SubscriptionRefused
	case r.Problem != "":
		s.State = SubscriptionFailing
	default:
		s.State = SubscriptionPending
	}
	return s
}

func withoutSecrets(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	shown := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
	if u.RawQuery != "" {
		shown += "?…"
	}
	return shown
}

// Subscription returns how things stand with a feed's hub. It fails with
// ErrNotFound if the feed names none, is not active, or WebSub is off.
func (s *State) Subscription(ctx context.Context, feedID string) (Subscription, error) {
	record, err := subscriptions.Load(ctx, s.db, feedID)
	if err != nil {
		return Subscription{}, err
	}
	return record.summary(s.db.Now()), nil
}

// TroubledSubscriptions visits those whose last attempt to subscribe or renew failed.
func (s *State) TroubledSubscriptions(ctx context.Context) iter.Seq2[Subscription, error] {
	return func(yield func(Subscription, error) bool) {
		for record, err := range subscriptions.Walk(ctx, s.db, "") {
			if (err != nil || record.Problem != "") && !yield(record.summary(s.db.Now()), err) {
				return
			}
		}
	}
}

const (
	moments = db.Table[time.Time](engine.Meta)

	lastHubCallback = "moment/hub-callback"
)

// LastHubCallback returns, to the minute, when any hub last reached one of our
// callbacks, or zero if none ever has.
func (s *State) LastHubCallback(ctx context.Context) (time.Time, error) {
	return db.OrZero(moments.Load(ctx, s.db, lastHubCallback))
}
