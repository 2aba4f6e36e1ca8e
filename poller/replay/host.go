package replay

import (
	"context"
	"iter"
	"time"

	"feedweir/store/polling/ration"
	"feedweir/store/polling/visits"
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
		feeds := make([]follower, len(traces))
		enrolled := make([]time.Time, len(traces))
		for i := range traces {
			feeds[i] = r.follow(&traces[i])
			feeds[i].reader.delay.Queue = ration.Round(len(traces), r.hostGap)
			feeds[i].reader.hostFeeds = len(traces)
			enrolled[i] = traces[i].Enrolled
		}
		ration.Simulate(ctx, r.hostGap, enrolled, func(i int, now time.Time, price float64, demand int) (time.Time, ration.Share) {
			listed := now
			if visit := feeds[i].reader.waiting; now.Sub(visit) <= visits.MaxWait {
				listed = visit
			}
			if now.After(enrolled[i]) && !yield(i, listed) {
				stop()
			}
			if traces[i].over(listed) {
				return time.Time{}, ration.Share{}
			}
			feeds[i].reader.hostDemand = demand
			return feeds[i].poll(now, price)
		})
	}
}
