package web

import (
	"slices"
	"time"

	"feedweir/store/feeds"
)

// Beside a feed's own states, a list can show these.
const (
	stateStray  feeds.State = "stray"  // a reader asked for it, and it has never worked
	stateMissed feeds.State = "missed" // its whole window lately turned over
)

// missedFor is how long the operator is told of a window that turned over.
const missedFor = 7 * day

func listStates() []feeds.State { return append(feeds.States(), stateMissed, stateStray) }

func (s *Server) stateOf(feed *feeds.Feed) feeds.State {
	if feed.Stray() {
		return stateStray
	}
	return s.shownState(feed.State())
}

func (s *Server) shownState(stored feeds.State) feeds.State {
	if stored == feeds.StatePushed && s.config.PublicURL == "" {
		return feeds.StatePolled // its hub can no longer reach us
	}
	return stored
}

func mayHaveMissed(feed *feeds.Feed, now time.Time) bool {
	return feed.Edition.TurnedOver.After(now.Add(-missedFor))
}

// stateCounts counts feeds by state. One that may have missed entries is also counted under its own.
type stateCounts map[feeds.State]int

func (s *Server) countIn(c stateCounts, feed *feeds.Feed, now time.Time) {
	c[s.stateOf(feed)]++
	if mayHaveMissed(feed, now) {
		c[stateMissed]++
	}
}

// Total leaves out strays.
func (c stateCounts) Total() (total int) {
	for _, state := range feeds.States() {
		total += c[state]
	}
	return total
}

// A stateCount is one entry of stateCounts.
type stateCount struct {
	State feeds.State
	Count int
}

// InOrder lists the states that have a feed, and those named even if they have none.
func (c stateCounts) InOrder(always ...feeds.State) (all []stateCount) {
	for _, state := range listStates() {
		if c[state] > 0 || slices.Contains(always, state) {
			all = append(all, stateCount{state, c[state]})
		}
	}
	return all
}

// Of returns the count of one state.
func (c stateCounts) Of(state feeds.State) int { return c[state] }
