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
	"feedweir/store/work"
)

// maintenance starts the store's housekeeping at random. It keeps no timer and
// stores no "last run", so no pattern of crashes can starve it or make it repeat.
type maintenance struct {
	store            *store.Store
	every, retention time.Duration
	backups          backupFolder
	log              *slog.Logger

	backingUp sync.Mutex
	running   atomic.Bool
	wanted    chan struct{}
	last      atomic.Pointer[pass]
}

type pass struct {
	ended time.Time
	sweep store.Sweep
	err   error
}

func newMaintenance(s *store.Store, c *serveCmd, log *slog.Logger) *maintenance {
	return &maintenance{
		store: s, log: log, wanted: make(chan struct{}, 1),
		every: time.Duration(c.MaintenanceEvery), retention: time.Duration(c.Retention), backups: c.backupFolder(),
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
	// A process that never lives for a minute must also get on in time.
	_ = m.store.SaveClock(ctx) // the pass meets the same error
	sweep, err := m.store.Maintain(ctx, m.retention)
	if errors.Is(err, db.ErrBusy) || ctx.Err() != nil {
		return
	}
	err = errors.Join(err, m.backUp(ctx))
	if ctx.Err() != nil {
		return
	}
	m.last.Store(&pass{time.Now(), sweep, err})
	if err != nil {
		m.log.Error("part of maintenance failed", "error", err)
	}
	m.log.Info("maintenance done", "entries", sweep.Entries, "subscriptions", sweep.Subscriptions, "strays", sweep.Strays,
		"other", sweep.Other, "bytes_before", sweep.BytesBefore, "bytes_after", sweep.BytesAfter, "took", time.Since(began).Round(time.Millisecond))
}

func (m *maintenance) backUp(ctx context.Context) error {
	if m.backups.dir == "" {
		return nil
	}
	m.backingUp.Lock()
	defer m.backingUp.Unlock()
	err := m.backups.add(ctx, m.store)
	if errors.Is(err, errNoRoomForBackup) {
		m.log.Warn("made no backup", "error", err)
	} else if err != nil {
		return fmt.Errorf("back up into %s: %w", m.backups.dir, err)
	}
	return nil
}

// firstBackup spares a store that has no backup the hours until its first pass.
func (m *maintenance) firstBackup() work.Task {
	return work.Task{Name: "make the first backup", Every: 10 * time.Minute, WaitFirst: true, Do: func(ctx context.Context) error {
		if m.backups.dir == "" || !m.backups.newest().IsZero() {
			return nil
		}
		m.backingUp.Lock()
		defer m.backingUp.Unlock()
		return m.backups.add(ctx, m.store)
	}}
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
