// Package db is what the store's other packages stand on: typed tables,
// transactions and their lock order, signals, migrations, and the one policy
// for a damaged record. It knows nothing about feeds.
package db

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"feedweir/store/internal/engine"
)

// ErrNotFound means that a table has no record with the given key.
var ErrNotFound = engine.ErrNotFound

// A DB is an open engine, with the store's clock and log.
type DB struct {
	Engine engine.Engine
	Log    *slog.Logger

	clock    func() time.Time
	jobs     sync.Map // names of the exclusive jobs that this process runs
	watchers watchers
	damage   damageList
}

// New wraps an open engine.
func New(e engine.Engine, clock func() time.Time, log *slog.Logger) *DB {
	d := &DB{Engine: e, Log: log, clock: clock}
	e.Listen(d.watchers.broadcast)
	return d
}

// Now reads the clock that every due time is measured on.
func (d *DB) Now() time.Time { return d.clock().UTC() }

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

// Steady reads the clock that retention is measured on.
func (d *DB) Steady() time.Time { return d.Now() }
