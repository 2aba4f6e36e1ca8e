package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"feedweir/store/internal/engine"
)

// A table is an engine's table whose records hold a T.
type table[T any] engine.Table

// A row is one decoded record.
type row[T any] struct {
	key   string
	value T
	due   time.Time
}

func (c table[T]) name() engine.Table { return engine.Table(c) }

func (c table[T]) decode(record engine.Record, err error) (value T, _ error) {
	if err == nil {
		value, err = unseal[T](record.Value)
	}
	if err != nil && !errors.Is(err, ErrNotFound) {
		return value, fmt.Errorf("read %s: %w", string(c), err)
	}
	return value, err
}

func (c table[T]) get(r engine.Reader, key string) (T, error) {
	return c.decode(r.Get(c.name(), key))
}

// fetch is get in a snapshot of its own.
func (c table[T]) fetch(ctx context.Context, s *Store, key string) (T, error) {
	return view(ctx, s, func(r engine.Reader) (T, error) { return c.get(r, key) })
}

func (c table[T]) lock(t *txn, key string) (T, error) {
	return c.decode(t.Lock(c.name(), key))
}

// nextDue returns the earliest due time, or zero if there is none.
func (c table[T]) nextDue(ctx context.Context, s *Store) (time.Time, error) {
	return view(ctx, s, func(r engine.Reader) (time.Time, error) { return r.NextDue(c.name()) })
}

func (c table[T]) scan(r engine.Reader, span engine.Range) iter.Seq2[row[T], error] {
	return func(yield func(row[T], error) bool) {
		for record, err := range r.Scan(c.name(), span) {
			value, err := c.decode(record, err)
			if !yield(row[T]{record.Key, value, record.Due}, err) || err != nil {
				return
			}
		}
	}
}

// walk visits the values under a prefix in key order. It holds no snapshot
// while the loop's body runs, so that may be slow, and may write.
func (c table[T]) walk(ctx context.Context, s *Store, prefix string) iter.Seq2[T, error] {
	const pageSize = 1024
	return func(yield func(T, error) bool) {
		span := engine.Range{Prefix: prefix, Limit: pageSize}
		var spare []row[T] // growing each page afresh would double the cost of a walk
		for {
			page, err := view(ctx, s, func(r engine.Reader) (page []row[T], _ error) {
				page = spare[:0]
				for row, err := range c.scan(r, span) {
					if err != nil {
						return nil, err
					}
					page = append(page, row)
				}
				return page, nil
			})
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range page {
				if !yield(row.value, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
			span.From, spare = page[pageSize-1].key+"\x00", page
		}
	}
}

// A write is a change to one record, encoded ahead of its transaction.
type write struct {
	table  engine.Table
	record engine.Record // a nil Value deletes
}

func (c table[T]) prepare(key string, value T, due time.Time) (write, error) {
	sealed, err := seal(value)
	return write{c.name(), engine.Record{Key: key, Value: sealed, Due: roundUp(due)}}, err
}

func (t *txn) apply(w write) error {
	if w.record.Value == nil {
		return t.Delete(w.table, w.record.Key)
	}
	return t.Put(w.table, w.record)
}

func (c table[T]) put(t *txn, key string, value T) error {
	return c.putDue(t, key, value, time.Time{})
}

func (c table[T]) putDue(t *txn, key string, value T, due time.Time) error {
	w, err := c.prepare(key, value, due)
	if err != nil {
		return err
	}
	return t.apply(w)
}

func (c table[T]) delete(t *txn, key string) error { return t.Delete(c.name(), key) }

// roundUp fits a time to the engines' precision without making it due early.
func roundUp(due time.Time) time.Time {
	if due.IsZero() {
		return due
	}
	return due.Add(time.Microsecond - 1).Truncate(time.Microsecond)
}
