package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"feedweir/store/internal/engine"
)

const (
	// webSubBatch is how many records share a commit. More would keep the first
	// subscriber waiting, and fewer the last.
	webSubBatch = 48
	// changesPerTxn is small because a transaction may lock more than it gets to.
	changesPerTxn = 16
	// retryOnNews is the longest that news waits for a failing subscriber's back-off.
	retryOnNews = 30 * time.Second
)

// NextChangeDue returns when PassOnChanges will next have work, or zero for never.
func (s *Store) NextChangeDue(ctx context.Context) (time.Time, error) { return changes.nextDue(ctx, s) }

// PassOnChanges turns some of the outbox into due work, and returns how many
// records it took. A subscription comes due if offer says something new about
// its feed, and a subscriber if it lacks the feed's version.
//
// It locks no feed. A change that lands meanwhile waits to write its record
// until this one is deleted, and so is not lost.
func (s *Store) PassOnChanges(ctx context.Context, offer func(*Feed) Offer) (taken int, err error) {
	err = s.update(ctx, func(t *txn) error {
		records, err := t.LockDue(changes.name(), t.now, changesPerTxn)
		if err != nil {
			return err
		}
		taken = 0
		for _, record := range records {
			taken++
			feedID, from, _ := strings.Cut(record.Key, "/")
			feed, err := ifUsable(feeds.get(t, feedID))
			if err != nil {
				return err
			}
			if err := errors.Join(changes.delete(t, record.Key), t.reviewOffer(feedID, offer(feed))); err != nil {
				return err
			}
			if feed == nil || feed.Push.Subscribers > 0 {
				return t.fanOut(feedID, feed, from) // which uses up the transaction's writes
			}
		}
		return nil
	})
	return taken, err
}

func (t *txn) reviewOffer(feedID string, offer Offer) error {
	record, err := orBlank(subscriptions.lock(t, feedID))
	if err != nil || record.Offer.Equal(offer) {
		return err
	}
	record.FeedID = feedID
	t.announce(TopicSubscriptions, "")
	return subscriptions.putDue(t, feedID, record, t.now)
}

// fanOut makes a delivery due to one batch of a feed's subscribers. The rest go
// back into the outbox under the key of their first, not under the feed's own:
// a busy feed would start over again and again, and never reach its last.
func (t *txn) fanOut(feedID string, feed *Feed, from string) error {
	var keys []string
	span := engine.Range{Prefix: feedID + "/", From: feedID + "/" + from, Limit: webSubBatch + 1}
	for record, err := range t.Scan(subscribers.name(), span) {
		if err != nil {
			return err
		}
		keys = append(keys, record.Key)
	}
	for i, key := range keys {
		if i == webSubBatch {
			return changes.putDue(t, key, feedChange{feedID}, t.now)
		}
		record, err := ifUsable(subscribers.lock(t, key))
		if err == nil && record != nil && record.want(feed, t.now) {
			err = t.saveSubscriber(key, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// want notes that a subscriber is to get a feed as it is, and reports whether that is news.
func (r *subscriberRecord) want(feed *Feed, now time.Time) bool {
	switch {
	case feed == nil:
		r.Orphaned = true
	case feed.Edition.Version > max(r.Wanted, r.Delivered):
		r.Wanted = feed.Edition.Version
	default:
		return false
	}
	switch {
	case r.Claim != 0: // the end of the delivery under way sees to it
	case r.Failures > 0:
		r.Next = earlier(r.Next, now.Add(retryOnNews))
	default:
		r.Next = earlier(r.Next, now)
	}
	return true
}

// eachDue locks due records and visits them. A damaged one comes blank, for
// visit to get rid of: it must not hold up those behind it.
func (c table[T]) eachDue(t *txn, limit int, visit func(key string, value *T) error) error {
	records, err := t.LockDue(c.name(), t.now, limit)
	if err != nil {
		return err
	}
	for _, record := range records {
		value, err := orBlank(c.decode(record, nil))
		if err == nil {
			err = visit(record.Key, &value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ifUsable returns nil for a record that is missing or damaged.
func ifUsable[T any](value T, err error) (*T, error) {
	switch {
	case errors.Is(err, ErrNotFound), errors.Is(err, ErrDamaged):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &value, nil
}

// orBlank returns the zero value for a record that is missing or damaged.
func orBlank[T any](value T, err error) (blank T, _ error) {
	usable, err := ifUsable(value, err)
	if usable == nil {
		return blank, err
	}
	return value, nil
}
