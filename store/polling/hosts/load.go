package hosts

import (
	"fmt"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

// A Load sets what a host's feeds want against what it allows.
type Load struct {
	// Demand and Allowance are in requests an hour. With no gap, Allowance is zero.
	Demand, Allowance float64
	// Price is 1, or more once Demand passes Allowance.
	Price float64
	// Limited says that the host's rate-limit headers set the allowance.
	Limited bool
	// Unfetched counts the queued first fetches, and FetchedBy is about when they will be done.
	Unfetched int
	FetchedBy time.Time
}

// Load returns the host's load, given the default gap.
func (h *Host) Load(standardGap time.Duration, now time.Time) Load {
	const hoursPerWeek = 7 * 24
	gap := h.EffectiveGap(standardGap, now)
	load := Load{
		Demand: float64(h.Ration.Demand) / hoursPerWeek, Price: h.Ration.Price(gap),
		Limited: gap > h.ownGap(standardGap, now), Unfetched: h.Ration.Unfetched,
	}
	if gap > 0 {
		load.Allowance = float64(time.Hour) / float64(ration.Spacing(gap))
	}
	if load.Unfetched > 0 {
		load.FetchedBy = feeds.Later(now, h.opens(ration.First)).Add(h.Ration.TimeToFetchAll(gap))
	}
	return load
}

// NextPoll is Feed.NextPoll for a feed of this host, allowing for the host's
// pause and queue. For a first fetch it gives about the latest time.
func (h *Host) NextPoll(feed *feeds.Feed, standardGap time.Duration, now time.Time) (at time.Time, reason string) {
	at, reason = feed.NextPoll()
	tier := PlaceOf(feed).tier
	load := h.Load(standardGap, now)
	switch opens := h.opens(tier); {
	case at.IsZero():
	case tier == ration.First && load.Unfetched > 1 && !at.After(now):
		return load.FetchedBy, fmt.Sprintf("It is one of %d first fetches that wait at %s, and all should be done by then.", load.Unfetched, h.Name)
	case h.PausedUntil.After(feeds.Later(at, now)):
		return opens, h.Name + " asked us to wait."
	case opens.After(feeds.Later(at, now)):
		return opens, reason + " It waits for its turn at " + h.Name + "."
	case at.Before(now) && load.Price > 1:
		return at, reason + " It waits for its turn at " + h.Name + "."
	}
	return at, reason
}
