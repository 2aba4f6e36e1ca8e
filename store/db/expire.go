package db

import (
	"context"
	"time"

	"feedweir/store/internal/engine"
)

// Small batches keep each transaction short, and its records' bytes few.
const drainBatch = 16

// Drain calls handle for each record of a table that has been due for an age,
// by Now and by Steady, until none is left. It sums what handle returns, which
// must delete the record or make it due later.
func (d *DB) Drain(ctx context.Context, table engine.Table, age time.Duration, handle func(*Tx, engine.Record) (int, error)) (total int, _ error) {
	cutoff := d.Cutoff(age)
	for more := true; more; {
		sum, err := Commit(ctx, d, func(t *Tx) (sum int, _ error) {
			records, err := t.lockDueAt(table, cutoff, drainBatch)
			if err != nil {
				return 0, err
			}
			more = len(records) == drainBatch
			for _, record := range records {
				n, err := handle(t, record)
				if err != nil {
					return 0, err
				}
				sum += n
			}
			return sum, nil
		})
		if err != nil {
			return total, err
		}
		total += sum
	}
	return total, nil
}

// Expire deletes the due records of a table whose due times are expiry times, and counts them.
func (d *DB) Expire(ctx context.Context, table engine.Table) (int, error) {
	return d.Drain(ctx, table, 0, func(t *Tx, record engine.Record) (int, error) {
		return 1, t.Apply(Deletion(table, record.Key))
	})
}

// DeletePrefix deletes the records under a prefix, in as many transactions as it takes.
func (d *DB) DeletePrefix(ctx context.Context, table engine.Table, prefix string) error {
	for more := true; more; {
		err := d.Update(ctx, func(t *Tx) error {
			records, err := Records(t, table, engine.Range{Prefix: prefix, Limit: engine.MaxWrites})
			more = len(records) == engine.MaxWrites
			for i := 0; i < len(records) && err == nil; i++ {
				err = t.Apply(Deletion(table, records[i].Key))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
