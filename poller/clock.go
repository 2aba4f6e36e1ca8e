package poller

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/visits"
)

// BringBack mends what a fast clock has left in the records of hosts and feeds,
// so that polling goes on. It reads them all, and may be repeated.
func (p *Poller) BringBack(ctx context.Context) error {
	return errors.Join(
		p.store.Hosts.BringBack(ctx, p.config.HostGap),
		p.store.Feeds.UpdateFeeds(ctx, p.isAhead, p.bringBack),
	)
}

// pastTimes lists the times of things that have happened to a feed's polls.
func pastTimes(poll *feeds.PollState) []*time.Time {
	return []*time.Time{
		&poll.Started, &poll.Succeeded, &poll.FailingSince, &poll.Requested, &poll.Nudged,
		&poll.Audited, &poll.Awaited.Since, &poll.Announced.Tried,
	}
}

// longestWait is the furthest ahead that we would plan a feed's poll.
func (p *Poller) longestWait(feed *feeds.Feed) time.Duration {
	switch {
	case feed.Poll.Started.IsZero():
		return 0
	case feed.Poll.Failure != nil:
		return max(p.policy(feed).Max+db.Lease, hosts.MaxPause)
	default:
		return p.policy(feed).Max + db.Lease
	}
}

func (p *Poller) isAhead(feed *feeds.Feed) bool {
	limit := p.store.Now().Add(hosts.ClockSkew)
	latest := limit.Add(p.longestWait(feed))
	return feed.Poll.Planned.After(latest) || feed.Poll.Nudge.After(latest.Add(p.policy(feed).Max)) ||
		slices.ContainsFunc(pastTimes(&feed.Poll), func(at *time.Time) bool { return at.After(limit) })
}

// bringBack takes what happened in the future to have happened now, and plans from there.
func (p *Poller) bringBack(feed *feeds.Feed, journal *feeds.Journal) {
	poll := &feed.Poll
	now := p.store.Now()
	for _, at := range pastTimes(poll) {
		*at = db.BringBack(*at, now, 0)
	}
	for i := range journal.Fetches {
		journal.Fetches[i].At = db.BringBack(journal.Fetches[i].At, now, 0)
	}
	poll.Nudge = db.BringBack(poll.Nudge, now, p.floor(feed))
	poll.WorkaroundsUntil = db.BringBack(poll.WorkaroundsUntil, now, keptWorkarounds)
	poll.DistrustedUntil = db.BringBack(poll.DistrustedUntil, now, distrustFor)
	poll.Visits = visits.Log{}
	poll.Timing = visits.Timing{}
	if poll.Failure == nil && !poll.Succeeded.IsZero() {
		p.plan(feed, journal, poll.Succeeded, nil, nil) // which also rewinds what was learned
	} else {
		p.replan(feed, journal)
	}
	poll.Planned = db.BringBack(poll.Planned, now, p.longestWait(feed))
}
