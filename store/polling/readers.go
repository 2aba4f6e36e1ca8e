package polling

import (
	"context"
	"iter"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/visits"
)

// A Visit is a reader's request for a feed.
type Visit struct {
	FeedID string
	At     time.Time
	// Indirect says that the request was for a view of the feed.
	Indirect bool
}

// LogVisits records visits, and times their feeds' next polls by them.
func (s *Scheduler) LogVisits(ctx context.Context, all []Visit) error {
	return db.InBatches(ctx, s.db, all, claimsPerTxn, func(t *db.Tx, visit Visit) error {
		return s.changePolled(t, visit.FeedID, func(feed *feeds.Feed) bool {
			if !feed.Poll.Visits.Add(visit.At, visit.Indirect || feed.ID != visit.FeedID) {
				return false
			}
			if feed.IsTimedForReaders() {
				feed.Poll.Timing.Update(&feed.Poll.Visits, visit.At)
			}
			return true
		})
	})
}

// MarkFollowed records that something waits for the entries of some feeds, so
// that their polls are not put off until a reader comes.
func (s *Scheduler) MarkFollowed(ctx context.Context, ids []string) error {
	return db.InBatches(ctx, s.db, ids, claimsPerTxn, func(t *db.Tx, id string) error {
		return s.changePolled(t, id, func(feed *feeds.Feed) bool {
			if !feed.NeedsFollowerMark(t.Now) {
				return false
			}
			feed.Poll.MarkFollowed(t.Now)
			return true
		})
	})
}

// changePolled changes the feed that is polled for an id, if it exists. Change reports whether it
// changed anything. It first runs on a copy, so that a feed which needs no change is not locked.
func (s *Scheduler) changePolled(t *db.Tx, id string, change func(*feeds.Feed) bool) error {
	feed, err := catalog.Get(t, id)
	if err == nil && feed.IsMerged() {
		feed, err = catalog.Get(t, feed.Follows.ID)
	}
	if err == nil && !feed.IsView() && change(&feed) {
		_, err = s.feeds.Change(t, feed.ID, func(locked *feeds.Feed) error {
			change(locked)
			return nil
		})
	}
	if db.Missing(err) {
		return nil
	}
	return err
}

// SubscribedViews visits the ids of the views that have subscribers at our hub.
func (s *Scheduler) SubscribedViews(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for view, err := range db.Table[feeds.Feed](engine.Feeds).Walk(ctx, s.db, feeds.ViewMark) {
			if (err != nil || view.Push.Subscribers > 0) && !yield(view.ID, err) {
				return
			}
		}
	}
}

// AwaitPoll starts a feed's poll if that was waiting for a reader, and returns once
// it has ended on whichever node, or the context has. It returns at once if no poll
// was waiting, or if the host cannot be asked in time.
func (s *Scheduler) AwaitPoll(ctx context.Context, id string) error {
	changed, stop := s.db.Wakeups(func(signal db.Signal) bool { return signal == db.Signal{Topic: catalog.Topic, Key: id} })
	defer stop()
	opened, err := db.Commit(ctx, s.db, func(t *db.Tx) (time.Time, error) { return s.startForReader(t, id) })
	if err != nil || opened.IsZero() {
		return err
	}
	for {
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
		feed, err := db.View(ctx, s.db, func(r db.Reader) (feeds.Feed, error) { return catalog.Get(r, id) })
		if err != nil || !feed.Poll.Timing.OnVisit.Equal(opened) {
			return err
		}
	}
}

// startForReader makes a poll that is open to visits due now. If it is worth
// waiting for, it returns its Timing.OnVisit, which changes when the poll ends.
func (s *Scheduler) startForReader(t *db.Tx, id string) (time.Time, error) {
	before, err := catalog.Lock(t, id)
	if err != nil || !visits.Starts(before.PollsOnVisit(), t.Now) {
		return time.Time{}, err
	}
	after := before
	after.Poll.Timing.At = feeds.Earlier(before.Poll.Timing.At, t.Now)
	if err := s.feeds.Save(t, &before, &after); err != nil {
		return time.Time{}, err
	}
	host, err := hosts.Lock(t, before.Host())
	if err != nil || host.OpensForPolls().Sub(t.Now) > visits.MaxWait {
		return time.Time{}, err
	}
	return before.Poll.Timing.OnVisit, nil
}

// signalVisitors is the observer that tells the proxies when a poll opens to visits or closes, and when it has ended.
func signalVisitors(t *db.Tx, before, after *feeds.Feed) error {
	if before == nil || after == nil {
		return nil
	}
	if !before.PollsOnVisit().Equal(after.PollsOnVisit()) || !before.Poll.Timing.OnVisit.Equal(after.Poll.Timing.OnVisit) {
		t.Signal(catalog.Topic, after.ID)
	}
	return nil
}
