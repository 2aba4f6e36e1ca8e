package service

import (
	"slices"
	"time"

	"feedweir/store/duration"

	"feedweir/store/feeds"
)

// Beside a feed's own states, a list can show these.
const (
	stateStray  feeds.State = "stray"  // a reader asked for it, and it has never worked
	stateMissed feeds.State = "missed" // its whole window lately turned over
)

// missedFor is how long the operator is told of a window that turned over.
const missedFor = 7 * duration.Day

// ListStates returns the states that a list can show.
func ListStates() []feeds.State { return append(feeds.States(), stateMissed, stateStray) }

func (s *Service) stateOf(feed *feeds.Feed) feeds.State {
	if feed.Stray() {
		return stateStray
	}
	return s.shownState(feed.State())
}

func (s *Service) shownState(stored feeds.State) feeds.State {
	if stored == feeds.StatePushed && s.Config.PublicURL == "" {
		return feeds.StatePolled // its hub can no longer reach us
	}
	return stored
}

func mayHaveMissed(feed *feeds.Feed, now time.Time) bool {
	return feed.Edition.TurnedOver.After(now.Add(-missedFor))
}

// StateCounts counts feeds by state. One that may have missed entries is also counted under its own.
type StateCounts map[feeds.State]int

func (s *Service) countIn(c StateCounts, feed *feeds.Feed, now time.Time) {
	c[s.stateOf(feed)]++
	if mayHaveMissed(feed, now) {
		c[stateMissed]++
	}
}

// Total leaves out strays.
func (c StateCounts) Total() (total int) {
	for _, state := range feeds.States() {
		total += c[state]
	}
	return total
}

// A StateCount is one entry of StateCounts.
type StateCount struct {
	State feeds.State
	Count int
}

// InOrder lists the states that have a feed, and those named even if they have none.
func (c StateCounts) InOrder(always ...feeds.State) (all []StateCount) {
	for _, state := range ListStates() {
		if c[state] > 0 || slices.Contains(always, state) {
			all = append(all, StateCount{state, c[state]})
		}
	}
	return all
}

// Of returns the count of one state.
func (c StateCounts) Of(state feeds.State) int { return c[state] }
