package proxy

import (
	"context"
	"hash/maphash"
	"math"
	"runtime"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
)

// A bodyCache holds bodies, each compressed once, in a bounded amount of memory.
type bodyCache struct {
	windows *otter.Cache[variant, *body]
	// rest holds what only a few readers want, and not for long; chosen, what they can ask for in endless ways.
	rest, chosen *otter.Cache[variant, *body]
	// Loading and compressing take memory that the caches do not count yet, so they go by turns.
	windowBuilds, otherBuilds buildLimit
	filters                   *semaphore.Weighted
	inUse                     bodiesInUse
	outgoing                  outgoing
	popular                   popular
	seed                      maphash.Seed // of pieces
}

// A buildLimit bounds the bodies that are built at once. Large ones are counted apart, so that they hold up no small one.
type buildLimit struct{ small, large *semaphore.Weighted }

const largeBody = 2 << 20

func newBodyCache(size int64) *bodyCache {
	weigh := func(v variant, b *body) uint32 {
		return uint32(min(cap(b.bytes)+2*len(v.params.query)+len(v.base)+len(v.address)+512, math.MaxUint32))
	}
	brief := func(size int64) *otter.Cache[variant, *body] {
		return otter.Must(&otter.Options[variant, *body]{
			MaximumWeight: uint64(max(1, size)), Weigher: weigh,
			ExpiryCalculator: otter.ExpiryWriting[variant, *body](10 * time.Minute),
		})
	}
	cores := int64(runtime.GOMAXPROCS(0))
	return &bodyCache{
		windows: otter.Must(&otter.Options[variant, *body]{MaximumWeight: uint64(max(1, size-size/8)), Weigher: weigh}),
		rest:    brief(size / 16), chosen: brief(size / 16),

		windowBuilds: buildLimit{semaphore.NewWeighted(8), semaphore.NewWeighted(1)},
		// A catch-up may be several megabytes, however small its feed.
		otherBuilds: buildLimit{semaphore.NewWeighted(min(cores, 4)), semaphore.NewWeighted(1)},
		filters:     semaphore.NewWeighted(max(1, min(cores/2, 4))),
		seed:        maphash.MakeSeed(),
		outgoing:    outgoing{memory: budget{limit: size / 2}, disk: budget{limit: max(16*size, 1<<30)}},
		popular:     popular{largest: int(size / 8 / popularFiles)},
	}
}

func (c *bodyCache) close() {
	c.rest.StopAllGoroutines()
	c.chosen.StopAllGoroutines()
	c.popular.close()
}

func (c *bodyCache) size() int64 {
	return int64(c.windows.WeightedSize() + c.rest.WeightedSize() + c.chosen.WeightedSize())
}

// cacheOf returns where a variant is kept.
func (c *bodyCache) cacheOf(v *variant) *otter.Cache[variant, *body] {
	switch {
	case v.params.chosen():
		return c.chosen
	case v.shared():
		return c.windows
	default:
		return c.rest
	}
}

func (c *bodyCache) forget(window variant) {
	for _, window.params.json = range [...]bool{false, true} {
		for window.coding = range codings {
			c.windows.Invalidate(window)
		}
	}
}

// turn waits for a turn to handle a body of some size.
func (l buildLimit) turn(ctx context.Context, size int) (done func(), err error) {
	limit := l.small
	if size > largeBody {
		limit = l.large
	}
	if err := limit.Acquire(ctx, 1); err != nil {
		return nil, errBusy
	}
	return func() { limit.Release(1) }, nil
}
