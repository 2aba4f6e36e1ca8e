package ration

import (
	"math/bits"
	"time"
)

// A Lane is a part of a host's queue, in which feeds go by due time. The
// numbers are stored.
type Lane uint8

// The lanes. Those after First hold routine polls, by how well they can wait; see LaneFor.
const (
	Waiting Lane = iota // a person waits
	Plain               // nothing is known of the poll's worth
	Urgent              // the operator marked the feed
	First               // a first fetch that nobody waits for
	graded
)

const (
	// grades is how many graded lanes there are. Patience doubles from one to
	// the next, and has an end, so that even a dormant feed's turn comes.
	grades = 16
	// plainPatience is that of an hourly poll.
	plainPatience = 30 * time.Minute
)

// LaneFor returns the lane of a routine poll. Patience is how late the poll may
// be before the waiting of its posts costs as much as one more request.
func LaneFor(patience time.Duration) Lane {
	return graded + Lane(min(bits.Len64(uint64(max(patience/time.Second, 0))), grades-1))
}

func (l Lane) patience() time.Duration {
	if l < graded {
		return plainPatience
	}
	return time.Second << min(l-graded, grades-1) * 3 / 4
}
