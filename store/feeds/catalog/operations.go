package catalog

import (
	"cmp"
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

// Update changes a feed and its journal together. The change may run more
// than once. It fails with ErrDuplicate if it would give two feeds one address.
// Prefer the named operations, which know what else a change entails.
func (c *Catalog) Update(ctx context.Context, id string, change func(*feeds.Feed, *feeds.Journal) error) (feeds.Feed, error) {
	return db.Commit(ctx, c.db, func(t *db.Tx) (feeds.Feed, error) { return c.writer.ChangeWithJournal(t, id, change) })
}

// UpdateFeeds is UpdateFeed for every feed that is wanted, several to a commit.
func (c *Catalog) UpdateFeeds(ctx context.Context, wanted func(*feeds.Feed) bool, change func(*feeds.Feed, *feeds.Journal)) error {
	ids, err := c.idsOf(ctx, wanted)
	if err != nil {
		return err
	}
	return db.InBatches(ctx, c.db, ids, db.BatchSize, func(t *db.Tx, id string) error {
		_, err := db.OrZero(c.writer.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
			if wanted(feed) { // it may have changed since it was listed
				change(feed, journal)
			}
			return nil
		}))
		return err
	})
}

func (c *Catalog) idsOf(ctx context.Context, wanted func(*feeds.Feed) bool) (ids []string, _ error) {
	for feed, err := range c.All(ctx) {
		if err != nil {
			return nil, err
		}
		if wanted(&feed) {
			ids = append(ids, feed.ID)
		}
	}
	return ids, nil
}

// change is the transaction of an operation that needs nothing but the feed and the time.
// For a merged feed it changes the one that is polled in its place.
func (c *Catalog) change(ctx context.Context, id string, change func(*feeds.Feed, time.Time)) (feeds.Feed, error) {
	return db.Commit(ctx, c.db, func(t *db.Tx) (feeds.Feed, error) {
		id, err := Polled(t, id)
		if err != nil {
			return feeds.Feed{}, err
		}
		return c.writer.Change(t, id, func(feed *feeds.Feed) error {
			change(feed, t.Now)
			return nil
		})
	})
}

// Configure changes a feed's settings, and plans its next poll by them. Change
// may run more than once. A feed that is now fetched in another way is fetched
// at once, as the operator wants to see if that works.
func (c *Catalog) Configure(ctx context.Context, id string, change func(*feeds.Settings) error, planner feeds.Planner) (feeds.Feed, error) {
	feed, err := c.Surviving(ctx, id)
	if err != nil {
		return feed, err
	}
	return c.Update(ctx, feed.ID, func(feed *feeds.Feed, journal *feeds.Journal) error {
		before := *feed
		if err := change(&feed.Settings); err != nil {
			return err
		}
		feed.Kept = true
		replan(feed, journal, planner)
		if feed.Settings.Paused {
			feed.Poll.Requested = time.Time{}
		} else if fetchedOtherwise(&before, feed) {
			feed.Poll.Requested = c.db.Now()
		}
		return nil
	})
}

// Replan plans a feed's next poll afresh.
func (c *Catalog) Replan(ctx context.Context, id string, planner feeds.Planner) error {
	_, err := c.Update(ctx, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
		replan(feed, journal, planner)
		return nil
	})
	return err
}

// ReplanAll is Replan for every feed that is wanted.
func (c *Catalog) ReplanAll(ctx context.Context, wanted func(*feeds.Feed) bool, planner feeds.Planner) error {
	return c.UpdateFeeds(ctx, wanted, func(feed *feeds.Feed, journal *feeds.Journal) { replan(feed, journal, planner) })
}

func replan(feed *feeds.Feed, journal *feeds.Journal, planner feeds.Planner) {
	plan := planner(*feed, *journal)
	feed.Poll.Planned = plan.At
	feed.Poll.Reason = plan.Reason
	feed.Poll.Safety = plan.Safety
	feed.Poll.Share = plan.Share
}

// Hasten brings forward the next poll of each feed in a host's queue for which
// when returns an earlier time than is planned. Zero leaves a feed alone.
func (c *Catalog) Hasten(ctx context.Context, host, reason string, when func(*feeds.Feed) time.Time) error {
	wanted := func(feed *feeds.Feed) bool { return !when(feed).IsZero() }
	var ids []string
	for id, err := range hosts.NewRegistry(c.db).QueuedAt(ctx, host) {
		var feed feeds.Feed
		if err == nil {
			feed, err = db.OrZero(c.Get(ctx, id))
		}
		if err != nil {
			return err
		}
		if wanted(&feed) {
			ids = append(ids, id)
		}
	}
	return db.InBatches(ctx, c.db, ids, db.BatchSize, func(t *db.Tx, id string) error {
		_, err := db.OrZero(c.writer.Change(t, id, func(feed *feeds.Feed) error {
			if wanted(feed) {
				feed.Poll.Hasten(when(feed), reason)
			}
			return nil
		}))
		return err
	})
}

// Resume makes a paused, gone or idle feed be polled again.
func (c *Catalog) Resume(ctx context.Context, id string) (feeds.Feed, error) {
	return c.change(ctx, id, func(feed *feeds.Feed, now time.Time) {
		if feed.Poll.Gone {
			feed.Poll.Requested = now
		}
		feed.Kept = true
		feed.Settings.Paused = false
		feed.Poll.Gone = false
		feed.Poll.Idle = false
		feed.Audience.LastRead = now
	})
}

// RequestPoll puts a feed at the front of its host's queue. The host's gap and pause still hold.
func (c *Catalog) RequestPoll(ctx context.Context, id string) (feeds.Feed, error) {
	return c.change(ctx, id, func(feed *feeds.Feed, now time.Time) { feed.Poll.Requested = feeds.Earlier(feed.Poll.Requested, now) })
}

// Nudge asks for one poll soon, but no sooner than gap after the last that a nudge caused.
func (c *Catalog) Nudge(ctx context.Context, id string, gap time.Duration) error {
	_, err := c.change(ctx, id, func(feed *feeds.Feed, now time.Time) { Nudge(feed, now, gap) })
	return err
}

// Nudge is Catalog.Nudge for a feed that is being changed.
func Nudge(f *feeds.Feed, now time.Time, gap time.Duration) {
	gap = cmp.Or(f.Effective().MinInterval, gap)
	f.Poll.Nudge = feeds.Earlier(f.Poll.Nudge, feeds.Later(now, f.Poll.Nudged.Add(gap)))
}

// A Visit says that a feed was read.
type Visit struct {
	FeedID string
	Sketch feeds.Sketch
}

// NoteVisits records that feeds were read just now, and wakes those that were idle.
func (c *Catalog) NoteVisits(ctx context.Context, visits []Visit) error {
	return db.InBatches(ctx, c.db, visits, db.BatchSize, func(t *db.Tx, visit Visit) error {
		_, err := db.OrZero(c.writer.Change(t, visit.FeedID, func(feed *feeds.Feed) error {
			feed.Audience.Add(visit.Sketch, t.Now)
			feed.Poll.Idle = false
			return nil
		}))
		return err
	})
}
