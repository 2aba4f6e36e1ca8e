package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/store/internal/engine"
)

// verifications is keyed by a subscriber's key and the mode.
const verifications = table[verificationRecord](engine.Verifications)

// TopicVerifications says that a request to our hub waits to be verified.
const TopicVerifications = Topic(engine.Verifications)

// VerificationLease is how long a verification has before another node repeats it.
const VerificationLease = 15 * time.Second

// ErrHubFull is wrapped by the refusal of a request that would pass HubLimits.
var ErrHubFull = errors.New("the hub is full")

// HubLimits cap what readers can make our hub hold.
type HubLimits struct {
	Subscribers, SubscribersPerFeed int
	Pending, PendingPerFeed         int
}

// The names in census of what HubLimits cap.
const (
	subscriberCount = "count/subscribers"
	pendingCount    = "count/verifications"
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
	Subscriber string    `cbor:"subscriber"` // its key
	Asked      time.Time `cbor:"asked"`
	// Version is the feed's when the request came. The reader counts on us from
	// the moment that it confirms, which is before we can store that it did.
	Version Version `cbor:"version"`
	Claim   uint64  `cbor:"claim,omitempty"`
}

// A Verification is a claim to ask a reader whether it meant its Intent.
type Verification struct {
	Ticket
	Intent
	record verificationRecord
}

// RequestVerification stores an intent, which changes nothing until it is
// confirmed. Requests with one identity, the callback in a normal spelling, are
// about one subscription. It fails with ErrNotFound for an unknown feed.
func (s *Store) RequestVerification(ctx context.Context, feedID, identity string, intent Intent, limits HubLimits) error {
	subscriber := feedID + "/" + KeyID(identity)
	key := subscriber + "/subscribe"
	if intent.Unsubscribe {
		key = subscriber + "/unsubscribe"
	}
	return s.update(ctx, func(t *txn) error {
		feed, err := feeds.get(t, feedID)
		if err != nil {
			return err
		}
		if _, err = t.Get(subscribers.name(), subscriber); errors.Is(err, ErrNotFound) {
			if err = nil; !intent.Unsubscribe {
				err = t.roomForSubscriber(&feed, limits)
			}
		}
		if err != nil {
			return err
		}
		if _, err = t.Lock(verifications.name(), key); errors.Is(err, ErrNotFound) {
			err = t.admitVerification(feedID, limits)
		}
		if err != nil {
			return err
		}
		t.announce(TopicVerifications, "")
		return verifications.putDue(t, key, verificationRecord{intent, subscriber, t.now, feed.Edition.Version, 0}, t.now)
	})
}

func (t *txn) roomForSubscriber(feed *Feed, limits HubLimits) error {
	total, err := orBlank(census.get(t, subscriberCount))
	switch {
	case feed.Push.Subscribers >= limits.SubscribersPerFeed:
		return fmt.Errorf("%w: a feed may have %d subscribers", ErrHubFull, limits.SubscribersPerFeed)
	case total >= limits.Subscribers:
		return fmt.Errorf("%w: it takes %d subscriptions", ErrHubFull, limits.Subscribers)
	}
	return err
}

func (t *txn) admitVerification(feedID string, limits HubLimits) error {
	total, ofFeed, err := t.countPending(feedID, 1)
	if err == nil && (total > limits.Pending || ofFeed > limits.PendingPerFeed) {
		return fmt.Errorf("%w: too many requests wait to be verified", ErrHubFull)
	}
	return err
}

func (t *txn) countPending(feedID string, delta int) (total, ofFeed int, err error) {
	if total, err = t.addToCount(pendingCount, delta); err == nil {
		ofFeed, err = t.addToCount(pendingCount+"/"+feedID, delta)
	}
	return total, ofFeed, err
}

func (t *txn) addToCount(name string, delta int) (int, error) {
	count, err := orBlank(census.lock(t, name))
	if err != nil {
		return 0, err
	}
	if count += delta; count <= 0 {
		return 0, census.delete(t, name)
	}
	return count, census.put(t, name, count)
}

func (t *txn) dropVerification(key string) error {
	_, _, err := t.countPending(feedOfKey(key), -1)
	return errors.Join(err, verifications.delete(t, key))
}

// NextVerificationDue returns when ClaimVerifications will next have work, or zero for never.
func (s *Store) NextVerificationDue(ctx context.Context) (time.Time, error) {
	return verifications.nextDue(ctx, s)
}

// ClaimVerifications claims up to limit verifications, each for VerificationLease.
func (s *Store) ClaimVerifications(ctx context.Context, limit int) ([]Verification, error) {
	var claimed []Verification
	err := s.update(ctx, func(t *txn) error {
		claimed = nil
		return verifications.eachDue(t, min(limit, webSubBatch), func(key string, record *verificationRecord) error {
			if t.now.Sub(record.Asked) > staleWork {
				return t.dropVerification(key)
			}
			ticket := newTicket(key)
			record.Claim = ticket.claim
			claimed = append(claimed, Verification{ticket, record.Intent, *record})
			return verifications.putDue(t, key, *record, t.now.Add(VerificationLease))
		})
	})
	if err != nil {
		return nil, err
	}
	return claimed, nil
}

// FinishVerification ends a verification, and carries its intent out if the
// reader confirmed it. If it is too late for that, as the feed is gone or the
// hub is full, denial says so in words for the reader.
func (s *Store) FinishVerification(ctx context.Context, v *Verification, confirmed bool, limits HubLimits) (denial string, err error) {
	err = s.update(ctx, func(t *txn) (err error) {
		// A confirmation counts even on a void ticket: the reader relies on it.
		switch denial = ""; {
		case !confirmed:
		case v.Unsubscribe:
			_, err = t.dropSubscriberIf(v.record.Subscriber, func(r *subscriberRecord) bool { return !r.Asked.After(v.record.Asked) })
		default:
			err = t.admitSubscriber(&v.record, limits)
		}
		switch {
		case errors.Is(err, ErrNotFound):
			denial = "the feed was removed"
		case errors.Is(err, ErrHubFull):
			denial = err.Error()
		case err != nil:
			return err
		}
		record, err := orBlank(verifications.lock(t, v.key))
		if err != nil || record.Claim != v.claim {
			return err
		}
		return t.dropVerification(v.key)
	})
	return denial, err
}
