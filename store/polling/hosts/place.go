package hosts

import (
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/ration"
)

// A Place is where a feed stands in its host's queue. The zero Place is nowhere.
type Place struct {
	FeedID string
	host   string
	tier   ration.Tier
	micros int64
	demand int
}

// PlaceOf returns the place that a feed, which may be nil, should have.
func PlaceOf(f *feeds.Feed) Place {
	if f == nil {
		return Place{}
	}
	at, _ := f.NextPoll()
	if at.IsZero() {
		return Place{}
	}
	p := Place{FeedID: f.ID, host: f.Host(), tier: ration.Waiting, micros: db.RoundUp(at).UnixMicro()}
	if f.Poll.Requested.IsZero() {
		share := shareAt(&f.Poll, at)
		p.tier = ration.TierOf(share)
		if hasDemand(p.tier) {
			p.demand = max(share.Demand, 0)
		}
	}
	return p
}

// shareAt returns the share of the poll at a time, which a hub may have moved from the plan's.
func shareAt(poll *feeds.PollState, at time.Time) ration.Share {
	const day, safetyPollsAWeek = 24 * time.Hour, 7
	share := poll.Share
	switch {
	case share.Slack == 0, at.Equal(poll.Timing.At):
	case at.Before(poll.Planned): // a post is known to wait
		share.Slack = min(share.Slack, time.Minute)
	case at.After(poll.Planned): // pushes bring the posts
		share.Slack = day
		share.Demand = min(share.Demand, safetyPollsAWeek)
	}
	return share
}

// hasDemand is false for the two tiers of format version 1, whose keys have no room for it.
func hasDemand(tier ration.Tier) bool { return tier > ration.Plain }

func (p Place) due() time.Time { return time.UnixMicro(p.micros).UTC() }

func hostPrefix(host string) string { return host + "\x00" }

func (p Place) prefix() string { return hostPrefix(p.host) + string([]byte{byte(p.tier)}) }

func (p Place) key() string {
	key := p.prefix() + engine.NumberKey(uint64(p.micros))
	if hasDemand(p.tier) {
		key += engine.NumberKey(uint64(p.demand))
	}
	return key + p.FeedID
}

func placeAt(host, key string) Place {
	const number = 8
	rest := key[len(hostPrefix(host)):]
	p := Place{host: host, tier: ration.Tier(rest[0]), micros: int64(engine.KeyNumber(rest[:1+number])), FeedID: rest[1+number:]}
	if hasDemand(p.tier) {
		p.demand = int(engine.KeyNumber(p.FeedID[:number]))
		p.FeedID = p.FeedID[number:]
	}
	return p
}
