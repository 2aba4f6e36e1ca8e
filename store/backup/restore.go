package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

// restoreMark is the first record that a restore writes and the last that it
// deletes. Its value tells one restore from another.
const (
	restoreMarks = db.Table[string](engine.Meta)
	restoreMark  = "restore"

	restoreBatchBytes = 4 << 20
)

var (
	// ErrNotEmpty means that a restore would overwrite something.
	ErrNotEmpty = errors.New("the target holds data already; restore into a new folder or an empty database")
	// ErrHalfRestored means that the store holds only part of a backup.
	ErrHalfRestored = errors.New("a restore into this store is under way or was interrupted; let it finish, or run feedweir restore again")
)

// CheckWhole fails with ErrHalfRestored while a restore has not run to its end.
func CheckWhole(ctx context.Context, d *db.DB) error {
	_, err := restoreMarks.Load(ctx, d, restoreMark)
	if err == nil || errors.Is(err, db.ErrDamaged) {
		return ErrHalfRestored
	}
	if errors.Is(err, db.ErrNotFound) {
		return nil
	}
	return err
}

// Restore loads a backup into a store that is empty or half restored.
func Restore(ctx context.Context, d *db.DB, backup io.Reader) (Summary, error) {
	r := &restoration{db: d, id: rand.Text()}
	if err := d.Update(ctx, r.mark); err != nil {
		return Summary{}, err
	}
	for _, table := range engine.Tables() {
		if err := r.clear(ctx, table); err != nil {
			return Summary{}, err
		}
	}
	summary, err := readBackup(backup, func(w db.Write) error { return r.add(ctx, w) })
	if err != nil {
		return summary, err
	}
	r.batch = append(r.batch, db.Deletion(restoreMarks.Name(), restoreMark))
	return summary, r.commit(ctx)
}

type restoration struct {
	db    *db.DB
	id    string
	batch []db.Write
	bytes int
}

func (r *restoration) mark(t *db.Tx) error {
	_, err := restoreMarks.Lock(t, restoreMark)
	if errors.Is(err, db.ErrNotFound) {
		err = checkEmpty(t)
	}
	if err != nil {
		return err
	}
	return restoreMarks.Put(t, restoreMark, r.id)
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

func isRestoreMark(w db.Write) bool {
	return w.Table == restoreMarks.Name() && w.Key == restoreMark
}

// clear deletes what an earlier restore left in a table.
func (r *restoration) clear(ctx context.Context, table engine.Table) error {
	for span := (engine.Range{Limit: engine.MaxWrites}); ; {
		doomed, err := db.View(ctx, r.db, func(reader db.Reader) (doomed []db.Write, _ error) {
			for record, err := range reader.Scan(table, span) {
				if err != nil {
					return nil, err
				}
				doomed = append(doomed, db.Deletion(table, record.Key))
				span.From = db.After(record.Key)
			}
			return doomed, nil
		})
		r.batch = slices.DeleteFunc(doomed, isRestoreMark)
		if err != nil || len(r.batch) == 0 {
			return err
		}
		if err := r.commit(ctx); err != nil {
			return err
		}
	}
}

func (r *restoration) add(ctx context.Context, w db.Write) error {
	if isRestoreMark(w) {
		return fmt.Errorf("%w: it was taken of a half-restored store", ErrBadBackup)
	}
	r.batch = append(r.batch, w)
	r.bytes += len(w.Value)
	if len(r.batch) < engine.MaxWrites && r.bytes < restoreBatchBytes {
		return nil
	}
	return r.commit(ctx)
}

func (r *restoration) commit(ctx context.Context) error {
	batch := r.batch
	r.batch = nil
	r.bytes = 0
	return r.db.Update(ctx, func(t *db.Tx) error {
		id, err := db.OrZero(restoreMarks.Lock(t, restoreMark))
		if err == nil && id != r.id {
			err = errors.New("another restore into this store took over")
		}
		if err != nil {
			return err
		}
		return t.Apply(batch...)
	})
}
