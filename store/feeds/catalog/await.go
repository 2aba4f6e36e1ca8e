package catalog

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

// AwaitCopy waits for a feed's first fetch, on whichever node it happens, and
// hurries it along. If the feed cannot be had, now or within patience, the
// error is a *Failure.
func (c *Catalog) AwaitCopy(ctx context.Context, id string, patience time.Duration) (feeds.Feed, error) {
	changed, stop := c.db.Wakeups(func(signal db.Signal) bool { return signal == db.Signal{Topic: Topic, Key: id} })
	defer stop()
	// No signal says that the host was paused over another feed, hence the ticker.
	recheck, giveUp := time.NewTicker(time.Second), time.NewTimer(patience)
	defer recheck.Stop()
	defer giveUp.Stop()

	feed, err := c.Get(ctx, id)
	if err == nil && expeditable(&feed, c.db.Now()) {
		feed, err = c.expedite(ctx, id)
	}
	for ; err == nil && !feed.HasCopy(); feed, err = c.Get(ctx, id) {
		if err := c.obstacle(ctx, &feed); err != nil {
			return feed, err
		}
		select {
		case <-changed:
		case <-recheck.C:
		case <-giveUp.C:
			return feed, &feeds.Failure{Cause: feeds.CauseTimeout, Message: "the first fetch from " + feed.Host() + " is still queued or under way; try again shortly"}
		case <-ctx.Done():
			return feed, ctx.Err()
		}
	}
	return feed, err
}

// obstacle returns what makes it pointless to wait for a feed, if anything.
func (c *Catalog) obstacle(ctx context.Context, feed *feeds.Feed) error {
	switch {
	case !feed.Poll.Requested.IsZero():
	case feed.Poll.Failure != nil:
		return feed.Poll.Failure
	case feed.Settings.Paused:
		return &feeds.Failure{Cause: feeds.CauseStatus, Message: "the operator paused this feed before its first fetch"}
	}
	host, err := hosts.NewRegistry(c.db).Get(ctx, feed.Host())
	if refusal := host.Refusal(c.db.Now()); refusal != nil {
		return refusal
	}
	if errors.Is(err, db.ErrNotFound) {
		return nil
	}
	return err
}

// expedite puts a feed that has no copy at the front of its host's queue.
func (c *Catalog) expedite(ctx context.Context, id string) (feed feeds.Feed, err error) {
	err = c.db.Update(ctx, func(t *db.Tx) error {
		before, err := Lock(t, id)
		if err != nil {
			return err
		}
		feed = before
		expedite(&feed, t.Now)
		return c.writer.admit(t, &before, &feed)
	})
	return feed, err
}

// expeditable is false while the fetch is under way, or is backing off after a failure.
func expeditable(f *feeds.Feed, now time.Time) bool {
	return !f.HasCopy() && !f.IsMerged() && f.Poll.Requested.IsZero() && !f.Settings.Paused && !f.Poll.Gone && !f.Poll.Planned.After(now)
}

func expedite(f *feeds.Feed, now time.Time) {
	if expeditable(f, now) {
		f.Poll.Requested = now
		f.Poll.Failure = nil
		f.Poll.Idle = false
		f.Audience.LastRead = now
	}
}
