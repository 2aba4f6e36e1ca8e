package enginetest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"feedweir/store/internal/engine"
)

func tablesAreApart(t *testing.T, e engine.Engine) {
	for _, table := range engine.Tables() {
		mustPut(t, e, table, engine.Record{Key: "same", Value: []byte(table)})
		err := e.Update(t.Context(), func(tx engine.Tx) error {
			return tx.Put(table, engine.Record{Key: "same", Value: []byte(table), Due: moment(0)})
		})
		if (err == nil) != table.Timed() {
			t.Errorf("a due time in %s (timed: %t) gave %v", table, table.Timed(), err)
		}
	}
	for _, table := range engine.Tables() {
		if got := stored(t, e, table, engine.Range{}); len(got) != 1 || string(got[0].Value) != string(table) {
			t.Errorf("%s holds %q", table, got)
		}
	}
}

func rangesOfBinaryKeys(t *testing.T, e engine.Engine) {
	all := []string{"", "\x00", "A", "a", "a\x00", "a\x00\x01", "a\xff", "a\xff\xff", "b", "\xff", "\xff\xff"}
	for _, key := range slices.Backward(all) {
		mustPut(t, e, plainTable, engine.Record{Key: key})
	}
	for _, c := range []struct {
		span engine.Range
		want []string
	}{
		{engine.Range{}, all},
		{engine.Range{Prefix: "a"}, all[3:8]},
		{engine.Range{Prefix: "a\x00"}, all[4:6]},
		{engine.Range{Prefix: "a\xff"}, all[6:8]},
		{engine.Range{Prefix: "\xff"}, all[9:]},
		{engine.Range{Prefix: "c"}, nil},
		{engine.Range{Prefix: "a", From: "a\x00", Limit: 2}, all[4:6]},
		{engine.Range{Prefix: "a", From: "a\x01"}, all[6:8]},
		{engine.Range{Prefix: "a", From: "A"}, all[3:8]},
		{engine.Range{Prefix: "a", From: "b"}, nil},
		{engine.Range{Reverse: true}, all},
		{engine.Range{Reverse: true, Prefix: "a"}, all[3:8]},
		{engine.Range{Reverse: true, Prefix: "\xff"}, all[9:]},
		{engine.Range{Reverse: true, Prefix: "a", From: "a\xff", Limit: 2}, all[5:7]},
		{engine.Range{Reverse: true, Prefix: "a", From: "a\x01"}, all[3:6]},
		{engine.Range{Reverse: true, Prefix: "a", From: "b"}, all[3:8]},
		{engine.Range{Reverse: true, Prefix: "a", From: "A"}, nil},
	} {
		want := slices.Clone(c.want)
		if c.span.Reverse {
			slices.Reverse(want)
		}
		if got := keysOf(stored(t, e, plainTable, c.span)); !slices.Equal(got, want) {
			t.Errorf("%#v gave %q, want %q", c.span, got, want)
		}
	}
}

// longScansWithNestedReads has more records, and more bytes, than an engine would fetch at once.
func longScansWithNestedReads(t *testing.T, e engine.Engine) {
	var all []engine.Record
	for i := range 2500 {
		all = append(all, engine.Record{Key: fmt.Sprintf("%04d", i), Value: make([]byte, 1+i%500/499*(3<<20))})
	}
	for batch := range slices.Chunk(all, engine.MaxWrites) {
		mustPut(t, e, plainTable, batch...)
	}
	if got := stored(t, e, plainTable, engine.Range{Limit: 2100}); !slices.EqualFunc(got, all[:2100], sameRecord) {
		t.Errorf("a limit of 2100 gave %d records, or the wrong ones", len(got))
	}
	mustView(t, e, func(r engine.Reader) error {
		next := len(all)
		for record, err := range r.Scan(plainTable, engine.Range{Reverse: true}) {
			next--
			if err != nil || !sameRecord(record, all[next]) {
				return fmt.Errorf("at %d the scan gave %q, %w", next, record.Key, err)
			}
			if next%100 != 0 {
				continue
			}
			again, err1 := r.Get(plainTable, record.Key)
			inner, err2 := scanAll(r, plainTable, engine.Range{From: record.Key, Limit: 2})
			if err := errors.Join(err1, err2); err != nil || !sameRecord(again, record) || !slices.EqualFunc(inner, all[next:next+2], sameRecord) {
				t.Errorf("reads within the scan at %d gave %q and %q, %v", next, again.Key, keysOf(inner), err)
			}
		}
		if next != 0 {
			t.Errorf("the scan left %d records out", next)
		}
		return nil
	})
}

