package replay

import (
	"container/heap"
	"context"
	"iter"
	"time"

	"feedweir/store/ration"
)

// OnOneHost returns the rule with all feeds on one host, which allows a request
// every gap. First fetches wait their turn too: one that comes after enrolment
// counts as a poll. With a gap of zero each feed has a host to itself.
func (r Rule) OnOneHost(gap time.Duration) Rule {
	r.hostGap = gap
	return r
}

// pollsOnOneHost does what the store does for a host, with its queue in memory.
func (r Rule) pollsOnOneHost(ctx context.Context, traces []Trace) iter.Seq2[int, time.Time] {
	return func(yield func(int, time.Time) bool) {
		var queue hostQueue
		var turns ration.Turns
		var arrivals lane
		for i := range traces {
			heap.Push(&arrivals, &queued{index: i, due: traces[i].Enrolled, share: ration.Share{Lane: ration.First}})
		}
		for now := (time.Time{}); ctx.Err() == nil; {
			for len(arrivals) > 0 && !arrivals[0].due.After(now) {
				feed := heap.Pop(&arrivals).(*queued)
				feed.follower = follower{trace: &traces[feed.index], plan: r.start()}
				queue.add(feed)
			}
			heads := queue.heads()
			next, due := turns.Next(heads, r.hostGap, now)
			if !due {
				if len(arrivals) > 0 {
					heads = append(heads, ration.Head{Due: arrivals[0].due})
				}
				if now = ration.Earliest(heads); now.IsZero() {
					return
				}
				continue
			}
			price := ration.Price(queue.demand, r.hostGap)
			feed := queue.take(next)
			if now.After(feed.trace.Enrolled) && !yield(feed.index, now) {
				return
			}
			if !feed.trace.over(now) {
				feed.due, feed.share = feed.poll(now, price)
				queue.add(feed)
			}
			turns, now = turns.After(next), now.Add(ration.Spacing(r.hostGap))
		}
	}
}

// queued is a feed in its host's queue.
type queued struct {
	follower
	index int
	due   time.Time
	share ration.Share
}

type hostQueue struct {
	lanes  []lane // by number
	demand int
}

func (q *hostQueue) add(feed *queued) {
	for len(q.lanes) <= int(feed.share.Lane) {
		q.lanes = append(q.lanes, nil)
	}
	heap.Push(&q.lanes[feed.share.Lane], feed)
	q.demand += feed.share.Demand
}

func (q *hostQueue) take(l ration.Lane) *queued {
	feed := heap.Pop(&q.lanes[l]).(*queued)
	q.demand -= feed.share.Demand
	return feed
}

func (q *hostQueue) heads() []ration.Head {
	heads := make([]ration.Head, 0, len(q.lanes))
	for l, feeds := range q.lanes {
		if len(feeds) > 0 {
			heads = append(heads, ration.Head{Lane: ration.Lane(l), Due: feeds[0].due})
		}
	}
	return heads
}

// A lane is a heap of feeds, the earliest due first.
type lane []*queued

func (l lane) Len() int      { return len(l) }
func (l lane) Swap(i, j int) { l[i], l[j] = l[j], l[i] }
func (l *lane) Push(x any)   { *l = append(*l, x.(*queued)) }

func (l lane) Less(i, j int) bool {
	return l[i].due.Before(l[j].due) || l[i].due.Equal(l[j].due) && l[i].index < l[j].index
}

func (l *lane) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}
