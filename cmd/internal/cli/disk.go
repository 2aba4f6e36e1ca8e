package cli

import (
	"context"
	"time"
)

// watchDisk starts maintenance when the disk fills up, as the store's own garbage may be why.
func (d *daemon) watchDisk(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for wasFull := false; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		full := d.store.Writable() != nil
		if full && !wasFull {
			d.maintenance.Start()
		}
		wasFull = full
	}
}