func viewIsOneSnapshot(t *testing.T, e engine.Engine) {
	before := engine.Record{Key: "a", Value: []byte("before"), Due: moment(5)}
	mustPut(t, e, timedTable, before)
	mustView(t, e, func(r engine.Reader) error {
		_, err1 := r.Get(timedTable, "a")
		mustPut(t, e, timedTable, engine.Record{Key: "a", Value: []byte("after")}, engine.Record{Key: "b", Due: moment(1)})
		got, err2 := scanAll(r, timedTable, engine.Range{})
		due, err3 := r.NextDue(timedTable)
		if len(got) != 1 || !sameRecord(got[0], before) || !due.Equal(before.Due) {
			t.Errorf("the view saw a later commit: %q, next due %v", got, due)
		}
		return errors.Join(err1, err2, err3)
	})
}

func dueIndex(t *testing.T, e engine.Engine) {
	expect := func(next, now time.Time, limit int, keys ...string) {
		t.Helper()
		mustUpdate(t, e, func(tx engine.Tx) error {
			got, err := tx.LockDue(timedTable, now, limit)
			if !slices.Equal(keysOf(got), keys) {
				t.Errorf("due at %v are %q, want %q", now, keysOf(got), keys)
			}
			return err
		})
		mustView(t, e, func(r engine.Reader) error {
			got, err := r.NextDue(timedTable)
			if !got.Equal(next) {
				t.Errorf("next due is %v, want %v", got, next)
			}
			return err
		})
	}
	expect(time.Time{}, moment(100), 10)
	mustPut(t, e, timedTable, engine.Record{Key: "never"},
		engine.Record{Key: "c", Due: moment(10)}, engine.Record{Key: "b", Due: moment(20)}, engine.Record{Key: "a", Due: moment(21)})
	expect(moment(10), moment(10).Add(-time.Nanosecond), 10)
	expect(moment(10), moment(20), 10, "c", "b")
	expect(moment(10), moment(100), 1, "c")
	mustPut(t, e, timedTable, engine.Record{Key: "c", Due: moment(30)}, engine.Record{Key: "b"})
	expect(moment(21), moment(100), 10, "a", "c")
	mustPut(t, e, timedTable, engine.Record{Key: "early", Due: moment(1)})
	mustUpdate(t, e, func(tx engine.Tx) error { return tx.Delete(timedTable, "a") })
	expect(moment(1), moment(100), 10, "early", "c")
}

func hugeValues(t *testing.T, e engine.Engine) {
	value := make([]byte, 70<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value) // it never fails
	for _, size := range []int{len(value), 8 << 20, 3} {
		want := engine.Record{Key: "huge", Value: value[:size], Due: moment(size)}
		mustPut(t, e, engine.Archive, want)
		if got := stored(t, e, engine.Archive, engine.Range{}); len(got) != 1 || !sameRecord(got[0], want) {
			t.Errorf("a value of %d bytes did not come back", size)
		}
	}
	if err := e.Optimise(t.Context()); err != nil {
		t.Error(err)
	}
	if size, err := e.Size(t.Context()); size <= 0 || err != nil {
		t.Errorf("the size is %d, %v", size, err)
	}
}
