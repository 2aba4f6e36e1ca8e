package store

import (
	"context"
	"time"

	"feedweir/store/internal/hosts"
	"feedweir/store/internal/imports"
	"feedweir/store/internal/ration"
)

// How a host's requests are shared out.
type (
	Share    = ration.Share
	Quota    = ration.Quota
	HostLoad = hosts.Load
	Backlog  = imports.Backlog
)

// SimulateHost queues and prices one host's polls as a Store does, but in memory
// and with polls that take no time. Feed i is added at enrolled[i]. Poll is
// called for each request, and returns the feed's next, or zero for none.
func SimulateHost(ctx context.Context, gap time.Duration, enrolled []time.Time, poll func(feed int, now time.Time, price float64) (time.Time, Share)) {
	ration.Simulate(ctx, gap, enrolled, poll)
}
