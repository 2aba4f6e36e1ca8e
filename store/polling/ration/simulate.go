package ration

import (
	"container/heap"
	"context"
	"time"
)

// Simulate does what the store does for one host, with its feeds in memory and
// polls that take no time. Feed i is added at enrolled[i]. Poll is called for
// each request, the first fetches too, with the host's price and demand. It returns
// the feed's next, or zero for none. It ends when no feed is left, or the context is done.
func Simulate(ctx context.Context, gap time.Duration, enrolled []time.Time, poll func(feed int, now time.Time, price float64, demand int) (time.Time, Share)) {
	var queue Queue
	var tiers [graded + grades]byDue
	add := func(feed int, due time.Time, share Share) {
		tier := TierOf(share)
		heap.Push(&tiers[tier], queued{feed, due, share.Demand})
		queue.Add(tier, due, share.Demand)
	}
	for feed, at := range enrolled {
		add(feed, at, Share{First: true})
	}
	for now := queue.Earliest(); !now.IsZero() && ctx.Err() == nil; {
		tier, due := queue.Next(gap, now)
		if !due {
			now = queue.Earliest()
			continue
		}
		price := queue.Price(gap)
		demand := queue.Demand
		taken := heap.Pop(&tiers[tier]).(queued)
		queue.Served(tier)
		queue.Remove(tier, taken.demand)
		queue.SetHead(tier, tiers[tier].head())
		if next, share := poll(taken.feed, now, price, demand); !next.IsZero() {
			add(taken.feed, next, share)
		}
		now = now.Add(Spacing(gap))
	}
}

type queued struct {
	feed   int
	due    time.Time
	demand int
}

// byDue is a heap of feeds, the earliest due first.
type byDue []queued

func (h byDue) head() time.Time {
	if len(h) == 0 {
		return time.Time{}
	}
	return h[0].due
}

func (h byDue) Len() int      { return len(h) }
func (h byDue) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byDue) Push(x any)   { *h = append(*h, x.(queued)) }

func (h byDue) Less(i, j int) bool {
	return h[i].due.Before(h[j].due) || h[i].due.Equal(h[j].due) && h[i].feed < h[j].feed
}

func (h *byDue) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
