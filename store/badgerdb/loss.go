package badgerdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dustin/go-humanize/english"

	"feedweir/store/internal/engine"
)

// Our own files in Badger's folder.
const (
	// progressFile holds a progress. It is written after each commit, so it may
	// lag behind Badger, but leads only if something was lost.
	progressFile = "COMMITS"
	// lossFile says what was lost, until the operator deletes it.
	lossFile = "LOST"
	// A log that breaks is copied to a suspect before Badger cuts it. If that lost something, the copy stays.
	suspectSuffix = ".suspect"
	damagedSuffix = ".damaged"
)

const advice = "restore a backup into a new folder"

// setAsideBrokenLogs copies the logs that opening would cut.
func setAsideBrokenLogs(dir string) error {
	memtables, valueLogs, err := logsToCut(dir)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(memtables, valueLogs) {
		path := filepath.Join(dir, name)
		breaks, err := logBreaks(path)
		if err == nil && breaks {
			err = copyUsed(path, path+suspectSuffix)
		}
		// A kill tears only the log that was being written.
		if err == nil && breaks && slices.Contains(memtables[:max(0, len(memtables)-1)], name) {
			err = noteLoss(dir, "the log "+name+" is damaged")
		}
		// A full disk also tears a log, and then has no room for the copy.
		if err != nil && !errors.Is(err, syscall.ENOSPC) {
			return err
		} else if err != nil {
			os.Remove(path + suspectSuffix)
			_ = os.WriteFile(path+suspectSuffix, nil, 0o600) // it still has the values checked
		}
	}
	return nil
}

// copyUsed copies a file without its last zeros, which are most of a log.
func copyUsed(from, to string) error {
	data, err := os.ReadFile(from)
	for len(data) > 0 && data[len(data)-1] == 0 {
		data = data[:len(data)-1]
	}
	return cmp.Or(err, os.WriteFile(to, data, 0o600))
}

// accountForCommits finds out whether opening lost anything, and starts counting commits.
func (d *database) accountForCommits() (err error) {
	d.progressOut, err = os.OpenFile(filepath.Join(d.dir, progressFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// Those of an earlier start count too, as it may have been killed just here.
	suspects, err := fs.Glob(os.DirFS(d.dir), "*"+suspectSuffix)
	if err != nil {
		return err
	}
	var lostValues int
	err = d.db.View(func(txn *badger.Txn) (err error) {
		if len(suspects) > 0 {
			lostValues = countLostValues(txn)
		}
		d.progress.Commits, err = storedCommits(txn)
		return err
	})
	d.progress.Table = d.newestFlushed()
	if lost := int(acknowledged(d.dir).Commits - d.progress.Commits); err == nil && lost > 0 {
		err = noteLoss(d.dir, "the last "+english.Plural(lost, "commit is", "commits are")+" gone")
	}
	if err == nil && lostValues > 0 {
		err = noteLoss(d.dir, english.Plural(lostValues, "record is", "records are")+" gone from the value log")
	}
	if err != nil {
		return err
	}
	for _, name := range suspects {
		if path := filepath.Join(d.dir, name); d.Lost() != nil {
			err = errors.Join(err, os.Rename(path, strings.TrimSuffix(path, suspectSuffix)+damagedSuffix))
		} else {
			err = errors.Join(err, os.Remove(path))
		}
	}
	d.acknowledge(d.progress.Commits)
	return err
}

// countLostValues relies on Badger handing back an unreadable value as an empty one.
func countLostValues(txn *badger.Txn) (lost int) {
	it := txn.NewIterator(badger.IteratorOptions{})
	defer it.Close()
	for it.Rewind(); it.Valid(); it.Next() {
		if it.Item().ValueSize() == 0 {
			continue
		}
		var size int
		if err := it.Item().Value(func(value []byte) error { size = len(value); return nil }); err != nil || size == 0 {
			lost++
		}
	}
	return lost
}

func noteLoss(dir, what string) error {
	known := losses(dir)
	if slices.Contains(known, what) {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, lossFile), []byte(strings.Join(append(known, what), "\n")+"\n"), 0o600)
}

func losses(dir string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, lossFile)) // it is seldom there
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

func (d *database) Lost() error {
	known := losses(d.dir)
	if len(known) == 0 {
		return nil
	}
	return fmt.Errorf("%w (%s): %s, or delete %s to go on with what is left",
		engine.ErrLost, strings.Join(known, "; "), advice, filepath.Join(d.dir, lossFile))
}

func (d *database) Verify(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return cmp.Or(d.verifyTables(), d.Lost())
}
