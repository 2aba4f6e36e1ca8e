package db

import (
	"context"
	"slices"
	"time"

	"feedweir/store/internal/engine"
)

// BatchSize is how many feeds a transaction may change, and stay under engine.MaxWrites.
const BatchSize = 24

// A Tx is one write transaction.
type Tx struct {
	engine.Reader
	Now time.Time

	tx       engine.Tx
	db       *DB
	locks    lockSet
	buffers  []Buffer
	appended []Write
}

func (t *Tx) database() *DB { return t.db }

// Update runs write in a transaction, again if that conflicts with another.
func (d *DB) Update(ctx context.Context, write func(*Tx) error) error {
	var needed []lockName // by the attempts so far
	return d.Engine.Update(ctx, func(tx engine.Tx) error {
		t := &Tx{Reader: tx, tx: tx, db: d}
		defer func() { needed = append(needed, t.locks.asked...) }()
		if err := t.lockInOrder(needed); err != nil {
			return err
		}
		t.Now = d.clock.read().Now
		if err := write(t); err != nil {
			return err
		}
		return t.finish()
	})
}

// Commit is Update for a transaction that has a result.
func Commit[T any](ctx context.Context, d *DB, write func(*Tx) (T, error)) (result T, err error) {
	err = d.Update(ctx, func(t *Tx) (err error) {
		result, err = write(t)
		return err
	})
	if err != nil {
		return *new(T), err
	}
	return result, nil
}

// InBatches calls write for each item, size of them to a transaction.
func InBatches[T any](ctx context.Context, d *DB, items []T, size int, write func(*Tx, T) error) error {
	for batch := range slices.Chunk(items, size) {
		err := d.Update(ctx, func(t *Tx) error {
			for _, item := range batch {
				if err := write(t, item); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// FirstKeys returns the first key of each range, or "" for an empty one.
func (t *Tx) FirstKeys(table engine.Table, ranges []engine.Range) ([]string, error) {
	return t.tx.FirstKeys(table, ranges)
}

func (t *Tx) finish() error {
	for _, buffer := range t.buffers {
		if err := buffer.Flush(t); err != nil {
			return err
		}
	}
	// Appends go last, as one shuts out all others until its transaction ends.
	for _, w := range t.appended {
		if err := t.tx.Append(w.Table, NextNumber(t), w.Value); err != nil {
			return err
		}
	}
	return nil
}

// A Buffer holds records that a transaction changes many times and writes once.
type Buffer interface{ Flush(*Tx) error }

// BufferOf returns the transaction's buffer of a type, which starts out zero.
func BufferOf[T any, P interface {
	*T
	Buffer
}](t *Tx) P {
	for _, buffer := range t.buffers {
		if found, ok := buffer.(P); ok {
			return found
		}
	}
	fresh := P(new(T))
	t.buffers = append(t.buffers, fresh)
	return fresh
}

// A Write is a change to one record, encoded ahead of its transaction. A nil Value deletes.
type Write struct {
	Table engine.Table
	engine.Record
}

// Deletion returns the write that deletes a record.
func Deletion(table engine.Table, key string) Write { return Write{table, engine.Record{Key: key}} }

// Apply makes writes.
func (t *Tx) Apply(writes ...Write) (err error) {
	for _, w := range writes {
		if w.Value == nil {
			err = t.tx.Delete(w.Table, w.Key)
		} else {
			err = t.tx.Put(w.Table, w.Record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
