// Package schedule decides when to poll a feed next. Every strategy is a pure
// function of a small State and the latest poll, so the daemon and the
// simulator run the same code.
package schedule

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Strategy names a rule for choosing the next poll.
type Strategy string

// The strategies; docs/scheduling.md describes each.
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
}

// Plan is the next poll.
type Plan struct {
	At     time.Time
	Reason string // one plain sentence
}

// Next learns from a poll and plans the following one. It changes none of its
// arguments. Repeating the last poll's time with nothing new teaches nothing,
// so that call plans afresh under another policy.
func Next(policy Policy, state State, poll Poll) (Plan, State) {
	state.learn(poll)
	if policy.Urgent {
		return Plan{poll.At.Add(policy.Min), "The feed is marked urgent, so it is polled at the minimum interval."}, state
	}
	seconds, reason := state.choose(policy)
	wait := time.Duration(seconds) * time.Second
	switch {
	case policy.Max > 0 && wait > policy.Max:
		wait, reason = policy.Max, "The maximum interval comes before the strategy's own choice."
	case wait < policy.Min:
		wait, reason = policy.Min, "The strategy would poll sooner, but the minimum interval holds it back."
	}
	return Plan{poll.At.Add(wait), reason}, state
}

// choose returns the strategy's own wait after the last poll, in seconds.
func (s *State) choose(policy Policy) (wait int64, reason string) {
	switch policy.Strategy {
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
		return s.auto(policy)
	}
}
