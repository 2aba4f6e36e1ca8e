// Package schedule decides when to poll a feed next. Every strategy is a pure
// function of a small State and the latest poll, so the daemon and the
// simulator run the same code.
package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feedweir/store/polling/visits"
)

// Strategy names a rule for choosing the next poll.
type Strategy string

// The strategies; docs/internals/scheduling.md describes each.
const (
	Auto          Strategy = "auto"
	Fixed         Strategy = "fixed"
	Average       Strategy = "average"
	Backoff       Strategy = "backoff"
	AIMD          Strategy = "aimd"
	FirstPost     Strategy = "first-post"
	ActiveAverage Strategy = "active-average"
	Histogram     Strategy = "histogram"
)

// Strategies lists every strategy, Auto first.
func Strategies() []Strategy {
	return []Strategy{Auto, Fixed, Average, Backoff, AIMD, FirstPost, ActiveAverage, Histogram}
}

// ParseStrategy returns the strategy of that name, or an error that lists the names.
func ParseStrategy(name string) (Strategy, error) {
	if slices.Contains(Strategies(), Strategy(name)) {
		return Strategy(name), nil
	}
	var names []string
	for _, s := range Strategies() {
		names = append(names, string(s))
	}
	return "", fmt.Errorf("unknown strategy %q: use one of %s", name, strings.Join(names, ", "))
}

// DefaultEagerness is the Eagerness at which Auto's published figures hold.
const DefaultEagerness float64 = 1

// Policy is what the operator chose for a feed.
type Policy struct {
	// Strategy is Auto when empty or unknown.
	Strategy Strategy
	// Urgent polls at Min, whatever the strategy says.
	Urgent bool
	// Min and Max bound every wait, and outrank a strategy's own bounds.
	// A Max of zero sets no bound.
	Min, Max time.Duration
	// Eagerness trades requests for freshness: Auto's polls are about
	// proportional to it. Zero means DefaultEagerness.
	Eagerness float64
	// Price is what a request costs at the feed's host, where 1 or less is the
	// usual. Auto's waits grow with its square root.
	Price float64
}

// Post is one entry of a feed.
type Post struct {
	Dated time.Time // the publisher's date; zero if there is none
	Seen  time.Time // when we first saw it
}

// Poll is the outcome of one successful look at a feed.
type Poll struct {
	At time.Time
	// New holds, in any order, the entries first seen since the previous Poll,
	// pushed ones included. On the first poll it is the whole document.
	New []Post
	// Readers is nil unless the next poll may be timed for them. Only Auto does so, and only once for each poll.
	Readers *Readers
}

// Plan is the next poll.
type Plan struct {
	At     time.Time
	Reason string // one plain sentence
	// Slack is how late the poll may be before the waiting of its posts
	// costs as much as one more request at the usual price.
	Slack time.Duration
	// Demand is the polls a week that the feed would get at the usual price.
	Demand int
	// Timing may move the poll from At, for the feed's readers.
	Timing visits.Timing
}

// Next learns from a poll and plans the following one. It changes none of its
// arguments. Repeating the last poll's time with nothing new teaches nothing,
// so that call plans afresh under another policy.
func Next(policy Policy, state State, poll Poll) (Plan, State) {
	state.learn(poll)
	if policy.Urgent {
		return steady(policy.Min, "The feed is marked urgent, so it is polled at the minimum interval.").within(policy).from(poll.At), state
	}
	if wait, reason := state.classic(policy.Strategy); wait > 0 {
		return steady(time.Duration(wait)*time.Second, reason).within(policy).from(poll.At), state
	}
	var auto autoPlan
	choice := auto.choose(&state, policy).within(policy)
	plan := choice.from(poll.At)
	if poll.Readers != nil {
		plan.Timing = state.timeFor(poll.Readers, &auto, policy, poll.At, choice)
	}
	return plan, state
}

// A choice is a Plan, counted from the last poll.
type choice struct {
	wait, slack time.Duration
	demand      int
	reason      string
}

// steady is the choice of a rule that has no forecast. Its wait is taken to be
// the best one for posts that come at an even rate.
func steady(wait time.Duration, reason string) choice {
	return choice{wait, wait / 2, PerWeek(wait), reason}
}

// PerWeek is the Demand of polls that are a wait apart.
func PerWeek(wait time.Duration) int { return int(max(1, week*time.Second/max(wait, time.Second))) }

func (c choice) within(policy Policy) choice {
	c.demand = min(c.demand, PerWeek(policy.Min))
	if policy.Max > 0 {
		c.demand = max(c.demand, PerWeek(policy.Max))
	}
	switch {
	case policy.Max > 0 && c.wait > policy.Max:
		c.wait = policy.Max
		c.reason = "The maximum interval comes before the strategy's own choice."
	case c.wait < policy.Min:
		c.wait = policy.Min
		c.reason = "The strategy would poll sooner, but the minimum interval holds it back."
	}
	c.slack = max(min(c.slack, c.wait/2), 1)
	return c
}

func (c choice) from(polled time.Time) Plan {
	return Plan{At: polled.Add(c.wait), Reason: c.reason, Slack: c.slack, Demand: c.demand}
}

// classic returns the strategy's wait in seconds, or zero if it is not one of the classic ones.
func (s *State) classic(strategy Strategy) (wait int64, reason string) {
	switch strategy {
	case Fixed:
		return hour, "The fixed strategy polls every hour."
	case Average:
		return s.average()
	case Backoff:
		return s.backoffWait, "The wait doubles after an empty poll and shrinks by an hour after a find."
	case AIMD:
		return s.aimdWait, "The wait halves after a find and grows by an hour after an empty poll."
	case FirstPost:
		return s.firstPost()
	case ActiveAverage:
		return s.activeAverage()
	case Histogram:
		return s.histogram()
	default:
		return 0, ""
	}
}
