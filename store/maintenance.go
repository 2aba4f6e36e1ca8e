package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/hosts"
	"feedweir/store/push"
)

// keptStrays is how long a failed first fetch is remembered past its back-off.
const keptStrays = time.Hour

// A Sweep counts what one maintenance pass deleted.
type Sweep struct {
	Entries       int // archived entries past their retention
	Subscriptions int // WebSub records past their leases
	Strays        int // feeds that a reader asked for and that never worked
	Other         int // unused hosts, old tallies, logins, imports and records of the change log
	// Size of the store before and after.
	BytesBefore, BytesAfter int64
}

// Maintain deletes what has expired and reclaims its space, in small
// transactions, so it may be killed at any point. It goes on past a step that
// fails. It fails with ErrBusy if a pass is running, on this node or another.
func (s *Store) Maintain(ctx context.Context, retention time.Duration) (sweep Sweep, err error) {
	ctx, release, err := s.db.Exclusive(engine.Sweeping(ctx), "maintenance")
	if err != nil {
		return sweep, err
	}
	defer release()

	var errs []error
	step := func(name string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	other := func(deleted int, err error) error {
		sweep.Other += deleted
		return err
	}
	sweep.BytesBefore, err = s.Size(ctx)
	step("measure the store", err)
	sweep.Subscriptions, sweep.Other, err = push.Sweep(ctx, s.Push)
	step("expire WebSub's records", err)
	// The log goes first, as its events refer to the archive.
	step("prune the change log", other(changelog.Prune(ctx, s.db, retention)))
	step("sweep the keys' records", s.SweepKeys(ctx))
	sweep.Entries, err = history.Prune(ctx, s.History, retention)
	step("prune the archive", err)
	step("forget strays", s.forgetStrays(ctx, &sweep))
	step("count the feeds", catalog.Recount(ctx, s.db))
	step("repair the listing", listing.Repair(ctx, s.db))
	step("forget hosts", other(hosts.Sweep(ctx, s.db)))
	for _, expiring := range []engine.Table{engine.Hours, engine.Logins, engine.Imports, engine.Alerts} {
		step("expire "+string(expiring), other(s.db.Expire(ctx, expiring)))
	}
	step("optimise", s.db.Engine.Optimise(ctx))
	sweep.BytesAfter, err = s.Size(ctx)
	step("measure the store", err)
	if errors.Is(context.Cause(ctx), db.ErrBusy) {
		return sweep, db.ErrBusy // the lease ran out, as when the clock leaps, and another node has taken over
	}
	return sweep, errors.Join(errs...)
}

func (s *Store) forgetStrays(ctx context.Context, sweep *Sweep) error {
	forgotten := func(feed *feeds.Feed) bool { return feed.Stray() && s.Now().Sub(feed.Poll.Planned) > keptStrays }
	for feed, err := range s.Feeds.All(ctx) {
		if err == nil && forgotten(&feed) {
			err = s.removeIf(ctx, feed.ID, forgotten)
			if err == nil {
				sweep.Strays++
			}
		}
		if err != nil && !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	return nil
}
