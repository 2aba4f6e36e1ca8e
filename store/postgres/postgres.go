// Package postgres is the store's engine for many nodes, on PostgreSQL.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"feedweir/store"
	"feedweir/store/internal/engine"
)

// Open opens the store in a database, and makes its tables if it has none. One of
// an earlier format stays as it is until Store.Upgrade. Unless the options bring a
// clock, the store keeps the database's time, so that all nodes agree on what is due.
func Open(ctx context.Context, url string, options store.Options) (*store.Store, error) {
	d, err := openEngine(ctx, url, options.Log)
	if err != nil {
		return nil, err
	}
	if options.Now == nil {
		options.Now = d.clock.now
	}
	return store.Open(ctx, d, options)
}

type database struct {
	// Readers have a pool of their own, so that they never queue behind a lock.
	readers, writers *pgxpool.Pool
	log              *slog.Logger
	clock            clock

	away     atomic.Pointer[error] // why the database cannot be reached; nil if it can
	format   atomic.Int64
	identity atomic.Pointer[string]
	listener atomic.Pointer[func(engine.Signal)]
	sender   atomic.Uint64 // marks the signals that this node has delivered to itself

	stopListening context.CancelFunc
	listening     sync.WaitGroup
}

func openEngine(ctx context.Context, url string, log *slog.Logger) (*database, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	d := &database{log: log, clock: clock{start: time.Now()}}
	d.sender.Store(rand.Uint64())
	d.Listen(func(engine.Signal) {})
	d.readers, err = newPool(ctx, config, readerSettings())
	if err != nil {
		return nil, err
	}
	d.writers, err = newPool(ctx, config, writerSettings())
	if err != nil {
		d.readers.Close()
		return nil, err
	}
	if err := d.start(ctx); err != nil {
		d.writers.Close()
		d.readers.Close()
		return nil, fmt.Errorf("cannot open the database (see --database): %w", err)
	}
	return d, nil
}

func (d *database) start(ctx context.Context) error {
	if err := proveNotifications(ctx, d.readers.Config().ConnConfig); err != nil {
		return err
	}
	conn, err := d.subscribe(ctx)
	if err != nil {
		return err
	}
	err = d.findFormat(ctx)
	if err == nil {
		err = d.identify(ctx, conn)
	}
	if err != nil {
		hangUp(ctx, conn)
		return err
	}
	ctx, d.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	d.listening.Go(func() { d.listen(ctx, conn) })
	return nil
}

func (d *database) View(ctx context.Context, read func(engine.Reader) error) error {
	t, err := d.begin(ctx, d.readers, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
	if err != nil {
		return err
	}
	defer t.end()
	return read(t)
}

// The server's codes for a transaction that only needs another try.
const (
	deadlock    = "40P01"
	lockTimeout = "55P03"
	idleTimeout = "25P03"
)

// retryFor outlasts the locks of a frozen node.
const retryFor = 10 * time.Second

func (d *database) Update(ctx context.Context, write func(engine.Tx) error) error {
	for began := time.Now(); ; time.Sleep(rand.N(10 * time.Millisecond)) {
		conflict, err := d.attempt(ctx, write)
		if !conflict || time.Since(began) > retryFor {
			return err
		}
	}
}

// attempt runs a transaction once. After a conflict, nothing was committed.
func (d *database) attempt(ctx context.Context, write func(engine.Tx) error) (conflict bool, err error) {
	t, err := d.begin(ctx, d.writers, "BEGIN ISOLATION LEVEL READ COMMITTED")
	if err != nil {
		return false, err
	}
	defer t.end()
	err = write(t)
	if err == nil {
		err = d.commit(t)
	}
	state := sqlState(t.failure)
	return errors.Is(t.failure, errContended) || state == deadlock || state == lockTimeout || state == idleTimeout, err
}

func (d *database) commit(t *transaction) error {
	if err := t.ctx.Err(); err != nil {
		return err
	}
	if len(t.signals) > 0 {
		t.queue(`SELECT pg_notify(`+channel+`, payload) FROM unnest($1::text[]) AS payload`, payloads(d.sender.Load(), t.signals))
	}
	t.queue("COMMIT")
	// A caller that leaves now must not leave the outcome in doubt.
	t.ctx = context.WithoutCancel(t.ctx)
	err := t.exchange(0)
	if err != nil && !t.conn.Conn().IsClosed() {
		return err
	}
	if err != nil {
		// The answer was lost, so the commit may have happened, or may yet. Signal
		// now for the first case, and disown the signals to hear them in the second.
		d.sender.Store(rand.Uint64())
	}
	for _, signal := range t.signals {
		d.deliver(signal)
	}
	return err
}

// identify names this run of the server, and this copy of the tables. A promoted
// replica has another start, and so has a server whose files were restored.
func (d *database) identify(ctx context.Context, conn *pgx.Conn) error {
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var identity string
	err := conn.QueryRow(brief, `SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || 'feedweir_format'::regclass::oid`).Scan(&identity)
	if err == nil {
		d.identity.Store(&identity)
	}
	return explain(ctx, err)
}

func (d *database) Identity() string { return *d.identity.Load() }

func (d *database) Shared() bool { return true }

// Writable leaves the disk to the server, which refuses writes safely by itself.
func (d *database) Writable() error { return nil }

// Lost and Verify leave the files to the server, which reports damage in its own errors.
func (d *database) Lost() error                  { return nil }
func (d *database) Verify(context.Context) error { return nil }

// Optimise frees the space of dead rows for reuse, without locking anyone out.
func (d *database) Optimise(ctx context.Context) error {
	conn, err := d.acquire(ctx, d.readers)
	if err != nil {
		return err
	}
	defer conn.Release()
	long, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	_, err = conn.Exec(long, "VACUUM (ANALYZE, SKIP_LOCKED) "+strings.Join(d.relations(), ", "))
	return explain(ctx, err)
}

func (d *database) Size(ctx context.Context) (size int64, err error) {
	conn, err := d.acquire(ctx, d.readers)
	if err != nil {
		return 0, err
	}
	defer conn.Release()
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = conn.QueryRow(brief, `SELECT sum(pg_total_relation_size(name::regclass))::bigint FROM unnest($1::text[]) AS name`, d.relations()).Scan(&size)
	return size, explain(ctx, err)
}

func (d *database) Close() error {
	d.stopListening()
	d.listening.Wait()
	// pgx spends up to 15 seconds on parting from a stalled server. A shutdown need not watch.
	closed := make(chan struct{})
	go func() {
		d.writers.Close()
		d.readers.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(time.Second):
	}
	return nil
}

func (d *database) relations() (names []string) {
	for _, table := range engine.TablesOf(d.Format()) {
		names = append(names, relationIn(d.Format(), table))
	}
	return names
}
