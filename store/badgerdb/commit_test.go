package badgerdb

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"feedweir/store/internal/engine"
)

// inOneLine has writes queue up in order before any of them runs, and returns their errors.
func inOneLine(ctx context.Context, d *database, writes ...func(engine.Tx) error) []error {
	queued := func() int {
		d.waiting.mu.Lock()
		defer d.waiting.mu.Unlock()
		return len(d.waiting.jobs)
	}
	errs := make([]error, len(writes))
	unlock := d.lock()
	var callers sync.WaitGroup
	for i, write := range writes {
		callers.Go(func() { errs[i] = d.Update(ctx, write) })
		for queued() <= i {
			runtime.Gosched()
		}
	}
	unlock()
	callers.Wait()
	return errs
}

// appending adds a letter to one record, signals it, and then ends with an error or nil.
func appending(letter byte, result error) func(engine.Tx) error {
	return func(tx engine.Tx) error {
		record, _ := tx.Lock(engine.Meta, "word")
		tx.Signal(engine.Signal{Table: engine.Meta, Key: string(letter)})
		return errors.Join(tx.Put(engine.Meta, engine.Record{Key: "word", Value: append(record.Value, letter)}), result)
	}
}

func TestWaitingTransactionsShareOneCommit(t *testing.T) {
	t.Parallel()
	d := openIn(t, t.TempDir())
	before := d.db.MaxVersion()
	must(t, errors.Join(inOneLine(t.Context(), d, appending('a', nil), appending('b', nil), appending('c', nil))...))
	if record, _ := get(t.Context(), d, engine.Meta, "word"); string(record.Value) != "abc" || d.db.MaxVersion() != before+1 {
		t.Errorf("got %q in %d commits, want abc in one", record.Value, d.db.MaxVersion()-before)
	}
}

func TestAFailureInAGroupUndoesOnlyItself(t *testing.T) {
	t.Parallel()
	d := openIn(t, t.TempDir())
	refused := errors.New("refused")
	heard := make(chan string, 10)
	d.Listen(func(s engine.Signal) { heard <- s.Key })
	errs := inOneLine(t.Context(), d,
		appending('x', refused), appending('a', nil), appending('y', refused), appending('z', refused), appending('b', nil))
	for i, want := range []error{refused, nil, refused, refused, nil} {
		if !errors.Is(errs[i], want) {
			t.Errorf("transaction %d gave %v, want %v", i, errs[i], want)
		}
	}
	if record, _ := get(t.Context(), d, engine.Meta, "word"); string(record.Value) != "ab" {
		t.Errorf("got %q, want ab", record.Value)
	}
	if len(heard) != 2 || <-heard > "b" || <-heard > "b" {
		t.Error("want the signals of a and b alone, each once")
	}
}

func TestEachTransactionInAGroupMayBeAsLargeAsAlone(t *testing.T) {
	t.Parallel()
	d := openIn(t, t.TempDir())
	var writes []func(engine.Tx) error
	for job := range 4 {
		writes = append(writes, func(tx engine.Tx) (err error) {
			for i := range engine.MaxWrites {
				err = errors.Join(err, tx.Put(engine.Meta, engine.Record{Key: fmt.Sprint(job, "/", i), Value: noise(2000)}))
			}
			return err
		})
	}
	must(t, errors.Join(inOneLine(t.Context(), d, writes...)...))
	for job := range writes {
		_, err := get(t.Context(), d, engine.Meta, fmt.Sprint(job, "/", engine.MaxWrites-1))
		must(t, err)
	}
}
