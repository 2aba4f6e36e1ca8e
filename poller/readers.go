package poller

import (
	"time"

	"feedweir/poller/schedule"
	"feedweir/store/feeds"
	"feedweir/store/polling/visits"
)

// recentFetches is how many earlier fetches, with the latest, show a publisher's speed.
const recentFetches = 2

// readers describes a feed's readers to the schedule, or is nil if its next poll must not be moved for them.
func (p *Poller) readers(a *attempt, feed *feeds.Feed, journal *feeds.Journal, now time.Time) *schedule.Readers {
	hints := feed.Edition.Hints
	if feed.Poll.FollowedUntil.After(now) || hints.SkipHours != 0 || hints.SkipDays != 0 {
		return nil
	}
	delay := visits.Delay{Queue: a.claim.Round, Fetch: a.took}
	for _, fetch := range journal.Fetches[:min(len(journal.Fetches), recentFetches)] {
		delay.Fetch = max(delay.Fetch, fetch.Took)
	}
	return &schedule.Readers{
		Visits: feed.Poll.Visits, Delay: delay, Window: feed.Edition.Entries, Floor: p.floor(feed), Previous: feed.Poll.Timing,
		HostDemand: a.claim.HostDemand, HostFeeds: a.claim.HostFeeds,
	}
}
