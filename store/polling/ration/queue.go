package ration

import (
	"slices"
	"time"
)

const (
	// So many urgent polls, or first fetches, in a row may pass others that are due.
	urgentRun = 3
	firstRun  = 2
	// A poll that has just come due counts as so many requests late, so that a
	// short queue goes by worth alone.
	headStart = 16
)

// A Queue sums up a host's queued feeds, which its owner keeps. Its size does not grow with them.
type Queue struct {
	Heads []Head `cbor:"1,keyasint,omitempty"`
	// Demand is the sum of the feeds' Share.Demand, and UrgentDemand the urgent ones' part.
	Demand       int `cbor:"2,keyasint,omitempty"`
	UrgentDemand int `cbor:"3,keyasint,omitempty"`
	Unfetched    int `cbor:"4,keyasint,omitempty"` // feeds in the tier First

	UrgentInARow int `cbor:"5,keyasint,omitempty"`
	FirstInARow  int `cbor:"6,keyasint,omitempty"` // since the last routine poll
}

// A Head is the front of a tier that is not empty.
type Head struct {
	Tier Tier      `cbor:"1,keyasint"`
	Due  time.Time `cbor:"2,keyasint"`
}

// Add counts a feed in.
func (q *Queue) Add(tier Tier, due time.Time, demand int) {
	q.count(tier, 1, demand)
	if head := q.Head(tier); head.IsZero() || due.Before(head) {
		q.SetHead(tier, due)
	}
}

// Remove counts a feed out. If it was its tier's first, SetHead must follow.
func (q *Queue) Remove(tier Tier, demand int) { q.count(tier, -1, -demand) }

func (q *Queue) count(tier Tier, feeds, demand int) {
	q.Demand += demand
	switch tier {
	case Urgent:
		q.UrgentDemand += demand
	case First:
		q.Unfetched += feeds
	}
}

// Head returns when a tier's first feed is due, or zero if it has none.
func (q *Queue) Head(tier Tier) time.Time {
	for _, head := range q.Heads {
		if head.Tier == tier {
			return head.Due
		}
	}
	return time.Time{}
}

// SetHead says when a tier's first feed is due, or with zero that it has none.
func (q *Queue) SetHead(tier Tier, due time.Time) {
	q.Heads = slices.DeleteFunc(q.Heads, func(head Head) bool { return head.Tier == tier })
	if !due.IsZero() {
		q.Heads = append(q.Heads, Head{tier, due})
	}
}

// Earliest returns when the first poll that nobody waits for is due, or zero if there is none.
func (q *Queue) Earliest() (due time.Time) {
	for _, head := range q.Heads {
		if head.Tier != Waiting && (due.IsZero() || head.Due.Before(due)) {
			due = head.Due
		}
	}
	return due
}

// Next returns the tier that gets the host's next request, or false if none is due.
//
// A person goes first. Then urgent feeds, which leave every fourth request to
// the others. Then first fetches, which leave every third to routine polls. Of
// those, the one goes whose lateness has cost most: a news feed with a slack
// of a minute, 5 minutes late, before a blog with a slack of an hour, 4 hours
// late. Any poll's cost grows without end, so none starves.
func (q *Queue) Next(gap time.Duration, now time.Time) (tier Tier, due bool) {
	var urgent, first, routine bool
	var highest float64
	for _, head := range q.Heads {
		switch late := now.Sub(head.Due); {
		case late < 0:
		case head.Tier == Waiting:
			return Waiting, true
		case head.Tier == Urgent:
			urgent = true
		case head.Tier == First:
			first = true
		default:
			cost := (late.Seconds() + headStart*gap.Seconds()) / head.Tier.slack().Seconds()
			if !routine || cost > highest || cost == highest && head.Tier < tier {
				tier = head.Tier
				highest = cost
				routine = true
			}
		}
	}
	switch {
	case urgent && (q.UrgentInARow < urgentRun || !first && !routine):
		return Urgent, true
	case first && (q.FirstInARow < firstRun || !routine):
		return First, true
	}
	return tier, routine
}

// Served notes that a tier has had a request.
func (q *Queue) Served(tier Tier) {
	switch tier {
	case Waiting:
	case Urgent:
		q.UrgentInARow = min(q.UrgentInARow+1, urgentRun)
	case First:
		q.UrgentInARow = 0
		q.FirstInARow = min(q.FirstInARow+1, firstRun)
	default:
		q.UrgentInARow = 0
		q.FirstInARow = 0
	}
}
