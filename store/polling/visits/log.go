// Package visits times a feed's polls by when its readers come. It does no I/O,
// so the store and the simulator run the same code.
package visits

import (
	"slices"
	"time"
)

const (
	// MinGap is the least time between two logged visits. Reads within it are one visit.
	MinGap = 10 * time.Minute
	// keptVisits is enough to see a day of up to maxCycle visits repeat.
	keptVisits = 24
	// minVisits is how many it takes to say anything of a feed's readers.
	minVisits = 3

	// A feed with busyVisits within busySpan is read so often that the timing of
	// its polls cannot matter. Nothing is logged for busyPause, to save writes.
	busyVisits = 6
	busySpan   = 70 * time.Minute
	busyPause  = 6 * time.Hour

	// indirectMemory is how long a feed counts as read through a view.
	indirectMemory = 14 * 24 * time.Hour
)

// A Log holds the times at which a feed was last read, by anyone.
type Log struct {
	// Times are Unix seconds, oldest first. Copies of a Log share the slice, so it is never written to.
	Times []int64 `cbor:"1,keyasint,omitempty"`
	// Indirect is the last visit through a view or a merged feed, which cannot wait for a poll.
	Indirect time.Time `cbor:"2,keyasint,omitzero"`
	// Busy is when the feed was last found to be read all the time.
	Busy time.Time `cbor:"3,keyasint,omitzero"`
}

// Add logs a visit, and reports whether that changed the log.
func (l *Log) Add(at time.Time, indirect bool) bool {
	if at.Sub(l.Busy).Abs() < busyPause {
		return false
	}
	newlyIndirect := indirect && at.Sub(l.Indirect).Abs() > indirectMemory/2
	if newlyIndirect {
		l.Indirect = at
	}
	if len(l.Times) > 0 && at.Sub(l.last()).Abs() < MinGap {
		return newlyIndirect
	}
	// Later times were logged by a clock that was fast.
	earlier, _ := slices.BinarySearch(l.Times, at.Unix())
	l.Times = slices.Concat(l.Times[max(0, earlier+1-keptVisits):earlier], []int64{at.Unix()})
	if n := len(l.Times); n >= busyVisits && at.Sub(time.Unix(l.Times[n-busyVisits], 0)) < busySpan {
		l.Times = nil
		l.Busy = at
	}
	return true
}

// Known reports whether there are enough visits to time a poll by.
func (l *Log) Known() bool { return len(l.Times) >= minVisits }

func (l *Log) last() time.Time { return time.Unix(l.Times[len(l.Times)-1], 0).UTC() }

func (l *Log) allDirect(now time.Time) bool { return now.Sub(l.Indirect) > indirectMemory }
