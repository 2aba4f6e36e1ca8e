package scale

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/world"
)

// traffic is what the publisher's hosts saw.
type traffic struct {
	unchanged atomic.Int64

	mu       sync.Mutex
	arrivals [][]time.Time // by host
}

func newTraffic(hosts int) *traffic { return &traffic{arrivals: make([][]time.Time, hosts)} }

func (t *traffic) note(poll world.Poll) {
	if poll.NotModified {
		t.unchanged.Add(1)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arrivals[poll.Host] = append(t.arrivals[poll.Host], poll.At)
}

func (t *traffic) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.arrivals)
}

// closest describes the least time between two requests to a host. On a busy
// machine one may be noticed late, so only three within a second are a burst.
func (t *traffic) closest() (gap string, burst error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	least := time.Duration(math.MaxInt64)
	for host, times := range t.arrivals {
		slices.SortFunc(times, time.Time.Compare)
		for i := 1; i < len(times); i++ {
			least = min(least, times[i].Sub(times[i-1]))
			if i > 1 && times[i].Sub(times[i-2]) < time.Second {
				burst = fmt.Errorf("host %d got three requests in %s", host, times[i].Sub(times[i-2]))
			}
		}
	}
	if least == math.MaxInt64 {
		return "none got two", nil
	}
	return report.Time(least), burst
}
