package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"feedweir/store/work"
)

// runTasks does the background work that belongs to none of the daemon's parts.
func (d *daemon) runTasks(ctx context.Context) {
	work.Run(ctx, d.store, d.log,
		work.Task{Name: "verify the store", Do: d.verify},
		work.Task{Name: "bring the stored records up to date", Retry: time.Minute, Do: d.migrate},
		work.Task{Name: "save the tallies", Every: time.Second, WaitFirst: true, Quiet: true, Do: d.store.Tally.SaveCounts},
		work.Task{Name: "keep time", Every: time.Second, Quiet: true, Do: d.keepTime},
		d.maintenance.firstBackup(),
		work.Task{Name: "release held entries", Every: 10 * time.Second, Do: d.store.History.ReleaseHeld},
		d.watchDisk(),
		d.watchHealth(),
		d.watchFollowers(),
	)
}

// verify says so if the store has lost data. What is left is served all the same.
func (d *daemon) verify(ctx context.Context) error {
	if err := d.store.Verify(ctx); err != nil && ctx.Err() == nil {
		d.log.Error("the store is not whole", "error", err)
	}
	return nil
}

// migrate brings an earlier release's records up to date, while they are served.
func (d *daemon) migrate(ctx context.Context) error {
	if err := d.store.Migrate(ctx); err != nil {
		return err
	}
	d.log.Debug("the stored records are up to date")
	return nil
}

func (d *daemon) keepTime(ctx context.Context) error {
	return d.store.KeepTime(ctx, func(ctx context.Context) error {
		return errors.Join(d.poller.BringBack(ctx), d.store.Push.BringBack(ctx))
	})
}

// watchDisk starts maintenance when the disk fills up, as the store's own garbage may be why.
// It does again when there is room, for what that pass had to leave.
func (d *daemon) watchDisk() work.Task {
	wasFull := false
	return work.Task{Name: "watch the disk", Every: time.Second, WaitFirst: true, Do: func(context.Context) error {
		full := d.store.Writable() != nil
		if full != wasFull && d.maintenance.Start() {
			wasFull = full
		}
		return nil
	}}
}

// watchHealth announces feeds that fail or fall silent. It waits first, so that
// after an absence the poller has had time to try failing feeds again.
func (d *daemon) watchHealth() work.Task {
	alertAfter := time.Duration(d.flags.AlertAfter)
	check := func(ctx context.Context) error {
		// The sweep finishes a revocation that a kill cut short.
		return errors.Join(d.store.SweepKeys(ctx), d.store.Events.CheckHealth(ctx, alertAfter))
	}
	return work.Task{Name: "check the feeds' health", Every: tenthOf(alertAfter), WaitFirst: true, Do: check}
}

// watchFollowers has the feeds that are read as events polled promptly, and keeps them from going idle.
func (d *daemon) watchFollowers() work.Task {
	idleAfter := cmp.Or(time.Duration(d.flags.IdleAfter), 4*24*time.Hour)
	return d.store.FollowersTask(tenthOf(idleAfter), idleAfter/4)
}

// tenthOf returns how often to look for what takes a time to happen.
func tenthOf(wait time.Duration) time.Duration {
	return max(min(wait/10, 15*time.Minute), 100*time.Millisecond)
}
