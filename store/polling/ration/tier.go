package ration

import (
	"math/bits"
	"time"
)

// A Tier is a part of a host's queue, in which feeds go by due time. A choice
// among tiers looks only at their heads, so it costs the same on any host.
//
// The numbers are in stored keys, which are found again through TierOf. So
// neither may change without a migration.
type Tier uint8

// The tiers. Those after First hold routine polls, by their slack.
const (
	Waiting Tier = iota // a person waits
	Plain               // nothing is known of the poll's worth
	Urgent              // the operator marked the feed
	First               // a first fetch that nobody waits for
	graded
)

const (
	// grades is how many graded tiers there are. Slack doubles from one to
	// the next, and has an end, so that even a dormant feed's turn comes.
	grades = 16
	// plainSlack is that of an hourly poll.
	plainSlack = 30 * time.Minute
)

// TierOf returns where a poll that nobody waits for is queued.
func TierOf(s Share) Tier {
	switch {
	case s.First:
		return First
	case s.Urgent:
		return Urgent
	case s.Slack <= 0:
		return Plain
	}
	return graded + Tier(min(bits.Len64(uint64(s.Slack/time.Second)), grades-1))
}

func (t Tier) slack() time.Duration {
	if t < graded {
		return plainSlack
	}
	return time.Second << min(t-graded, grades-1) * 3 / 4
}
