package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"feedweir/store/internal/engine"
)

// restoreMark is the first record that a restore writes and the last that it
// deletes. Its value tells one restore from another.
const (
	restoreMarks = table[string](engine.Singles)
	restoreMark  = "restore"

	restoreBatchBytes = 4 << 20
)

var (
	// ErrNotEmpty means that a restore would overwrite something.
	ErrNotEmpty = errors.New("the target holds data already; restore into a new folder or an empty database")
	// ErrHalfRestored means that the store holds only part of a backup.
	ErrHalfRestored = errors.New("a restore into this store is under way or was interrupted; let it finish, or run feedweir restore again")
)

func (s *Store) checkWhole(ctx context.Context) error {
	_, err := restoreMarks.fetch(ctx, s, restoreMark)
	if err == nil {
		return ErrHalfRestored
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// Restore loads a backup into a store that is empty, or holds what an
// interrupted restore left. Call CheckBackup first: a backup that proves bad
// here leaves the store half restored, and so refused by Open.
func (s *Store) Restore(ctx context.Context, backup io.Reader) (BackupSummary, error) {
	r := &restoration{store: s, id: rand.Text()}
	if err := s.update(ctx, r.mark); err != nil {
		return BackupSummary{}, err
	}
	for _, table := range engine.Tables() {
		if err := r.clear(ctx, table); err != nil {
			return BackupSummary{}, err
		}
	}
	summary, err := readBackup(backup, func(w write) error { return r.add(ctx, w) })
	if err != nil {
		return summary, err
	}
	r.batch = append(r.batch, write{restoreMarks.name(), engine.Record{Key: restoreMark}})
	return summary, r.commit(ctx)
}

type restoration struct {
	store *Store
	id    string
	batch []write
	bytes int
}

func (r *restoration) mark(t *txn) error {
	_, err := restoreMarks.lock(t, restoreMark)
	if errors.Is(err, ErrNotFound) {
		err = checkEmpty(t)
	}
	if err != nil {
		return err
	}
	return restoreMarks.put(t, restoreMark, r.id)
}

func checkEmpty(r engine.Reader) error {
	for _, table := range engine.Tables() {
		for _, err := range r.Scan(table, engine.Range{Limit: 1}) {
			if err != nil {
				return err
			}
			return ErrNotEmpty
		}
	}
	return nil
}

func isRestoreMark(w write) bool {
	return w.table == restoreMarks.name() && w.record.Key == restoreMark
}

// clear deletes what an earlier restore left in a table.
func (r *restoration) clear(ctx context.Context, table engine.Table) error {
	for span := (engine.Range{Limit: engine.MaxWrites}); ; {
		doomed, err := view(ctx, r.store, func(reader engine.Reader) (doomed []write, _ error) {
			for record, err := range reader.Scan(table, span) {
				if err != nil {
					return nil, err
				}
				doomed, span.From = append(doomed, write{table, engine.Record{Key: record.Key}}), record.Key+"\x00"
			}
			return doomed, nil
		})
		if r.batch = slices.DeleteFunc(doomed, isRestoreMark); err != nil || len(r.batch) == 0 {
			return err
		}
		if err := r.commit(ctx); err != nil {
			return err
		}
	}
}

func (r *restoration) add(ctx context.Context, w write) error {
	if isRestoreMark(w) {
		return fmt.Errorf("%w: it was taken of a half-restored store", ErrBadBackup)
	}
	r.batch, r.bytes = append(r.batch, w), r.bytes+len(w.record.Value)
	if len(r.batch) < engine.MaxWrites && r.bytes < restoreBatchBytes {
		return nil
	}
	return r.commit(ctx)
}

func (r *restoration) commit(ctx context.Context) error {
	batch := r.batch
	r.batch, r.bytes = nil, 0
	return r.store.update(ctx, func(t *txn) error {
		id, err := orZero(restoreMarks.lock(t, restoreMark))
		if err == nil && id != r.id {
			err = errors.New("another restore into this store took over")
		}
		for i := 0; i < len(batch) && err == nil; i++ {
			err = t.apply(batch[i])
		}
		return err
	})
}
