package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store"
	"feedweir/store/db"
)

// maintenance starts the store's housekeeping at random. It keeps no timer and
// stores no "last run", so no pattern of crashes can starve it or make it repeat.
type maintenance struct {
	store            *store.Store
	every, retention time.Duration
	backupDir        string // empty for no backups
	log              *slog.Logger

	running atomic.Bool
	wanted  chan struct{}
	last    atomic.Pointer[pass]
}

type pass struct {
	ended time.Time
	sweep store.Sweep
	err   error
}

func newMaintenance(s *store.Store, c *serveCmd, log *slog.Logger) *maintenance {
	return &maintenance{
		store: s, log: log, wanted: make(chan struct{}, 1),
		every: time.Duration(c.MaintenanceEvery), retention: time.Duration(c.Retention), backupDir: c.BackupDir,
	}
}

// trigger calls start, each second, with probability 1 s / mean.
func trigger(ctx context.Context, mean time.Duration, dice *rand.Rand, start func()) {
	// The first second is cut at random, so a process that lives for less gets its share too.
	timer := time.NewTimer(time.Duration(dice.Int64N(int64(time.Second))) + 1)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			timer.Reset(time.Second)
			if time.Duration(dice.Int64N(int64(mean))) < time.Second {
				start()
			}
		case <-ctx.Done():
			return
		}
	}
}

func (m *maintenance) run(ctx context.Context) {
	var rolling sync.WaitGroup
	defer rolling.Wait()
	rolling.Go(func() {
		trigger(ctx, m.every, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), func() { m.Start() })
	})
	for {
		select {
		case <-m.wanted:
			m.maintain(ctx)
			m.running.Store(false)
		case <-ctx.Done():
			return
		}
	}
}

func (m *maintenance) maintain(ctx context.Context) {
	began := time.Now()
	sweep, err := m.store.Maintain(ctx, m.retention)
	if errors.Is(err, db.ErrBusy) || ctx.Err() != nil {
		return
	}
	if m.backupDir != "" {
		if failure := backUpInto(ctx, m.store, m.backupDir); failure != nil && ctx.Err() == nil {
			err = errors.Join(err, fmt.Errorf("back up into --backup-dir: %w", failure))
		}
	}
	m.last.Store(&pass{time.Now(), sweep, err})
	if err != nil {
		m.log.Error("part of maintenance failed", "error", err)
	}
	m.log.Info("maintenance done", "entries", sweep.Entries, "subscriptions", sweep.Subscriptions, "strays", sweep.Strays,
		"other", sweep.Other, "bytes_before", sweep.BytesBefore, "bytes_after", sweep.BytesAfter, "took", time.Since(began).Round(time.Millisecond))
}

// Start begins a pass, and reports false if one is running.
func (m *maintenance) Start() bool {
	if !m.running.CompareAndSwap(false, true) {
		return false
	}
	m.wanted <- struct{}{}
	return true
}

// Running reports whether a pass is under way on this node.
func (m *maintenance) Running() bool { return m.running.Load() }

// Last returns the last pass of this process; at is zero if there was none.
func (m *maintenance) Last() (at time.Time, sweep store.Sweep, err error) {
	if last := m.last.Load(); last != nil {
		return last.ended, last.sweep, last.err
	}
	return time.Time{}, store.Sweep{}, nil
}
