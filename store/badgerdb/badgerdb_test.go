package badgerdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"feedweir/store"
	"feedweir/store/internal/engine"
	"feedweir/store/internal/enginetest"
)

func openIn(t *testing.T, dir string) *database {
	t.Helper()
	d, err := openEngine(dir, slog.New(slog.DiscardHandler), func() disk { return measureDisk(dir) })
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(ctx context.Context, d *database, table engine.Table, record engine.Record) error {
	return d.Update(ctx, func(tx engine.Tx) error { return tx.Put(table, record) })
}

func get(ctx context.Context, d *database, table engine.Table, key string) (record engine.Record, err error) {
	err = d.View(ctx, func(r engine.Reader) error {
		record, err = r.Get(table, key)
		return err
	})
	return record, err
}

func noise(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value) // it never fails
	return value
}

func TestConformance(t *testing.T) {
	t.Parallel()
	enginetest.Run(t, func(t *testing.T) engine.Engine { return openIn(t, t.TempDir()) })
}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	d := openIn(t, dir)
	must(t, d.db.Update(func(txn *badger.Txn) error {
		return txn.Set([]byte(formatKey), []byte(strconv.Itoa(engine.FormatVersion+1)))
	}))
	must(t, d.Close())
	for range 2 { // a refusal neither keeps the lock nor rewrites the version
		if _, err := Open(dir, store.Options{}); err == nil || !strings.Contains(err.Error(), "run a newer release") {
			t.Fatalf("got %v", err)
		}
	}
}

func TestLockedFolderIsNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	openIn(t, dir)
	if _, err := Open(dir, store.Options{}); !errors.Is(err, ErrInUse) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("got %v", err)
	}
}

func TestOpensPastEmptyFilesThatAKillLeft(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	d := openIn(t, dir)
	must(t, put(t.Context(), d, engine.Bodies, engine.Record{Key: "a", Value: noise(10_000)}))
	must(t, d.Close())
	for _, name := range []string{"00007.mem", "00008.mem", "000009.vlog"} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	var log bytes.Buffer
	d, err := openEngine(dir, slog.New(slog.NewTextHandler(&log, nil)), func() disk { return disk{} })
	must(t, err)
	got, err := get(t.Context(), d, engine.Bodies, "a")
	must(t, d.Close())
	if err != nil || !bytes.Equal(got.Value, noise(10_000)) || log.Len() > 0 {
		t.Fatalf("got %d bytes, %v, and the log %q", len(got.Value), err, &log)
	}
}

func TestLostValuesComeBackShortAndHoldNothingUp(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	due := time.Unix(1_800_000_000, 0)
	d := openIn(t, dir)
	must(t, put(t.Context(), d, engine.Archive, engine.Record{Key: "lost", Value: noise(chunkSize + 10_000), Due: due}))
	must(t, put(t.Context(), d, engine.Archive, engine.Record{Key: "small", Value: []byte("v"), Due: due.Add(time.Second)}))
	must(t, d.Close())
	must(t, os.Truncate(filepath.Join(dir, "000001.vlog"), 100))

	d = openIn(t, dir)
	if got, err := get(t.Context(), d, engine.Archive, "lost"); err != nil || len(got.Value) > 0 {
		t.Fatalf("got %d bytes, %v", len(got.Value), err)
	}
	must(t, d.Update(t.Context(), func(tx engine.Tx) error {
		got, err := tx.LockDue(engine.Archive, due.Add(time.Hour), 1)
		if len(got) != 1 || got[0].Key != "small" {
			t.Errorf("due are %q", got)
		}
		return errors.Join(err, tx.Put(engine.Archive, engine.Record{Key: "lost", Value: []byte("again")}))
	}))
	if got, err := get(t.Context(), d, engine.Archive, "lost"); err != nil || string(got.Value) != "again" {
		t.Fatalf("got %d bytes, %v", len(got.Value), err)
	}
}

func TestOptimiseShrinksTheFolderUnderLoad(t *testing.T) {
	t.Parallel()
	const keys, rounds = 40, 12
	d := openIn(t, t.TempDir())
	value := noise(256 << 10)
	for i := range keys * rounds {
		// Some records are never overwritten, so the collector has to move them.
		key := i % keys
		if i%10 == 0 {
			key = keys + i
		}
		must(t, put(t.Context(), d, engine.Bodies, engine.Record{Key: strconv.Itoa(key), Value: value}))
	}
	before, err := d.Size(t.Context())
	must(t, err)

	readAll := func(r engine.Reader) error {
		count := 0
		for record, err := range r.Scan(engine.Bodies, engine.Range{}) {
			count++
			if err != nil || !bytes.Equal(record.Value, value) {
				return errors.Join(err, fmt.Errorf("%s has %d bytes", record.Key, len(record.Value)))
			}
		}
		if want := keys*9/10 + keys*rounds/10; count != want {
			return fmt.Errorf("found %d records, want %d", count, want)
		}
		return nil
	}
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	for _, work := range []func() error{
		func() error { return d.View(t.Context(), readAll) },
		func() error { return put(t.Context(), d, engine.Feeds, engine.Record{Key: "busy", Value: value[:100]}) },
	} {
		load.Go(func() {
			for ctx.Err() == nil && !t.Failed() {
				if err := work(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	err = d.Optimise(t.Context())
	stop()
	load.Wait()
	must(t, err)
	must(t, d.View(t.Context(), readAll))
	if after, err := d.Size(t.Context()); err != nil || after > before/2 {
		t.Errorf("the folder went from %d to %d bytes, %v", before, after, err)
	}
}
