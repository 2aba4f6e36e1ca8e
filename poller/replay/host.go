package replay

import (
	"context"
	"iter"
	"time"

	"feedweir/store/polling/ration"
)

// OnOneHost returns the rule with all feeds on one host, which allows a request
// every gap. First fetches wait their turn too: one that comes after enrolment
// counts as a poll. With a gap of zero each feed has a host to itself.
func (r Rule) OnOneHost(gap time.Duration) Rule {
	r.hostGap = gap
	return r
}

// pollsOnOneHost leaves the order and the price of polls to the store's own code.
func (r Rule) pollsOnOneHost(ctx context.Context, traces []Trace) iter.Seq2[int, time.Time] {
	return func(yield func(int, time.Time) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		feeds, enrolled := make([]follower, len(traces)), make([]time.Time, len(traces))
		for i := range traces {
			feeds[i], enrolled[i] = follower{trace: &traces[i], plan: r.start()}, traces[i].Enrolled
		}
		ration.Simulate(ctx, r.hostGap, enrolled, func(i int, now time.Time, price float64) (time.Time, ration.Share) {
			if now.After(enrolled[i]) && !yield(i, now) {
				stop()
			}
			if traces[i].over(now) {
				return time.Time{}, ration.Share{}
			}
			return feeds[i].poll(now, price)
		})
	}
}
