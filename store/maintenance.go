package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/store/internal/engine"
)

const (
	// Small batches keep each transaction short, and its records' bytes few.
	pruneBatch = 16
	// keptStrays is how long a failed first fetch is remembered past its back-off.
	keptStrays = time.Hour
)

// A Sweep counts what one maintenance pass deleted.
type Sweep struct {
	Entries       int // archived entries past their retention
	Subscriptions int // WebSub records past their leases
	Strays        int // feeds that a reader asked for and that never worked
	Other         int // unused hosts, old tallies, logins and imports
	// Size of the store before and after.
	BytesBefore, BytesAfter int64
}

// Maintain deletes what has expired and reclaims its space, in small
// transactions, so it may be killed at any point. It goes on past a step that
// fails. It fails with ErrBusy if a pass is running, on this node or another.
func (s *Store) Maintain(ctx context.Context, retention time.Duration) (sweep Sweep, err error) {
	ctx, release, err := s.exclusive(engine.Reclaiming(ctx), "maintenance")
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
	sweep.BytesBefore, err = s.Size(ctx)
	step("measure the store", err)
	step("prune the archive", s.pruneArchive(ctx, retention, &sweep))
	step("expire WebSub's records", s.sweepWebSub(ctx, &sweep))
	step("forget strays", s.forgetStrays(ctx, &sweep))
	step("forget hosts", s.forgetHosts(ctx, &sweep))
	for _, expiring := range []engine.Table{engine.Hours, engine.Logins, engine.Imports} {
		step("expire "+string(expiring), s.expire(ctx, expiring, &sweep.Other))
	}
	step("optimise", s.engine.Optimise(ctx))
	sweep.BytesAfter, err = s.Size(ctx)
	step("measure the store", err)
	return sweep, errors.Join(errs...)
}

// drain calls handle for each record of a table that is due at a time, until
// none is left. Handle must delete the record or make it due later, and returns
// how much to add to total.
func (s *Store) drain(ctx context.Context, table engine.Table, at time.Time, total *int, handle func(*txn, engine.Record) (int, error)) error {
	for more := true; more; {
		var sum int
		err := s.update(ctx, func(t *txn) error {
			records, err := t.LockDue(table, at, pruneBatch)
			if err != nil {
				return err
			}
			sum, more = 0, len(records) == pruneBatch
			for _, record := range records {
				n, err := handle(t, record)
				if err != nil {
					return err
				}
				sum += n
			}
			return nil
		})
		if err != nil {
			return err
		}
		*total += sum
	}
	return nil
}

// expire deletes the due records of a table whose due times are expiry times.
func (s *Store) expire(ctx context.Context, table engine.Table, total *int) error {
	return s.drain(ctx, table, s.Now(), total, func(t *txn, record engine.Record) (int, error) {
		return 1, t.Delete(table, record.Key)
	})
}

func (s *Store) pruneArchive(ctx context.Context, retention time.Duration, sweep *Sweep) error {
	return s.drain(ctx, archive.name(), s.Now().Add(-retention), &sweep.Entries, func(t *txn, record engine.Record) (int, error) {
		id, version := splitArchiveKey(record.Key)
		feed, err := orZero(feeds.get(t, id))
		if err == nil && feed.Edition.Archive.Last == version {
			_, err = orZero(t.changeFeed(id, func(feed *Feed) error {
				if feed.Edition.Archive.Last == version {
					feed.Edition.Archive = ArchiveInfo{}
					feed.Edition.Revision++
				}
				return nil
			}))
		}
		if err != nil {
			return 0, err
		}
		expired, _ := unseal[batch](record.Value) // a damaged one goes all the same
		return len(expired.Entries), archive.delete(t, record.Key)
	})
}

func (s *Store) forgetStrays(ctx context.Context, sweep *Sweep) error {
	forgotten := func(feed *Feed) bool { return feed.Stray() && s.Now().Sub(feed.Poll.Planned) > keptStrays }
	for feed, err := range s.Feeds(ctx) {
		if err == nil && forgotten(&feed) {
			if err = s.removeIf(ctx, feed.ID, forgotten); err == nil {
				sweep.Strays++
			}
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s *Store) forgetHosts(ctx context.Context, sweep *Sweep) error {
	unused := func(h *Host) bool {
		return h.Queued == 0 && h.Gap == 0 && s.Now().Sub(later(h.LastRequest, h.PausedUntil)) > 24*time.Hour
	}
	for host, err := range s.Hosts(ctx) {
		if err == nil && unused(&host) {
			sweep.Other++
			err = s.update(ctx, func(t *txn) error {
				host, err := orZero(hosts.lock(t, host.Name))
				if err != nil || !unused(&host) {
					return err
				}
				return hosts.delete(t, host.Name)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
