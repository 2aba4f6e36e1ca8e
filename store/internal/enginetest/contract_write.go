package enginetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"feedweir/store/internal/engine"
)

var errGiveUp = errors.New("give up")

func ownWrites(t *testing.T, e engine.Engine) {
	mustPut(t, e, timedTable, engine.Record{Key: "old", Due: moment(1)})
	fresh := engine.Record{Key: "new", Value: []byte("v"), Due: moment(2)}
	mustUpdate(t, e, func(tx engine.Tx) error {
		if err := errors.Join(tx.Put(timedTable, fresh), tx.Delete(timedTable, "old"), tx.Delete(timedTable, "absent")); err != nil {
			return err
		}
		if _, err := tx.Lock(timedTable, "old"); !errors.Is(err, engine.ErrNotFound) {
			t.Errorf("a deleted record gave %v", err)
		}
		got, err1 := tx.Get(timedTable, "new")
		scanned, err2 := scanAll(tx, timedTable, engine.Range{})
		due, err3 := tx.LockDue(timedTable, moment(9), 9)
		if all := slices.Concat([]engine.Record{got}, scanned, due); !slices.EqualFunc(all, []engine.Record{fresh, fresh, fresh}, sameRecord) {
			t.Errorf("Get, Scan and LockDue gave %q", all)
		}
		return errors.Join(err1, err2, err3)
	})
}

func rollback(t *testing.T, e engine.Engine) {
	kept := engine.Record{Key: "kept", Value: []byte("v"), Due: moment(1)}
	mustPut(t, e, timedTable, kept)
	err := e.Update(t.Context(), func(tx engine.Tx) error {
		err := errors.Join(tx.Delete(timedTable, "kept"), tx.Put(timedTable, engine.Record{Key: "lost", Due: moment(5)}))
		_, lockErr := tx.LockDue(timedTable, moment(9), 9)
		if err := errors.Join(err, lockErr); err != nil {
			return err
		}
		return errGiveUp
	})
	if !errors.Is(err, errGiveUp) {
		t.Fatalf("Update returned %v", err)
	}
	mustUpdate(t, e, func(tx engine.Tx) error {
		got, err := tx.LockDue(timedTable, moment(9), 9)
		if len(got) != 1 || !sameRecord(got[0], kept) {
			t.Errorf("the table holds %q", got)
		}
		return err
	})
}

func cancelledContext(t *testing.T, e engine.Engine) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	written := e.Update(ctx, func(tx engine.Tx) error { return tx.Put(plainTable, engine.Record{Key: "a"}) })
	read := e.View(ctx, func(engine.Reader) error { return nil })
	if !errors.Is(written, context.Canceled) || !errors.Is(read, context.Canceled) || stored(t, e, plainTable, engine.Range{}) != nil {
		t.Errorf("Update gave %v, and View %v", written, read)
	}
}

func maxWritesFit(t *testing.T, e engine.Engine) {
	// An engine may keep small values in another way than large ones, and a middling size is its worst case.
	for _, size := range []int{0, 1000, 2039, 2040, 4095, 20_000} {
		records := make([]engine.Record, engine.MaxWrites)
		for i := range records {
			records[i] = engine.Record{Key: fmt.Sprintf("%0100d", i), Value: make([]byte, size), Due: moment(size + i)}
		}
		mustPut(t, e, timedTable, records...)
		if !slices.EqualFunc(stored(t, e, timedTable, engine.Range{}), records, sameRecord) {
			t.Errorf("values of %d bytes did not all come back", size)
		}
	}
}

// together runs transactions on several goroutines, some rounds on each.
func together(t *testing.T, e engine.Engine, workers, rounds int, write func(tx engine.Tx, worker, round int) error) {
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			for round := range rounds {
				if err := e.Update(t.Context(), func(tx engine.Tx) error { return write(tx, worker, round) }); err != nil {
					t.Errorf("update: %v", err)
				}
			}
		})
	}
	group.Wait()
}

// countOf reads a counter, which starts at zero.
func countOf(record engine.Record) int {
	count, _ := strconv.Atoi(string(record.Value))
	return count
}

func increment(tx engine.Tx, key string) error {
	record, err := tx.Lock(timedTable, key)
	if err != nil && !errors.Is(err, engine.ErrNotFound) {
		return err
	}
	return putCount(tx, key, countOf(record)+1)
}

func putCount(tx engine.Tx, key string, count int) error {
	return tx.Put(timedTable, engine.Record{Key: key, Value: []byte(strconv.Itoa(count)), Due: moment(0)})
}

