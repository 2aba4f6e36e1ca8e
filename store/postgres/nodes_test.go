package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/internal/engine"
	"feedweir/store/postgres/postgrestest"
)

func TestNodes(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	for name, test := range map[string]func(*testing.T, string){
		"start together":                  nodesStartTogether,
		"refuse a newer database":         newerDatabaseIsRefused,
		"hear each signal once, in order": signalsReachEveryNodeOnce,
		"skip what another holds":         lockDueSkips,
		"outlast a frozen one":            frozenNodeLosesItsLocks,
		"survive a deadlock":              deadlockIsRetried,
		"commit durably":                  commitsAreSynchronous,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server.NewStore(t))
		})
	}
}

func nodesStartTogether(t *testing.T, url string) {
	var nodes sync.WaitGroup
	for i := range 8 {
		nodes.Go(func() {
			s, err := Open(t.Context(), url, store.Options{})
			if err == nil {
				err = errors.Join(s.SetNote(t.Context(), fmt.Sprint(i), "here"), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
}

func newerDatabaseIsRefused(t *testing.T, url string) {
	d := openAt(t, url)
	for _, change := range []string{"migrations = migrations + 1", "migrations = migrations - 1, records = records + 1"} {
		_, err := d.writers.Exec(t.Context(), "UPDATE feedweir_format SET "+change)
		must(t, err)
		if _, err := Open(t.Context(), url, store.Options{}); err == nil || !strings.Contains(err.Error(), "run a newer release") {
			t.Errorf("after %s, got %v", change, err)
		}
	}
}

func signalsReachEveryNodeOnce(t *testing.T, url string) {
	a := openAt(t, url)
	b := openAt(t, url)
	heardByA := overhear(a)
	heardByB := overhear(b)
	for i, sender := range []*database{a, b, a, b} {
		signal := engine.Signal{Table: engine.Feeds, Key: strings.Repeat("x y", i)}
		must(t, announce(t.Context(), sender, signal))
		expectSignal(t, heardByA, signal)
		expectSignal(t, heardByB, signal)
	}
}

func lockDueSkips(t *testing.T, url string) {
	a := openAt(t, url)
	b := openAt(t, url)
	now := time.Now()
	for i, key := range []string{"locked", "claimed", "free"} {
		must(t, put(t.Context(), a, engine.Record{Key: key, Due: now.Add(time.Duration(i-3) * time.Second)}))
	}
	claim := func(tx engine.Tx, want string) error {
		got, err := tx.LockDue(engine.Hosts, now, 1)
		if err == nil && (len(got) != 1 || got[0].Key != want) {
			err = fmt.Errorf("claimed %q, want %s", got, want)
		}
		return err
	}
	must(t, a.Update(t.Context(), func(first engine.Tx) error {
		if _, err := first.Lock(engine.Hosts, "locked"); err != nil {
			return err
		}
		return b.Update(t.Context(), func(second engine.Tx) error {
			if err := claim(second, "claimed"); err != nil {
				return err
			}
			return a.Update(t.Context(), func(third engine.Tx) error { return claim(third, "free") })
		})
	}))
}

// appendTo adds a letter to a record, and calls pause while it holds the lock.
func appendTo(tx engine.Tx, key, letter string, pause func()) error {
	record, err := tx.Lock(engine.Hosts, key)
	if err != nil && !errors.Is(err, engine.ErrNotFound) {
		return err
	}
	pause()
	return tx.Put(engine.Hosts, engine.Record{Key: key, Value: append(record.Value, letter...)})
}

func frozenNodeLosesItsLocks(t *testing.T, url string) {
	frozen := openAt(t, url)
	other := openAt(t, url)
	freeze := sync.OnceFunc(func() {
		must(t, other.Update(t.Context(), func(tx engine.Tx) error { return appendTo(tx, "k", "o", func() {}) }))
	})
	err := frozen.Update(t.Context(), func(tx engine.Tx) error { return appendTo(tx, "k", "f", freeze) })
	// On waking it may fail or start over, but not commit what it had worked out.
	want := map[bool]string{true: "of", false: "o"}[err == nil]
	if got, getErr := get(t.Context(), other, "k"); getErr != nil || got != want {
		t.Errorf("got %q, %v; want %q after %v", got, getErr, want, err)
	}
}

func deadlockIsRetried(t *testing.T, url string) {
	d := openAt(t, url)
	var holding, nodes sync.WaitGroup
	holding.Add(2)
	for _, keys := range [][2]string{{"a", "b"}, {"b", "a"}} {
		meet := sync.OnceFunc(func() {
			holding.Done()
			holding.Wait()
		})
		nodes.Go(func() {
			err := d.Update(t.Context(), func(tx engine.Tx) error {
				return errors.Join(appendTo(tx, keys[0], "x", meet), appendTo(tx, keys[1], "x", meet))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	if got, err := get(t.Context(), d, "a"); got != "xx" {
		t.Errorf("got %q, %v", got, err)
	}
}

func commitsAreSynchronous(t *testing.T, url string) {
	for given, want := range map[string]string{"off": "on", "remote_apply": "remote_apply"} {
		var got string
		must(t, openAt(t, url+"&synchronous_commit="+given).writers.QueryRow(t.Context(), "SHOW synchronous_commit").Scan(&got))
		if got != want {
			t.Errorf("synchronous_commit %s became %s, want %s", given, got, want)
		}
	}
}

func put(ctx context.Context, d *database, record engine.Record) error {
	return d.Update(ctx, func(tx engine.Tx) error { return tx.Put(engine.Hosts, record) })
}

func get(ctx context.Context, d *database, key string) (value string, err error) {
	err = d.View(ctx, func(r engine.Reader) error {
		record, err := r.Get(engine.Hosts, key)
		value = string(record.Value)
		return err
	})
	return value, err
}

func announce(ctx context.Context, d *database, signal engine.Signal) error {
	return d.Update(ctx, func(tx engine.Tx) error {
		tx.Signal(signal)
		return nil
	})
}

func overhear(d *database) <-chan engine.Signal {
	heard := make(chan engine.Signal, 64)
	d.Listen(func(s engine.Signal) { heard <- s })
	return heard
}

func expectSignal(t *testing.T, heard <-chan engine.Signal, want engine.Signal) {
	t.Helper()
	select {
	case got := <-heard:
		if got != want {
			t.Fatalf("heard %+v, want %+v", got, want)
		}
	case <-time.After(time.Minute):
		t.Fatalf("never heard %+v", want)
	}
}
