package push

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// verifications is keyed by a subscriber's key and the mode.
const verifications = db.Table[verificationRecord](engine.Verifications)

// TopicVerifications says that a request to our hub waits to be verified.
const TopicVerifications = db.Topic(engine.Verifications)

// VerificationLease is how long a verification has before another node repeats it.
const VerificationLease = 15 * time.Second

// AddressEnded is the reason that a reader is denied, whatever ended its address.
const AddressEnded = "the feed was removed, or is no longer served at this address"

// ErrHubFull is wrapped by the refusal of a request that would pass HubLimits.
var ErrHubFull = errors.New("the hub is full")

// HubLimits cap what readers can make our hub hold.
type HubLimits struct {
	Subscribers, SubscribersPerFeed int
	Pending, PendingPerFeed         int
}

// What HubLimits cap.
const (
	subscriberCount db.Counter = "count/subscribers"
	pendingCount    db.Counter = "count/verifications"
)

// An Intent is what a reader asks of our hub.
type Intent struct {
	Unsubscribe bool `cbor:"unsubscribe,omitempty"`
	// Callback and Topic are as the reader spelled them.
	Callback    string        `cbor:"callback"`
	Topic       string        `cbor:"topic"`
	Secret      string        `cbor:"secret,omitempty"`
	VerifyToken string        `cbor:"verify_token,omitempty"`
	Lease       time.Duration `cbor:"lease,omitempty"`
}

type verificationRecord struct {
	Intent     Intent    `cbor:"intent"`
	Subscriber string    `cbor:"subscriber"`        // its key
	Address    string    `cbor:"address,omitempty"` // see addressOf
	Asked      time.Time `cbor:"asked"`
	// SteadyAsked is Asked on the clock that never leaps. The request is stale once it is old by both.
	SteadyAsked time.Time `cbor:"steady_asked,omitzero"`
	// Version is the feed's when the request came. The reader counts on us from
	// the moment that it confirms, which is before we can store that it did.
	Version feeds.Version `cbor:"version"`
	Claim   uint64        `cbor:"claim,omitempty"`
}

// A Verification is a claim to ask a reader whether it meant its Intent.
type Verification struct {
	Ticket
	Intent
	record verificationRecord
}

// RequestVerification stores an intent, which changes nothing until it is
// confirmed. Requests with one identity, the callback in a normal spelling, are
// about one subscription. It fails with ErrNotFound unless the address, which is
// what follows /f/ in the topic, gives a feed.
func (s *State) RequestVerification(ctx context.Context, address, identity string, intent Intent, limits HubLimits) error {
	return s.db.Update(ctx, func(t *db.Tx) error {
		pass, err := access.Resolve(t, address)
		if err != nil {
			return err
		}
		feed := pass.Feed
		subscriber := subscriberKey(&pass, identity)
		key := subscriber + "/subscribe"
		if intent.Unsubscribe {
			key = subscriber + "/unsubscribe"
		}
		_, err = t.Get(subscribers.Name(), subscriber)
		if errors.Is(err, db.ErrNotFound) {
			err = nil
			if !intent.Unsubscribe {
				err = roomForSubscriber(t, &feed, limits)
			}
		}
		if err != nil {
			return err
		}
		_, err = t.Lock(verifications.Name(), key)
		if errors.Is(err, db.ErrNotFound) {
			err = admitVerification(t, feed.ID, limits)
		}
		if err != nil {
			return err
		}
		t.Signal(TopicVerifications, "")
		record := verificationRecord{Intent: intent, Subscriber: subscriber, Address: address, Asked: t.Now, SteadyAsked: t.Steady(), Version: feed.Edition.Version}
		return verifications.PutDue(t, key, record, t.Now)
	})
}

func roomForSubscriber(t *db.Tx, feed *feeds.Feed, limits HubLimits) error {
	total, err := subscriberCount.Get(t)
	switch {
	case feed.Push.Subscribers >= limits.SubscribersPerFeed:
		return fmt.Errorf("%w: a feed may have %d subscribers", ErrHubFull, limits.SubscribersPerFeed)
	case total >= limits.Subscribers:
		return fmt.Errorf("%w: it takes %d subscriptions", ErrHubFull, limits.Subscribers)
	}
	return err
}

func admitVerification(t *db.Tx, feedID string, limits HubLimits) error {
	total, ofFeed, err := countPending(t, feedID, 1)
	if err == nil && (total > limits.Pending || ofFeed > limits.PendingPerFeed) {
		return fmt.Errorf("%w: too many requests wait to be verified", ErrHubFull)
	}
	return err
}

func countPending(t *db.Tx, feedID string, delta int) (total, ofFeed int, err error) {
	total, err = pendingCount.Add(t, delta)
	if err == nil {
		ofFeed, err = (pendingCount + db.Counter("/"+feedID)).Add(t, delta)
	}
	return total, ofFeed, err
}

func dropVerification(t *db.Tx, key string) error {
	_, _, err := countPending(t, feedOfKey(key), -1)
	return errors.Join(err, verifications.Delete(t, key))
}

// NextVerificationDue returns when ClaimVerifications will next have work, or zero for never.
func (s *State) NextVerificationDue(ctx context.Context) (time.Time, error) {
	return verifications.NextDue(ctx, s.db)
}

// ClaimVerifications claims up to limit verifications, each for VerificationLease.
func (s *State) ClaimVerifications(ctx context.Context, limit int) ([]Verification, error) {
	var claimed []Verification
	err := s.db.Update(ctx, func(t *db.Tx) error {
		claimed = nil
		return verifications.EachDue(t, min(limit, batchSize), func(key string, record *verificationRecord) error {
			if t.Now.Sub(record.Asked) > staleWork && t.Steady().Sub(record.SteadyAsked) > staleWork {
				return dropVerification(t, key)
			}
			ticket := newTicket(key)
			record.Claim = ticket.claim
			claimed = append(claimed, Verification{ticket, record.Intent, *record})
			return verifications.PutDue(t, key, *record, t.Now.Add(VerificationLease))
		})
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// FinishVerification ends a verification, and carries its intent out if the
// reader confirmed it. If it is too late for that, as the address has ended or the
// hub is full, denial says so in words for the reader.
func (s *State) FinishVerification(ctx context.Context, v *Verification, confirmed bool, limits HubLimits) (denial string, err error) {
	err = s.db.Update(ctx, func(t *db.Tx) (err error) {
		// A confirmation counts even on a void ticket: the reader relies on it.
		denial = ""
		switch {
		case !confirmed:
		case v.Unsubscribe:
			_, err = s.dropSubscriberIf(t, v.record.Subscriber, func(r *subscriberRecord) bool { return !r.Asked.After(v.record.Asked) })
		default:
			err = s.admitSubscriber(t, &v.record, limits)
		}
		switch {
		case errors.Is(err, db.ErrNotFound):
			denial = AddressEnded
		case errors.Is(err, ErrHubFull):
			denial = err.Error()
		case err != nil:
			return err
		}
		record, err := db.OrZero(verifications.Lock(t, v.key))
		if err != nil || record.Claim != v.claim {
			return err
		}
		return dropVerification(t, v.key)
	})
	return denial, err
}
