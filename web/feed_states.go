package web

import (
	"slices"
	"time"

	"feedweir/store"
)

// Beside a feed's own states, a list can show these.
const (
	stateStray  store.State = "stray"  // a reader asked for it, and it has never worked
	stateMissed store.State = "missed" // its whole window lately turned over
)

// missedFor is how long the operator is told of a window that turned over.
const missedFor = 7 * day

func listStates() []store.State { return append(store.States(), stateMissed, stateStray) }

func (s *Server) stateOf(feed *store.Feed) store.State {
	if feed.Stray() {
		return stateStray
	}
	return s.shownState(feed.State())
}

func (s *Server) shownState(stored store.State) store.State {
	if stored == store.StatePushed && s.config.PublicURL == "" {
		return store.StatePolled // its hub can no longer reach us
	}
	return stored
}

func mayHaveMissed(feed *store.Feed, now time.Time) bool {
	return feed.Edition.TurnedOver.After(now.Add(-missedFor))
}

// stateCounts counts feeds by state. One that may have missed entries is also counted under its own.
type stateCounts map[store.State]int

func (s *Server) countIn(c stateCounts, feed *store.Feed, now time.Time) {
	c[s.stateOf(feed)]++
	if mayHaveMissed(feed, now) {
		c[stateMissed]++
	}
}

// Total leaves out strays.
func (c stateCounts) Total() (total int) {
	for _, state := range store.States() {
		total += c[state]
	}
	return total
}

// A stateCount is one entry of stateCounts.
type stateCount struct {
	State store.State
	Count int
}

// InOrder lists the states that have a feed, and those named even if they have none.
func (c stateCounts) InOrder(always ...store.State) (all []stateCount) {
	for _, state := range listStates() {
		if c[state] > 0 || slices.Contains(always, state) {
			all = append(all, stateCount{state, c[state]})
		}
	}
	return all
}

// Of returns the count of one state.
func (c stateCounts) Of(state store.State) int { return c[state] }
