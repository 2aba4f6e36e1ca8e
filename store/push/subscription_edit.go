package push

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	// callbacks finds a feed's id by the digest of a callback's token.
	callbacks = db.Table[string](engine.Callbacks)
)

// TopicSubscriptions says that one of our subscriptions is due sooner than before.
const TopicSubscriptions = db.Topic(engine.Subscriptions)

// A SubscriptionEdit is a subscription while it is locked, with its feed.
type SubscriptionEdit struct {
	*SubscriptionRecord
	Feed *feeds.Feed // nil if it was removed; not to be changed
	Now  time.Time
	t    *db.Tx
}

// ChangeSubscription changes a feed's subscription, which starts out empty, and
// keeps the feed's PushState in step. The change may run more than once. It must
// look at the feed's offer, as the record is next due only when its own times say.
func (s *State) ChangeSubscription(ctx context.Context, feedID string, change func(SubscriptionEdit) error) error {
	return s.db.Update(ctx, func(t *db.Tx) error { return s.changeSubscription(t, feedID, change) })
}

func (s *State) changeSubscription(t *db.Tx, feedID string, change func(SubscriptionEdit) error) error {
	feed, err := db.OrNil(catalog.Lock(t, feedID))
	if err != nil {
		return err
	}
	before, err := db.OrZero(subscriptions.Lock(t, feedID))
	if err != nil {
		return err
	}
	after := before
	after.FeedID = feedID
	after.Callbacks = slices.Clone(before.Callbacks)
	if err := change(SubscriptionEdit{&after, feed, t.Now, t}); err != nil {
		return err
	}
	if feed != nil {
		was, is := before.Lease(t.Now), after.Lease(t.Now)
		// What one hub has proven says nothing about another.
		proven := feed.Push.Proven && is.Leased() && is.Hub == was.Hub
		if proven != feed.Push.Proven || !is.Until.Equal(feed.Push.Until) {
			changed := *feed
			changed.Push.Until = is.Until
			changed.Push.Proven = proven
			if err := s.feeds.Save(t, feed, &changed); err != nil {
				return err
			}
		}
	}
	return saveSubscription(t, &before, &after)
}

func saveSubscription(t *db.Tx, before, after *SubscriptionRecord) error {
	var errs []error
	for _, c := range before.Callbacks {
		if after.Callback(c.Token) == nil {
			errs = append(errs, callbacks.Delete(t, feeds.Digest(c.Token)))
		}
	}
	for _, c := range after.Callbacks {
		if before.Callback(c.Token) == nil {
			errs = append(errs, callbacks.Put(t, feeds.Digest(c.Token), after.FeedID))
		}
	}
	if after.LastCall.After(before.LastCall) {
		errs = append(errs, noteHubCallback(t))
	}
	if after.Offer.Equal(Offer{}) && len(after.Callbacks) == 0 {
		return errors.Join(append(errs, subscriptions.Delete(t, after.FeedID))...)
	}
	due := after.due()
	if !due.IsZero() && !due.Equal(before.due()) {
		t.Signal(TopicSubscriptions, "")
	}
	return errors.Join(append(errs, subscriptions.PutDue(t, after.FeedID, *after, due))...)
}

func (r *SubscriptionRecord) due() time.Time {
	due := r.Attempt.At
	for _, c := range r.Callbacks {
		due = feeds.Earlier(feeds.Earlier(due, c.Until), c.Farewell.At)
	}
	return due
}

// noteHubCallback writes seldom, as every node's pushes would queue for this one record.
func noteHubCallback(t *db.Tx) error {
	last, err := db.OrZero(moments.Get(t, lastHubCallback))
	if err != nil || t.Now.Sub(last).Abs() < time.Minute {
		return err
	}
	return moments.Put(t, lastHubCallback, t.Now)
}

// SubscriptionByToken returns the subscription that has a callback with a token.
func (s *State) SubscriptionByToken(ctx context.Context, token string) (SubscriptionRecord, error) {
	return db.View(ctx, s.db, func(r db.Reader) (record SubscriptionRecord, _ error) {
		feedID, err := callbacks.Get(r, feeds.Digest(token))
		if err == nil {
			record, err = subscriptions.Get(r, feedID)
		}
		if err == nil && record.Callback(token) == nil {
			err = db.ErrNotFound
		}
		return record, err
	})
}

// NextSubscriptionDue returns when ClaimSubscriptions will next have work, or zero for never.
func (s *State) NextSubscriptionDue(ctx context.Context) (time.Time, error) {
	return subscriptions.NextDue(ctx, s.db)
}

// ClaimSubscriptions returns up to limit feeds whose subscriptions are due. Each
// is due again after Lease, unless ChangeSubscription has been called for it.
func (s *State) ClaimSubscriptions(ctx context.Context, limit int) (feedIDs []string, err error) {
	err = s.db.Update(ctx, func(t *db.Tx) error {
		feedIDs = nil
		return subscriptions.EachDue(t, min(limit, batchSize), func(feedID string, record *SubscriptionRecord) error {
			feedIDs = append(feedIDs, feedID)
			record.FeedID = feedID
			return subscriptions.PutDue(t, feedID, *record, t.Now.Add(db.Lease))
		})
	})
	if err != nil {
		return nil, err
	}
	return feedIDs, nil
}

// SubscribedFeeds visits the ids of the feeds that have a subscription in any state.
func (s *State) SubscribedFeeds(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for record, err := range subscriptions.Walk(ctx, s.db, "") {
			if !yield(record.FeedID, err) {
				return
			}
		}
	}
}

func reviewOffer(t *db.Tx, feedID string, offer Offer) error {
	record, err := db.OrZero(subscriptions.Lock(t, feedID))
	if err != nil || record.Offer.Equal(offer) {
		return err
	}
	record.FeedID = feedID
	t.Signal(TopicSubscriptions, "")
	return subscriptions.PutDue(t, feedID, record, t.Now)
}

// noteMissedPush makes a subscription due when a poll finds news that its hub did not bring.
func noteMissedPush(t *db.Tx, before, after *feeds.Feed) error {
	if before == nil || after == nil || !before.HasCopy() || after.Push.Proven || !after.Push.Until.After(t.Now) {
		return nil
	}
	polled := after.Poll.Succeeded.After(before.Poll.Succeeded)
	if news := before.Push.Proven || after.Edition.LastNew.After(before.Edition.LastNew); !polled || !news {
		return nil
	}
	record, err := db.OrNil(subscriptions.Lock(t, after.ID))
	if record == nil {
		return err
	}
	record.Missed = true
	t.Signal(TopicSubscriptions, "")
	return subscriptions.PutDue(t, after.ID, *record, t.Now)
}
