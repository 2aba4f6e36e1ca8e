package push

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// A subscription lasts only while its address gives its feed. The sender checks
// that before each delivery, which takes no write. What is here only tidies up:
// it marks such subscribers as orphaned, so that they are told and dropped.

// keyMark is in the keys of the subscribers that have a key's address, so that those are found without decoding the rest.
const keyMark = "/key-"

// subscriberKey names a subscription by its topic and callback (§1).
func subscriberKey(pass *access.Pass, callback string) string {
	switch {
	case pass.KeyID != "":
		return pass.Feed.ID + keyMark + feeds.Digest(pass.Address+" "+callback)
	case pass.Address != pass.Feed.ID:
		return pass.Feed.ID + "/" + feeds.Digest(pass.Address+" "+callback)
	default:
		return pass.Feed.ID + "/" + feeds.Digest(callback) // as earlier releases stored it
	}
}

// addressOf returns what follows /f/ in a topic. Earlier releases stored none, as it was always the feed's id.
func addressOf(stored, subscriberKey string) string { return cmp.Or(stored, feedOfKey(subscriberKey)) }

// gives reports whether an address gives a feed.
func gives(r db.Reader, address string, feed *feeds.Feed) (bool, error) {
	if feed == nil {
		return false, nil
	}
	if access.KeyStart(address) == "" {
		return address == feed.OperatorAddress(), nil
	}
	pass, err := db.OrZero(access.Resolve(r, address))
	return pass.Feed.ID == feed.ID, err
}

// ReviewKeySubscribers marks the subscribers whose keys were revoked, or have lost their feeds.
func (s *State) ReviewKeySubscribers(ctx context.Context) error {
	var ended []string
	for record, err := range s.db.Walk(ctx, subscribers.Name(), "") {
		if err != nil {
			return err
		}
		if !strings.Contains(record.Key, keyMark) {
			continue
		}
		lost, err := db.View(ctx, s.db, func(r db.Reader) (bool, error) {
			subscriber, damage := subscribers.Decode(r, record)
			if damage != nil {
				return false, nil // it goes when it is next due
			}
			return subscriber.hasLost(r, record.Key)
		})
		if err != nil {
			return err
		}
		if lost {
			ended = append(ended, record.Key)
		}
	}
	return db.InBatches(engine.Reclaiming(ctx), s.db, ended, batchSize, func(t *db.Tx, key string) error {
		record, err := db.OrNil(subscribers.Lock(t, key))
		if record == nil {
			return err
		}
		if lost, err := record.hasLost(t, key); !lost || err != nil {
			return err
		}
		record.want(nil, t.Now)
		return saveSubscriber(t, key, record)
	})
}

func (r *subscriberRecord) hasLost(reader db.Reader, key string) (bool, error) {
	if r.Orphaned {
		return false, nil
	}
	pass, err := db.OrZero(access.Resolve(reader, r.Address))
	return err == nil && pass.Feed.ID != feedOfKey(key), err
}

// endSubscriber drops a subscriber, unless it was claimed or renewed meanwhile. If its address now
// gives another feed, as when keys stay with the public copy of one, it goes on there.
func (s *State) endSubscriber(t *db.Tx, result *DeliveryResult) error {
	var old subscriberRecord
	dropped, err := s.dropSubscriberIf(t, result.key, func(r *subscriberRecord) bool {
		old = *r
		return r.Claim == result.claim
	})
	if err != nil || dropped == 0 || result.MovedTo == "" {
		return err
	}
	err = s.admitSubscriber(t, &verificationRecord{
		Intent:     Intent{Callback: old.Callback, Topic: old.Topic, Secret: old.Secret, Lease: old.Until.Sub(t.Now)},
		Subscriber: result.MovedTo + strings.TrimPrefix(result.key, result.FeedID()),
		Address:    old.Address, Asked: old.Asked,
	}, HubLimits{Subscribers: math.MaxInt, SubscribersPerFeed: math.MaxInt})
	if errors.Is(err, db.ErrNotFound) {
		return nil
	}
	return err
}
