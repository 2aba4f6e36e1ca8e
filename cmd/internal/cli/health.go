package cli

import (
	"context"
	"time"
)

// watchHealth announces feeds that fail or fall silent, and keeps those that
// are read as events from going idle. It waits first, so that after an absence
// the poller has had time to try failing feeds again.
func (d *daemon) watchHealth(ctx context.Context) {
	alertAfter, idleAfter := time.Duration(d.flags.AlertAfter), time.Duration(d.flags.IdleAfter)
	every := min(alertAfter/10, 15*time.Minute)
	if idleAfter > 0 {
		every = min(every, idleAfter/10)
	}
	for {
		select {
		case <-time.After(max(every, 100*time.Millisecond)):
		case <-ctx.Done():
			return
		}
		err := d.store.Events.CheckHealth(ctx, alertAfter)
		if err == nil && idleAfter > 0 {
			err = d.store.VisitFollowed(ctx, idleAfter/4)
		}
		if err != nil && ctx.Err() == nil {
			d.log.Warn("could not check the feeds' health", "error", err)
		}
	}
}
