package events

import (
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	// checks is keyed by a feed's id, and due when its health is next to be looked at. The values say nothing.
	// Only the holder of the feed's lock changes one.
	checks = db.Table[bool](engine.Checks)

	// checkedWith holds the alertAfter that the checks were planned with.
	checkedWith    = db.Table[time.Duration](engine.Meta)
	checkedWithKey = "health-checks"
)

// healthFacts are the parts of a feed that decide when it is checked. They are zero for one that never is.
type healthFacts struct {
	watched, failing, hasCopy bool
	failingSince, lastNew     int64
}

func healthFactsOf(feed *feeds.Feed) healthFacts {
	if feed == nil || feed.IsView() || !feed.Active() || !watched(feed) {
		return healthFacts{}
	}
	poll := &feed.Poll
	return healthFacts{true, poll.Failure != nil, feed.HasCopy(), poll.FailingSince.UnixMicro(), feed.Edition.LastNew.UnixMicro()}
}

// askForCheck has the next CheckHealth look at a feed whose facts have changed.
func askForCheck(t *db.Tx, before, after *feeds.Feed) error {
	switch facts := healthFactsOf(after); {
	case facts == healthFactsOf(before):
		return nil
	case !facts.watched:
		return checks.Delete(t, before.ID)
	default:
		return checks.PutDue(t, after.ID, true, t.Now.Truncate(time.Microsecond))
	}
}

// CheckHealth announces the feeds that have failed for alertAfter, or are far quieter
// than is their habit. It reads only those whose check is due. Several nodes may do so at once.
func (l *Log) CheckHealth(ctx context.Context, alertAfter time.Duration) error {
	c := checkup{l.db.Now(), alertAfter}
	if l.checkedWith.Load() != int64(alertAfter) {
		if err := c.replan(ctx, l.db); err != nil {
			return err
		}
		l.checkedWith.Store(int64(alertAfter))
	}
	for {
		// The checks' locks are let go first, as polls take a feed's lock before its check's.
		ids, err := db.Commit(ctx, l.db, func(t *db.Tx) (ids []string, _ error) {
			t.Now = c.now
			records, err := t.LockDue(checks.Name(), db.BatchSize)
			for _, record := range records {
				ids = append(ids, record.Key)
			}
			return ids, err
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := c.checkAll(ctx, l.db, ids); err != nil {
			return err
		}
	}
}

// replan checks every feed if the checks were planned with another alertAfter, or by an earlier release not at all.
func (c checkup) replan(ctx context.Context, d *db.DB) error {
	stored, err := db.OrZero(checkedWith.Load(ctx, d, checkedWithKey))
	if err != nil || stored == c.alertAfter {
		return err
	}
	var ids []string
	for feed, err := range catalog.New(d, nil).All(ctx) {
		if err != nil {
			return err
		}
		if healthFactsOf(&feed).watched {
			ids = append(ids, feed.ID)
		}
	}
	if err := c.checkAll(ctx, d, ids); err != nil {
		return err
	}
	return d.Update(ctx, func(t *db.Tx) error { return checkedWith.Put(t, checkedWithKey, c.alertAfter) })
}

func (c checkup) checkAll(ctx context.Context, d *db.DB, ids []string) error {
	return db.InBatches(ctx, d, ids, db.BatchSize, c.check)
}

// check reviews a feed's health, and plans its next check.
func (c checkup) check(t *db.Tx, id string) error {
	feed, err := db.OrNil(catalog.Lock(t, id))
	var next time.Time
	if healthFactsOf(feed).watched {
		err = changeAlertState(t, id, func(s *alertState) error {
			failure := c.review(t, feed, s)
			next = c.nextCheck(feed, s)
			return failure
		})
	}
	switch {
	case err != nil:
		return err
	case next.IsZero():
		return checks.Delete(t, id)
	default:
		return checks.PutDue(t, id, true, feeds.Later(next, c.now.Add(time.Microsecond)))
	}
}

// nextCheck returns when time alone may next bring an announcement, or zero for never.
func (c checkup) nextCheck(feed *feeds.Feed, s *alertState) time.Time {
	poll := &feed.Poll
	lastNew := feed.Edition.LastNew
	silentAt := s.SilentAt
	switch {
	case poll.Failure != nil && s.Down.IsZero() && !poll.FailingSince.IsZero():
		return poll.FailingSince.Add(c.alertAfter)
	case poll.Failure != nil || lastNew.IsZero() || !feed.HasCopy():
		return time.Time{}
	case !s.LastNew.Equal(lastNew):
		silentAt = lastNew.Add(c.shortestSilence())
	}
	if silentAt.IsZero() || silentAt.After(c.now) {
		return silentAt
	}
	// Only a poll can show that the feed answers and still has nothing new.
	nextPoll, _ := feed.NextPoll()
	return feeds.Later(nextPoll, c.now)
}
