package store

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"feedweir/store/internal/engine"
)

const (
	// callbacks finds a feed's id by the digest of a callback's token.
	callbacks = table[string](engine.Callbacks)
	// hubLines is keyed by the digest of a hub's URL, and due once it says nothing.
	hubLines = table[hubLine](engine.Hubs)
)

// TopicSubscriptions says that one of our subscriptions is due sooner than before.
const TopicSubscriptions = Topic(engine.Subscriptions)

// A SubscriptionEdit is a subscription while it is locked, with its feed.
type SubscriptionEdit struct {
	*SubscriptionRecord
	Feed *Feed // nil if it was removed; not to be changed
	Now  time.Time
	t    *txn
}

// ChangeSubscription changes a feed's subscription, which starts out empty, and
// keeps the feed's PushState in step. The change may run more than once. It must
// look at the feed's offer, as the record is next due only when its own times say.
func (s *Store) ChangeSubscription(ctx context.Context, feedID string, change func(SubscriptionEdit) error) error {
	return s.update(ctx, func(t *txn) error { return t.changeSubscription(feedID, change) })
}

func (t *txn) changeSubscription(feedID string, change func(SubscriptionEdit) error) error {
	feed, err := ifUsable(t.lockFeed(feedID))
	if err != nil {
		return err
	}
	before, err := orBlank(subscriptions.lock(t, feedID))
	if err != nil {
		return err
	}
	after := before
	after.FeedID, after.Callbacks = feedID, slices.Clone(before.Callbacks)
	if err := change(SubscriptionEdit{&after, feed, t.now, t}); err != nil {
		return err
	}
	if feed != nil {
		was, is := before.Lease(t.now), after.Lease(t.now)
		// What one hub has proven says nothing about another.
		proven := feed.Push.Proven && is.Leased() && is.Hub == was.Hub
		if proven != feed.Push.Proven || !is.Until.Equal(feed.Push.Until) {
			changed := *feed
			changed.Push.Until, changed.Push.Proven = is.Until, proven
			if err := t.saveFeed(feed, &changed); err != nil {
				return err
			}
		}
	}
	return t.saveSubscription(&before, &after)
}

func (t *txn) saveSubscription(before, after *SubscriptionRecord) error {
	var errs []error
	for _, c := range before.Callbacks {
		if after.Callback(c.Token) == nil {
			errs = append(errs, callbacks.delete(t, KeyID(c.Token)))
		}
	}
	for _, c := range after.Callbacks {
		if before.Callback(c.Token) == nil {
			errs = append(errs, callbacks.put(t, KeyID(c.Token), after.FeedID))
		}
	}
	if after.LastCall.After(before.LastCall) {
		errs = append(errs, t.noteHubCallback())
	}
	if after.Offer.Equal(Offer{}) && len(after.Callbacks) == 0 {
		return errors.Join(append(errs, subscriptions.delete(t, after.FeedID))...)
	}
	due := after.due()
	if !due.IsZero() && !due.Equal(before.due()) {
		t.announce(TopicSubscriptions, "")
	}
	return errors.Join(append(errs, subscriptions.putDue(t, after.FeedID, *after, due))...)
}

func (r *SubscriptionRecord) due() time.Time {
	due := r.Attempt.At
	for _, c := range r.Callbacks {
		due = earlier(earlier(due, c.Until), c.Farewell.At)
	}
	return due
}

// noteHubCallback writes seldom, as every node's pushes would queue for this one record.
func (t *txn) noteHubCallback() error {
	last, err := orBlank(moments.get(t, lastHubCallback))
	if err != nil || t.now.Sub(last) < time.Minute {
		return err
	}
	return moments.put(t, lastHubCallback, t.now)
}

// SubscriptionByToken returns the subscription that has a callback with a token.
func (s *Store) SubscriptionByToken(ctx context.Context, token string) (SubscriptionRecord, error) {
	return view(ctx, s, func(r engine.Reader) (record SubscriptionRecord, _ error) {
		feedID, err := callbacks.get(r, KeyID(token))
		if err == nil {
			record, err = subscriptions.get(r, feedID)
		}
		if err == nil && record.Callback(token) == nil {
			err = ErrNotFound
		}
		return record, err
	})
}

// NextSubscriptionDue returns when ClaimSubscriptions will next have work, or zero for never.
func (s *Store) NextSubscriptionDue(ctx context.Context) (time.Time, error) {
	return subscriptions.nextDue(ctx, s)
}

// ClaimSubscriptions returns up to limit feeds whose subscriptions are due. Each
// is due again after Lease, unless ChangeSubscription has been called for it.
func (s *Store) ClaimSubscriptions(ctx context.Context, limit int) (feedIDs []string, err error) {
	err = s.update(ctx, func(t *txn) error {
		feedIDs = nil
		return subscriptions.eachDue(t, min(limit, webSubBatch), func(feedID string, record *SubscriptionRecord) error {
			feedIDs, record.FeedID = append(feedIDs, feedID), feedID
			return subscriptions.putDue(t, feedID, *record, t.now.Add(Lease))
		})
	})
	if err != nil {
		return nil, err
	}
	return feedIDs, nil
}

// SubscribedFeeds visits the ids of the feeds that have a subscription in any state.
func (s *Store) SubscribedFeeds(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for record, err := range subscriptions.walk(ctx, s, "") {
			if !yield(record.FeedID, err) {
				return
			}
		}
	}
}

// A hubLine spaces out the requests that all feeds and nodes make to one hub.
type hubLine struct {
	NextTurn    time.Time `cbor:"next_turn,omitzero"`
	PausedUntil time.Time `cbor:"paused_until,omitzero"`
}

// TakeTurn reports whether a due request may leave for a hub now. If not, it
// books the attempt a turn: a gap after the last, and after any pause.
func (e SubscriptionEdit) TakeTurn(hub string, attempt *Attempt, gap time.Duration) (bool, error) {
	err := e.changeHubLine(hub, func(line *hubLine) {
		// Turns that were missed are void, or an outage would end in a burst.
		if !attempt.Booked || e.Now.Sub(attempt.At) > Lease || line.PausedUntil.After(e.Now) {
			attempt.At = later(e.Now, later(line.NextTurn, line.PausedUntil))
			line.NextTurn = attempt.At.Add(gap)
		}
	})
	attempt.Booked = attempt.At.After(e.Now)
	return !attempt.Booked, err
}

// PauseHub holds back every feed's requests to a hub.
func (e SubscriptionEdit) PauseHub(hub string, wait time.Duration) error {
	return e.changeHubLine(hub, func(line *hubLine) { line.PausedUntil = later(line.PausedUntil, e.Now.Add(wait)) })
}

func (e SubscriptionEdit) changeHubLine(hub string, change func(*hubLine)) error {
	line, err := orBlank(hubLines.lock(e.t, KeyID(hub)))
	if err != nil {
		return err
	}
	change(&line)
	return hubLines.putDue(e.t, KeyID(hub), line, later(e.Now, later(line.NextTurn, line.PausedUntil)))
}
