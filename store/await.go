package store

import (
	"context"
	"errors"
	"time"
)

// AwaitCopy waits for a feed's first fetch, on whichever node it happens, and
// hurries it along. If the feed cannot be had, now or within patience, the
// error is a *Failure.
func (s *Store) AwaitCopy(ctx context.Context, id string, patience time.Duration) (Feed, error) {
	changed := make(chan struct{}, 1)
	defer s.Watch(func(event Event) {
		if event.Topic == TopicAll || (event.Topic == TopicFeed && event.Key == id) {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	})()
	// No event says that the host was paused over another feed, hence the ticker.
	recheck, giveUp := time.NewTicker(time.Second), time.NewTimer(patience)
	defer recheck.Stop()
	defer giveUp.Stop()

	feed, err := s.Feed(ctx, id)
	if err == nil && feed.expeditable(s.Now()) {
		feed, err = s.expedite(ctx, id)
	}
	for ; err == nil && !feed.HasCopy(); feed, err = s.Feed(ctx, id) {
		if err := s.obstacle(ctx, &feed); err != nil {
			return feed, err
		}
		select {
		case <-changed:
		case <-recheck.C:
		case <-giveUp.C:
			return feed, &Failure{Cause: CauseTimeout, Message: "the first fetch from " + feed.Host() + " is still queued or under way; try again shortly"}
		case <-ctx.Done():
			return feed, ctx.Err()
		}
	}
	return feed, err
}

// obstacle returns what makes it pointless to wait for a feed, if anything.
func (s *Store) obstacle(ctx context.Context, feed *Feed) error {
	switch {
	case !feed.Poll.Requested.IsZero():
	case feed.Poll.Failure != nil:
		return feed.Poll.Failure
	case feed.Settings.Paused:
		return &Failure{Cause: CauseStatus, Message: "the operator paused this feed before its first fetch"}
	}
	host, err := s.Host(ctx, feed.Host())
	if refusal := host.Refusal(s.Now()); refusal != nil {
		return refusal
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// expedite puts a feed that has no copy at the front of its host's queue.
func (s *Store) expedite(ctx context.Context, id string) (feed Feed, err error) {
	err = s.update(ctx, func(t *txn) error {
		before, err := t.lockFeed(id)
		if err != nil {
			return err
		}
		feed = before
		feed.expedite(t.now)
		return s.admit(t, &before, &feed)
	})
	return feed, err
}

// expeditable is false while the fetch is under way, or is backing off after a failure.
func (f *Feed) expeditable(now time.Time) bool {
	return !f.HasCopy() && f.Poll.Requested.IsZero() && !f.Settings.Paused && !f.Poll.Gone && !f.Poll.Planned.After(now)
}

func (f *Feed) expedite(now time.Time) {
	if f.expeditable(now) {
		f.Poll.Requested, f.Poll.Failure, f.Poll.Idle, f.Audience.LastRead = now, nil, false, now
	}
}
