package badgerdb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Optimise reclaims the space of overwritten values. Badger's collector only
// sees garbage that a compaction has recorded, and compactions wait for full
// memtables, so on a quiet store both have to be forced first.
func (d *database) Optimise(ctx context.Context) error {
	if err := d.roomToCompact(); err != nil {
		return err
	}
	if err := d.startCompactors(); err != nil {
		return fmt.Errorf("reopen: %w", err)
	}
	// Compacting would give damaged blocks a sound checksum.
	if err := d.verifyTables(); err != nil {
		return err
	}
	if err := d.flush(); err != nil {
		return fmt.Errorf("flush: %w", err)
	}
	if err := d.db.Flatten(1); err != nil {
		return fmt.Errorf("compact: %w", err)
	}
	for ctx.Err() == nil {
		// What is alive in a file is copied before the file goes.
		if err := d.gauge.fits(0); err != nil {
			return err
		}
		if err := d.collectOneFile(); errors.Is(err, badger.ErrNoRewrite) {
			return nil
		} else if err != nil {
			return fmt.Errorf("collect the value log: %w", err)
		}
	}
	return ctx.Err()
}

// startCompactors reopens a Badger that was opened on a full disk. It leaves that
// to the next time if a long read, such as a backup, is under way.
func (d *database) startCompactors() error {
	if d.db.Opts().NumCompactors > 0 {
		return nil
	}
	defer d.lock()()
	for deadline := time.Now().Add(time.Second); !d.reading.TryLock(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return nil
		}
	}
	defer d.reading.Unlock()
	return errors.Join(d.db.Close(), d.openBadger())
}

// collectOneFile keeps writers out, as Badger's collector starts with a read that races with them.
func (d *database) collectOneFile() error {
	defer d.lock()()
	return d.db.RunValueLogGC(0.4)
}

// flush moves the memtables down into the tree. Badger has no call for that,
// but does it on the way to dropping a prefix that exists.
func (d *database) flush() error {
	defer d.lock()() // writes would fail meanwhile, not wait
	scratch := []byte("scratch")
	if err := d.db.Update(func(txn *badger.Txn) error { return txn.Set(scratch, nil) }); err != nil {
		return err
	}
	return d.db.DropPrefix(scratch)
}

func (d *database) Size(context.Context) (int64, error) { return allocatedIn(d.dir, "") }

// allocatedIn counts the blocks of the files with a suffix, as open ones are sparse.
func allocatedIn(dir, suffix string) (int64, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	var total int64
	for _, entry := range entries {
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue // compacted away meanwhile
		} else if err != nil {
			return 0, err
		}
		if strings.HasSuffix(entry.Name(), suffix) && entry.Name() != ballastFile {
			total += allocated(info)
		}
	}
	return total, nil
}
