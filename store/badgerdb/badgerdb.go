// Package badgerdb is the store's embedded engine, on Badger.
package badgerdb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"

	"feedweir/store"
	"feedweir/store/internal/engine"
)

// ErrInUse means that another process has the folder open.
var ErrInUse = errors.New("in use by another feedweir")

// Open opens the store in a folder, which it creates if need be. One of an
// earlier format stays as it is until Store.Upgrade.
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
	format   int
	folder   *os.File // holds the lock

	writer           chan struct{} // full while someone writes
	waiting          jobQueue
	progress         progress // the writer's to change
	progressOut      *os.File // the open progressFile
	written, ballast int64    // bytes since the start, and in the ballastFile; also the writer's
	caches           atomic.Pointer[dueCaches]
	listener         func(engine.Signal)
	// reading is held by every view, as closing Badger under one would panic.
	reading sync.RWMutex
	// mapped is held while a view reads a value, and shut by a commit that may remap the value log.
	mapped sync.RWMutex
}

const valueLogSize = 16 << 20

// tuned trades Badger's defaults, made for large servers, for a small and bounded footprint.
func tuned(dir string, log *slog.Logger) badger.Options {
	options := badger.DefaultOptions(dir)
	// Compactions keep up to eight buffers of several times a table's size, so deeper levels get no larger tables.
	options.TableSizeMultiplier = 1
	return options.
		WithLogger(logger{log}).
		WithBypassLockGuard(true).
		WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		// A transaction may fill 15% of a memtable, which must fit engine.MaxWrites
		// values just under the threshold. Larger values count as a pointer.
		// Never lower it: Badger dies on a fuller memtable that a kill has left.
		WithMemTableSize(4 << 20).
		WithValueThreshold(2 << 10).
		// Garbage in the value log can be reclaimed only by whole files.
		WithValueLogFileSize(valueLogSize).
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
	folder, err := lockFolder(dir)
	if errors.Is(err, ErrInUse) {
		return nil, fmt.Errorf("the data folder %s is %w: stop that one, or choose another folder with --data", dir, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder (see --data): %w", err)
	}
	d := &database{dir: dir, folder: folder, gauge: &gauge{measure: measure, log: log}, writer: make(chan struct{}, 1), listener: func(engine.Signal) {}}
	d.caches.Store(&dueCaches{})
	if err := d.start(); err != nil {
		folder.Close()
		return nil, fmt.Errorf("cannot open the data folder %s (see --data): %w", dir, err)
	}
	return d, nil
}

func (d *database) start() error {
	damaged := func(err error) error {
		return fmt.Errorf("%s; if its files are damaged, %s", firstLine(err.Error()), advice)
	}
	// This comes first, as it frees the room that a dead compaction has taken.
	if err := checkTables(tuned(d.dir, d.gauge.log)); err != nil {
		return damaged(err)
	}
	if err := d.gauge.makeRoomToStart(d.dir); err != nil {
		return err
	}
	if err := errors.Join(removeEmptyLogs(d.dir), setAsideBrokenLogs(d.dir)); err != nil {
		return err
	}
	if err := d.openBadger(); err != nil {
		return damaged(err)
	}
	for _, step := range []func() error{d.findFormat, d.identify, d.accountForCommits} {
		if err := step(); err != nil {
			d.progressOut.Close()
			return errors.Join(err, d.db.Close())
		}
	}
	d.growBallast()
	return nil
}

// openBadger starts no compactors on a disk that has no room for their work.
func (d *database) openBadger() error {
	options := tuned(d.dir, d.gauge.log)
	tables, err := allocatedIn(d.dir, ".sst")
	if err != nil {
		return err
	}
	if d.gauge.fits(compactionRoom(tables)) != nil {
		options = options.WithNumCompactors(0).WithNumLevelZeroTablesStall(math.MaxInt32)
	}
	db, err := badger.Open(options)
	if err == nil {
		d.db = db
	}
	return err
}

// findFormat refuses a newer format, and marks a new folder as ours.
func (d *database) findFormat() error {
	err := d.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(formatKey))
		if err != nil {
			return err
		}
		return item.Value(func(value []byte) (err error) {
			d.format, err = strconv.Atoi(string(value))
			if err != nil {
				return errors.New("its format version is unreadable")
			}
			return engine.CheckFormat(d.format)
		})
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return d.Upgrade(context.Background())
	}
	return err
}

func (d *database) Format() int { return d.format }

func (d *database) Upgrade(context.Context) error {
	err := d.db.Update(func(txn *badger.Txn) error {
		return txn.Set([]byte(formatKey), []byte(strconv.Itoa(engine.FormatVersion)))
	})
	if err == nil {
		d.format = engine.FormatVersion
	}
	return err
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
	// The caches are read before the snapshot is taken: later ones may lack keys that the snapshot still has.
	caches := *d.caches.Load()
	return d.db.View(func(txn *badger.Txn) error {
		defer pin(txn)()
		return read(&transaction{txn: txn, caches: caches, mapped: &d.mapped})
	})
}

func (d *database) Listen(listener func(engine.Signal)) { d.listener = listener }

func (d *database) Shared() bool { return false }

func (d *database) Close() error {
	defer d.lock()()
	// To leave it undone is as safe as a kill. Closing flushes, so it needs the space that starting does.
	if d.gauge.checkStart(d.dir, 0) != nil || !d.reading.TryLock() {
		return nil
	}
	defer d.reading.Unlock()
	defer d.folder.Close()
	d.progressOut.Close()
	return d.db.Close()
}
