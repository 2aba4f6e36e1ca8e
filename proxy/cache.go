package proxy

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
)

// A bodyCache holds bodies, each compressed once, in a bounded amount of memory.
type bodyCache struct {
	windows *otter.Cache[variant, *body]
	// rest holds what only a few readers want, and not for long.
	rest *otter.Cache[variant, *body]
	// Loading and compressing take memory that the caches do not count yet.
	// Large bodies have a lane of their own, so that they hold up no small one.
	small, large *semaphore.Weighted
	lingering    lingering

	mu sync.Mutex
	// room is what is left for bodies other than windows while they are sent.
	// Readers can ask for any number of those, and keep them alive by being slow.
	room int64
}

func newBodyCache(size int64) *bodyCache {
	weigh := func(_ variant, b *body) uint32 { return uint32(min(cap(b.bytes)+512, math.MaxUint32)) }
	return &bodyCache{
		windows: otter.Must(&otter.Options[variant, *body]{MaximumWeight: uint64(max(1, size-size/8)), Weigher: weigh}),
		rest: otter.Must(&otter.Options[variant, *body]{
			MaximumWeight: uint64(max(1, size/8)), Weigher: weigh,
			ExpiryCalculator: otter.ExpiryWriting[variant, *body](10 * time.Minute),
		}),
		small: semaphore.NewWeighted(8), large: semaphore.NewWeighted(1), room: max(size/2, 1),
	}
}

func (c *bodyCache) close() { c.rest.StopAllGoroutines() }

func (c *bodyCache) size() int64 { return int64(c.windows.WeightedSize() + c.rest.WeightedSize()) }

func (c *bodyCache) forget(window variant) {
	for window.coding = range codings {
		c.windows.Invalidate(window)
	}
}

// hold reports whether there is room to send a body. If so, release must follow.
func (c *bodyCache) hold(b *body) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *b.senders == 0 {
		if c.room <= 0 && len(b.bytes) > writePiece {
			return false
		}
		c.room -= int64(len(b.bytes))
	}
	*b.senders++
	return true
}

func (c *bodyCache) release(b *body) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if *b.senders--; *b.senders == 0 {
		c.room += int64(len(b.bytes))
	}
}

// work waits for a turn to handle a body of some size.
func (c *bodyCache) work(ctx context.Context, size int) (done func(), err error) {
	lane := c.small
	if size > 2<<20 {
		lane = c.large
	}
	if err := lane.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { lane.Release(1) }, nil
}
