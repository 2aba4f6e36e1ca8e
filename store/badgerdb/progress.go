package badgerdb

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
)

// A progress is two numbers that Badger never falls behind, unless it loses something.
type progress struct {
	Commits uint64 // which commitsKey counts too
	Table   uint64 // the number of a table that was lately flushed; zero if unknown
}

// seal keeps damage to the progress file itself from raising an alarm.
func (p progress) seal() uint64 { return ^(p.Commits + p.Table) }

// acknowledge follows a durable commit. It needs no sync, and may fail, as it may lag.
func (d *database) acknowledge(commits uint64) {
	const tableEvery = 1024
	d.progress.Commits = commits
	if commits%tableEvery == 0 {
		d.progress.Table = d.newestFlushed()
	}
	var record []byte
	for _, number := range []uint64{commits, d.progress.Table, d.progress.seal()} {
		record = binary.BigEndian.AppendUint64(record, number)
	}
	_, _ = d.progressOut.WriteAt(record, 0)
}

// acknowledged reads what the last run's acknowledge wrote.
func acknowledged(dir string) progress {
	var record struct {
		Progress progress
		Seal     uint64
	}
	written, _ := os.ReadFile(filepath.Join(dir, progressFile)) // a new folder has none
	if _, err := binary.Decode(written, binary.BigEndian, &record); err != nil || record.Seal != record.Progress.seal() {
		return progress{}
	}
	return record.Progress
}

// newestFlushed returns the highest number of a table on level zero. That one
// has commitsKey, so it gives way only to tables of higher numbers.
func (d *database) newestFlushed() (id uint64) {
	for _, table := range d.db.Tables() {
		if table.Level == 0 {
			id = max(id, table.ID)
		}
	}
	return id
}

func storedCommits(txn *badger.Txn) (commits uint64, _ error) {
	item, err := txn.Get([]byte(commitsKey))
	if errors.Is(err, badger.ErrKeyNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	err = item.Value(func(value []byte) error {
		commits, _ = binary.Uvarint(value)
		return nil
	})
	return commits, err
}
