// Package db is what the store's other packages stand on: typed tables,
// transactions and their lock order, signals, migrations, and the one policy
// for a damaged record. It knows nothing about feeds.
package db

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/internal/engine"
)

// ErrNotFound means that a table has no record with the given key.
var ErrNotFound = engine.ErrNotFound

// A DB is an open engine, with the store's clock and log.
type DB struct {
	Engine engine.Engine
	Log    *slog.Logger

	clock      clock
	timekeeper timekeeper
	stored     atomic.Pointer[clockRecord] // as it was last read or written
	jobs       sync.Map                    // names of the exclusive jobs that this process runs
	watchers   watchers
	damage     damageList
}

// New wraps an open engine. It trusts the clock until DoubtClock is called.
func New(e engine.Engine, now func() time.Time, log *slog.Logger) *DB {
	d := &DB{Engine: e, Log: log, clock: clock{wall: now}}
	d.stored.Store(new(clockRecord))
	e.Listen(d.watchers.broadcast)
	return d
}

// A Reader is a snapshot or a transaction.
type Reader interface {
	engine.Reader
	database() *DB
}

type snapshot struct {
	engine.Reader
	db *DB
}

func (s snapshot) database() *DB { return s.db }

// View returns what read finds in one consistent snapshot.
func View[T any](ctx context.Context, d *DB, read func(Reader) (T, error)) (result T, err error) {
	err = d.Engine.View(ctx, func(r engine.Reader) (err error) {
		result, err = read(snapshot{r, d})
		return err
	})
	return result, err
}