func expectCounts(t *testing.T, e engine.Engine, counters, want int) {
	t.Helper()
	records := stored(t, e, timedTable, engine.Range{})
	if len(records) != counters || slices.ContainsFunc(records, func(r engine.Record) bool { return countOf(r) != want }) {
		t.Errorf("want %d counters at %d, got %q", counters, want, records)
	}
}

func locksOnMissingKeys(t *testing.T, e engine.Engine) {
	together(t, e, 6, 20, func(tx engine.Tx, _, round int) error { return increment(tx, strconv.Itoa(round)) })
	expectCounts(t, e, 20, 6)
}

func locksInOppositeOrders(t *testing.T, e engine.Engine) {
	together(t, e, 2, 2, func(tx engine.Tx, worker, _ int) error {
		if err := increment(tx, strconv.Itoa(worker)); err != nil {
			return err
		}
		return increment(tx, strconv.Itoa(1-worker))
	})
	expectCounts(t, e, 2, 4)
}

func lockAndLockDue(t *testing.T, e engine.Engine) {
	const workers, rounds = 6, 25
	mustPut(t, e, timedTable, engine.Record{Key: "counter", Due: moment(0)})
	var counted [workers][rounds]int
	together(t, e, workers, rounds, func(tx engine.Tx, worker, round int) error {
		if worker%2 == 0 {
			counted[worker][round] = 1
			return increment(tx, "counter")
		}
		due, err := tx.LockDue(timedTable, moment(0), 1)
		counted[worker][round] = len(due)
		if len(due) == 0 {
			return err
		}
		// Whoever waits for the record must find it, though it was gone for a moment.
		err = tx.Delete(timedTable, "counter")
		_, dueErr := tx.NextDue(timedTable)
		return errors.Join(err, dueErr, putCount(tx, "counter", countOf(due[0])+1))
	})
	total := 0
	for i := range workers * rounds {
		total += counted[i/rounds][i%rounds]
	}
	expectCounts(t, e, 1, total)
}

func signalsFollowCommits(t *testing.T, e engine.Engine) {
	heard := make(chan engine.Signal, 16)
	e.Listen(func(s engine.Signal) { heard <- s })
	err := e.Update(t.Context(), func(tx engine.Tx) error {
		tx.Signal(engine.Signal{Table: plainTable, Key: "lost"})
		return errGiveUp
	})
	if !errors.Is(err, errGiveUp) {
		t.Fatalf("Update returned %v", err)
	}
	want := []engine.Signal{{Table: plainTable, Key: "a 'b' c"}, {Table: timedTable}}
	mustUpdate(t, e, func(tx engine.Tx) error {
		for _, s := range slices.Concat(want, want) {
			tx.Signal(s)
		}
		if len(heard) > 0 {
			t.Errorf("heard %v before any commit", <-heard)
		}
		return nil
	})
	var got []engine.Signal
	for len(heard) > 0 {
		got = append(got, <-heard)
	}
	if !slices.Equal(got, want) {
		t.Errorf("heard %v by the time Update returned, want %v", got, want)
	}
}

func appendsAreNumbered(t *testing.T, e engine.Engine) {
	const workers, rounds = 6, 10
	together(t, e, workers, rounds, func(tx engine.Tx, worker, _ int) error {
		return errors.Join(tx.Append(engine.Log, 0, []byte{byte(worker)}), tx.Append(engine.Log, 0, []byte{byte(worker)}))
	})
	records := stored(t, e, engine.Log, engine.Range{})
	if len(records) != 2*workers*rounds {
		t.Errorf("got %d records", len(records))
	}
	for i, record := range records {
		if record.Key != engine.NumberKey(uint64(i+1)) || record.Value[0] != records[i^1].Value[0] {
			t.Fatalf("record %d has the key %x, or is parted from its transaction's other", i+1, record.Key)
		}
	}
}

func appendsFollowWrites(t *testing.T, e engine.Engine) {
	value := []byte("x")
	mustUpdate(t, e, func(tx engine.Tx) error {
		return errors.Join(tx.Append(engine.Log, 0, value), tx.Put(engine.Log, engine.Record{Key: engine.NumberKey(5), Value: value}),
			tx.Append(engine.Log, 0, value), tx.Append(engine.Log, 0, value), tx.Delete(engine.Log, engine.NumberKey(7)), tx.Append(engine.Log, 0, value),
			tx.Append(engine.Log, 1<<40, value), tx.Append(engine.Log, 1<<40, value))
	})
	var numbers []uint64
	for _, record := range stored(t, e, engine.Log, engine.Range{}) {
		numbers = append(numbers, engine.KeyNumber(record.Key))
	}
	if got := fmt.Sprint(numbers); got != "[1 5 6 7 1099511627776 1099511627777]" {
		t.Errorf("got the numbers %s", got)
	}
}
