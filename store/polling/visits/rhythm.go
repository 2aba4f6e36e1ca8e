package visits

import (
	"iter"
	"math"
	"time"
)

const (
	// maxCycle is the most visits in one period of a rhythm: those of several
	// readers with one interval, or of one reader at fixed times of day.
	maxCycle = 8
	// minRepeats is how many visits must have come a period after another.
	minRepeats = 4
	// A visit keeps the rhythm if it is off by at most maxDeviation, and by a
	// twelfth of the mean gap between visits.
	maxDeviation   = 5 * time.Minute
	deviationShare = 12
	// anchors is how many periods back a prediction looks for the earliest phase.
	anchors = 4
)

// A rhythm says that visits repeat after a period.
type rhythm struct {
	times []int64 // the latest visits, which all keep it
	cycle int     // visits in a period
	// period and deviation, the most that any visit was off, are in seconds.
	period, deviation float64
}

// rhythm returns the shortest rhythm that the latest visits keep, unless the next is overdue.
func (l *Log) rhythm(now time.Time) (rhythm, bool) {
	for cycle := 1; cycle <= maxCycle; cycle++ {
		if r, ok := fit(l.Times, cycle); ok {
			return r, now.Sub(r.visit(0)) < 2*maxDeviation
		}
	}
	return rhythm{}, false
}

func fit(times []int64, cycle int) (rhythm, bool) {
	needed := max(minRepeats, cycle)
	if len(times) < cycle+needed {
		return rhythm{}, false
	}
	span := func(i int) float64 { return float64(times[i] - times[i-cycle]) }
	last := len(times) - 1
	tolerance := min(maxDeviation.Seconds(), span(last)/float64(cycle)/deviationShare)
	repeats := 0
	total := 0.0
	for i := last; i >= cycle && math.Abs(span(i)-span(last)) <= tolerance; i-- {
		repeats++
		total += span(i)
	}
	r := rhythm{times: times[len(times)-repeats-cycle:], cycle: cycle, period: total / float64(repeats)}
	for i := range repeats {
		r.deviation = max(r.deviation, math.Abs(span(last-i)-r.period))
	}
	return r, repeats >= needed
}

// visit returns about the earliest time for a coming visit, of which the next is number 0.
func (r rhythm) visit(n int) time.Time {
	earliest := math.Inf(1)
	for back := 1; back <= anchors; back++ {
		if i := len(r.times) + n%r.cycle - back*r.cycle; i >= 0 {
			earliest = min(earliest, float64(r.times[i])+float64(back+n/r.cycle)*r.period)
		}
	}
	return time.Unix(int64(earliest-r.deviation*2/3), 0).UTC()
}

// coming yields the coming visits without end.
func (r rhythm) coming() iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for n := 0; yield(r.visit(n)); {
			n++
		}
	}
}

func (r rhythm) meanGap() time.Duration {
	return time.Duration(r.period / float64(r.cycle) * float64(time.Second))
}
