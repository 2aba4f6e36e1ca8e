// Package store keeps feeds, their documents and history, and the work that is
// due for them. A document enters through one door, whether polled or pushed:
// the store works out what changed, commits it, and signals the change.
//
// The rules live here, once. The engines in badgerdb and postgres only provide
// ordered tables, transactions and signals.
package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"feedweir/store/internal/engine"
)

// ErrNotFound means that the feed or record asked for does not exist.
var ErrNotFound = engine.ErrNotFound

// ErrDiskFull means that a write was refused, as the disk is nearly full.
var ErrDiskFull = engine.ErrDiskFull

// Options configure a Store. The zero value works.
type Options struct {
	MaxFeeds int              // zero for no limit
	Now      func() time.Time // nil for the system clock
	Log      *slog.Logger     // nil for none
	// Restoring opens even a half-restored store, for Restore to start over.
	Restoring bool
}

// A Store is safe for concurrent use. Every method that changes it has
// committed durably by the time it returns nil.
type Store struct {
	engine  engine.Engine
	options Options
	budget  parseBudget
	counts  counts
	jobs    sync.Map // names of the exclusive jobs that this process runs

	watchMu  sync.RWMutex
	watchers map[*func(Event)]struct{}
}

// Open wraps an open engine, or closes it if its data is not fit for use.
// Programs call badgerdb.Open or postgres.Open.
func Open(ctx context.Context, e engine.Engine, options Options) (*Store, error) {
	s := New(e, options)
	if !options.Restoring {
		if err := s.checkWhole(ctx); err != nil {
			return nil, errors.Join(err, e.Close())
		}
	}
	return s, nil
}

// New wraps an open engine without looking at its data.
func New(e engine.Engine, options Options) *Store {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Log == nil {
		options.Log = slog.New(slog.DiscardHandler)
	}
	s := &Store{engine: e, options: options, budget: newParseBudget(), watchers: map[*func(Event)]struct{}{}}
	e.Listen(s.broadcast)
	return s
}

// Close releases the database. Nothing depends on it being called.
func (s *Store) Close() error { return s.engine.Close() }

// Now reads the store's clock, which every due time is measured on.
func (s *Store) Now() time.Time { return s.options.Now().UTC() }

// Shared reports whether other nodes may use the same data.
func (s *Store) Shared() bool { return s.engine.Shared() }

// Size returns the bytes that the data takes on disk.
func (s *Store) Size(ctx context.Context) (int64, error) { return s.engine.Size(ctx) }

// Writable returns an ErrDiskFull, in words for the operator, while the store
// only serves, removes and maintains what it holds. That ends once there is room.
func (s *Store) Writable() error { return s.engine.Writable() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.CountFeeds(ctx)
	return err
}

// A txn is one write transaction. Locks are taken in the order address, host,
// feed, anything else; an engine retries the rare deadlock that remains.
type txn struct {
	engine.Tx
	now   time.Time
	hosts map[string]*lockedHost // written back once, at the end
}

// update runs write in a transaction, again if that conflicts with another.
func (s *Store) update(ctx context.Context, write func(*txn) error) error {
	return s.engine.Update(ctx, func(tx engine.Tx) error {
		t := &txn{Tx: tx, now: s.Now(), hosts: map[string]*lockedHost{}}
		if err := write(t); err != nil {
			return err
		}
		return t.saveHosts()
	})
}

// view returns what read finds in one consistent snapshot.
func view[T any](ctx context.Context, s *Store, read func(engine.Reader) (T, error)) (T, error) {
	var result T
	err := s.engine.View(ctx, func(r engine.Reader) (err error) {
		result, err = read(r)
		return err
	})
	return result, err
}

// orZero turns a missing record into its zero value.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		return value, nil
	}
	return value, err
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earlier treats the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
