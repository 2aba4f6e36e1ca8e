package db

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"feedweir/store/internal/engine"
)

// A Table is an engine's table whose records hold a T.
type Table[T any] engine.Table

// A Row is one decoded record.
type Row[T any] struct {
	Key   string
	Value T
	Due   time.Time
}

// Name returns the engine's name for the table.
func (c Table[T]) Name() engine.Table { return engine.Table(c) }

// Decode reads a record's value, and reports it if it is damaged.
func (c Table[T]) Decode(r Reader, record engine.Record) (T, error) {
	value, err := unseal[T](record.Value)
	if err != nil {
		r.database().report(c.Name(), record)
		return *new(T), fmt.Errorf("read %s: %w", string(c), err)
	}
	return value, nil
}

func (c Table[T]) read(r Reader, get func(engine.Table, string) (engine.Record, error), key string) (none T, _ error) {
	switch record, err := get(c.Name(), key); {
	case err == nil:
		return c.Decode(r, record)
	case errors.Is(err, ErrNotFound):
		return none, err
	default:
		return none, fmt.Errorf("read %s: %w", string(c), err)
	}
}

// Get reads a record.
func (c Table[T]) Get(r Reader, key string) (T, error) { return c.read(r, r.Get, key) }

// Lock reads a record, and holds its key until the transaction ends.
func (c Table[T]) Lock(t *Tx, key string) (T, error) { return c.read(t, t.Lock, key) }

// Load is Get in a snapshot of its own.
func (c Table[T]) Load(ctx context.Context, d *DB, key string) (T, error) {
	return View(ctx, d, func(r Reader) (T, error) { return c.Get(r, key) })
}

// NextDue returns the earliest due time, or zero if there is none.
func (c Table[T]) NextDue(ctx context.Context, d *DB) (time.Time, error) {
	return View(ctx, d, func(r Reader) (time.Time, error) { return r.NextDue(c.Name()) })
}

// EachDue locks due records and visits them. A damaged one comes as the zero
// value, for visit to get rid of: it must not hold up those behind it.
func (c Table[T]) EachDue(t *Tx, limit int, visit func(key string, value *T) error) error {
	records, err := t.LockDue(c.Name(), limit)
	for i := 0; i < len(records) && err == nil; i++ {
		value, _ := c.Decode(t, records[i])
		err = visit(records[i].Key, &value)
	}
	return err
}

// Scan visits the sound records of a range.
func (c Table[T]) Scan(r Reader, span engine.Range) iter.Seq2[Row[T], error] {
	return func(yield func(Row[T], error) bool) {
		for record, err := range r.Scan(c.Name(), span) {
			if err != nil {
				yield(Row[T]{}, fmt.Errorf("read %s: %w", string(c), err))
				return
			}
			if value, err := c.Decode(r, record); err == nil && !yield(Row[T]{record.Key, value, record.Due}, nil) {
				return
			}
		}
	}
}

// Walk visits the sound values under a prefix in key order. It holds no
// snapshot while the loop's body runs, so that may be slow, and may write.
func (c Table[T]) Walk(ctx context.Context, d *DB, prefix string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for record, err := range d.Walk(ctx, c.Name(), prefix) {
			if err != nil {
				yield(*new(T), fmt.Errorf("read %s: %w", string(c), err))
				return
			}
			if value, err := c.Decode(snapshot{db: d}, record); err == nil && !yield(value, nil) {
				return
			}
		}
	}
}

// Walk is Table.Walk for records as they are stored.
func (d *DB) Walk(ctx context.Context, table engine.Table, prefix string) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		for span := (engine.Range{Prefix: prefix, Limit: 1024}); ; {
			page, err := View(ctx, d, func(r Reader) ([]engine.Record, error) { return Records(r, table, span) })
			if err != nil {
				yield(engine.Record{}, err)
				return
			}
			for _, record := range page {
				if !yield(record, nil) {
					return
				}
			}
			if len(page) < span.Limit {
				return
			}
			span.From = After(page[len(page)-1].Key)
		}
	}
}

// Records returns the records of a range as they are stored.
func Records(r engine.Reader, table engine.Table, span engine.Range) (records []engine.Record, _ error) {
	for record, err := range r.Scan(table, span) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// After returns the first key that sorts after another.
func After(key string) string { return key + "\x00" }

// Prepare encodes a write ahead of its transaction.
func (c Table[T]) Prepare(key string, value T, due time.Time) (Write, error) {
	sealed, err := seal(value)
	return Write{c.Name(), engine.Record{Key: key, Value: sealed, Due: RoundUp(due)}}, err
}

// Put writes a record that is never due.
func (c Table[T]) Put(t *Tx, key string, value T) error { return c.PutDue(t, key, value, time.Time{}) }

// PutDue writes a record that is due at a time.
func (c Table[T]) PutDue(t *Tx, key string, value T, due time.Time) error {
	w, err := c.Prepare(key, value, due)
	if err != nil {
		return err
	}
	return t.Apply(w)
}

// Append adds a record under the table's next number, as the transaction commits.
func (c Table[T]) Append(t *Tx, value T) error {
	w, err := c.Prepare("", value, time.Time{})
	t.appended = append(t.appended, w)
	return err
}

// Delete removes a record, if it exists.
func (c Table[T]) Delete(t *Tx, key string) error { return t.Apply(Deletion(c.Name(), key)) }

// RoundUp fits a time to the engines' precision without making it due early.
func RoundUp(due time.Time) time.Time {
	if due.IsZero() {
		return due
	}
	return due.Add(time.Microsecond - 1).Truncate(time.Microsecond)
}
