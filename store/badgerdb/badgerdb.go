// Package badgerdb is the store's embedded engine, on Badger.
package badgerdb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"

	"feedweir/store"
	"feedweir/store/internal/engine"
)

// emptyLogFile is in the error that Badger gives for one.
const emptyLogFile = "Create a new file"

// ErrInUse means that another process has the folder open.
var ErrInUse = errors.New("in use by another feedweir")

// Open opens the store in a folder, which it creates if need be.
func Open(dir string, options store.Options) (*store.Store, error) {
	log := cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	e, err := openEngine(dir, log, func() disk { return measureDisk(dir) })
	if err != nil {
		return nil, err
	}
	return store.Open(context.Background(), e, options)
}

type database struct {
	db       *badger.DB
	dir      string
	gauge    *gauge
	identity string

	writer   chan struct{} // full while someone writes
	waiting  line
	progress progress // the writer's to change
	witness  *os.File // the progressFile
	floors   atomic.Pointer[dueFloors]
	listener func(engine.Signal)
	// reading is held by every view, as closing Badger under one would panic.
	reading sync.RWMutex
}

// tuned trades Badger's defaults, made for large servers, for a small and bounded footprint.
func tuned(dir string, log *slog.Logger) badger.Options {
	return badger.DefaultOptions(dir).
		WithLogger(logger{log}).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		// A transaction may fill 15% of a memtable, which must fit engine.MaxWrites
		// values just under the threshold. Larger values count as a pointer.
		// Never lower it: Badger dies on a fuller memtable that a kill has left.
		WithMemTableSize(4 << 20).
		WithValueThreshold(2 << 10).
		// Garbage in the value log can be reclaimed only by whole files.
		WithValueLogFileSize(16 << 20).
		WithNumMemtables(2).
		// Polls rewrite records all over the key space. Fewer and closer levels halve what compacting that writes.
		WithNumLevelZeroTables(4).
		WithNumLevelZeroTablesStall(12).
		WithBaseLevelSize(32 << 20).
		WithLevelSizeMultiplier(6).
		WithNumCompactors(2).
		// The store compresses what is worth it.
		WithCompression(badgeroptions.None).
		WithBlockCacheSize(0)
}

func openEngine(dir string, log *slog.Logger, measure func() disk) (*database, error) {
	// The records hold credentials, so the folder is its owner's alone.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot make the data folder (see --data): %w", err)
	}
	g := &gauge{measure: measure, log: log}
	if err := g.checkStart(dir); err != nil {
		return nil, fmt.Errorf("cannot open the data folder %s: %w", dir, err)
	}
	db, err := openBadger(dir, log)
	if err != nil {
		return nil, err
	}
	d := &database{db: db, dir: dir, gauge: g, writer: make(chan struct{}, 1), listener: func(engine.Signal) {}}
	d.floors.Store(&dueFloors{})
	err = d.checkFormat()
	if err == nil {
		err = d.identify()
	}
	if err == nil {
		err = d.accountForCommits()
	}
	if err != nil {
		d.witness.Close()
		return nil, errors.Join(fmt.Errorf("data folder %s: %w", dir, err), db.Close())
	}
	return d, nil
}

func openBadger(dir string, log *slog.Logger) (db *badger.DB, _ error) {
	options := tuned(dir, log)
	suspects, err := setAsideBrokenLogs(dir)
	if err == nil {
		err = checkTables(options)
	}
	if err == nil {
		db, err = badger.Open(options)
	}
	// A kill can leave an empty log file, which fails one Open and is removed by
	// it. Badger flattens its errors, so only their text tells.
	for try := 0; try < 8 && err != nil && strings.Contains(err.Error(), emptyLogFile); try++ {
		db, err = badger.Open(options)
	}
	switch {
	case err == nil:
		return db, nil
	case strings.Contains(err.Error(), "Another process is using this Badger database"):
		for _, path := range suspects {
			os.Remove(path) // we only caught that one in the middle of a write
		}
		return nil, fmt.Errorf("the data folder %s is %w: stop that one, or choose another folder with --data", dir, ErrInUse)
	default:
		return nil, fmt.Errorf("cannot open the data folder %s (see --data): %s; if its files are damaged, %s", dir, firstLine(err.Error()), advice)
	}
}

// checkFormat refuses a newer format, and marks an older one as ours, so that its release refuses it from now on.
func (d *database) checkFormat() error {
	return d.db.Update(func(txn *badger.Txn) error {
		var version int
		item, err := txn.Get([]byte(formatKey))
		if err == nil {
			err = item.Value(func(value []byte) (err error) {
				if version, err = strconv.Atoi(string(value)); err != nil {
					return errors.New("its format version is unreadable")
				}
				return engine.CheckFormat(version)
			})
		}
		if version == engine.FormatVersion || (err != nil && !errors.Is(err, badger.ErrKeyNotFound)) {
			return err
		}
		return txn.Set([]byte(formatKey), []byte(strconv.Itoa(engine.FormatVersion)))
	})
}

// identify reads the folder's identity, or gives it one.
func (d *database) identify() error {
	return d.db.Update(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(identityKey))
		if errors.Is(err, badger.ErrKeyNotFound) {
			d.identity = rand.Text()
			return txn.Set([]byte(identityKey), []byte(d.identity))
		} else if err != nil {
			return err
		}
		value, err := item.ValueCopy(nil)
		d.identity = string(value)
		return err
	})
}

func (d *database) Identity() string { return d.identity }

func (d *database) View(ctx context.Context, read func(engine.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.reading.RLock()
	defer d.reading.RUnlock()
	// The floors are read before the snapshot is taken: one raised later may be
	// past keys that the snapshot still has.
	floors := *d.floors.Load()
	return d.db.View(func(txn *badger.Txn) error {
		defer pin(txn)()
		return read(&transaction{txn: txn, floors: floors})
	})
}

func (d *database) Listen(listener func(engine.Signal)) { d.listener = listener }

func (d *database) Shared() bool { return false }

func (d *database) Close() error {
	defer d.lock()()
	// To leave it undone is as safe as a kill. Closing flushes, so it needs the space that starting does.
	if d.gauge.checkStart(d.dir) != nil || !d.reading.TryLock() {
		return nil
	}
	defer d.reading.Unlock()
	d.witness.Close()
	return d.db.Close()
}
