package enginetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"feedweir/store"
	"feedweir/store/backup"
	"feedweir/store/internal/engine"
)

func backupCases(open func(*testing.T) engine.Engine) []testCase {
	return []testCase{
		{"a restore gives back every record", func(t *testing.T, e engine.Engine) { restoreIsExact(t, e, open(t)) }},
		{"a backup is one snapshot", backupIsOneSnapshot},
		{"a restore refuses a store with data", restoreRefusesData},
		{"an interrupted restore", func(t *testing.T, e engine.Engine) { interruptedRestore(t, e, open(t)) }},
	}
}

// fill puts records of every kind in every table, and in one more than a transaction holds.
func fill(t *testing.T, e engine.Engine, tag string) {
	for _, table := range engine.Tables() {
		records := []engine.Record{{Key: tag}, {Key: tag + "\x00\xff", Value: []byte(table)}}
		if table.Timed() {
			records[1].Due = moment(len(table))
		}
		mustPut(t, e, table, records...)
	}
	for batch := range 3 {
		records := make([]engine.Record, engine.MaxWrites)
		for i := range records {
			records[i] = engine.Record{Key: fmt.Sprint(tag, batch, i), Value: make([]byte, 10*i)}
		}
		mustPut(t, e, engine.Queue, records...)
	}
}

func backupOf(t *testing.T, e engine.Engine) []byte {
	t.Helper()
	var backup bytes.Buffer
	if err := store.New(e, store.Options{}).Backup(t.Context(), &backup); err != nil {
		t.Fatal(err)
	}
	return backup.Bytes()
}

func restoreIsExact(t *testing.T, source, target engine.Engine) {
	fill(t, source, "a")
	summary, err := store.New(target, store.Options{}).Restore(t.Context(), bytes.NewReader(backupOf(t, source)))
	records := 2*len(engine.Tables()) + 3*engine.MaxWrites // of any bytes, so with no checksums
	if want := (backup.Summary{Feeds: 2, Records: records, Damaged: records}); err != nil || summary != want {
		t.Fatalf("restored %+v, %v; want %+v", summary, err, want)
	}
	for _, table := range engine.Tables() {
		if !slices.EqualFunc(stored(t, target, table, engine.Range{}), stored(t, source, table, engine.Range{}), sameRecord) {
			t.Errorf("%s differs", table)
		}
	}
	if _, err := store.Open(t.Context(), target, store.Options{}); err != nil {
		t.Error(err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func backupIsOneSnapshot(t *testing.T, e engine.Engine) {
	fill(t, e, "a")
	want := backupOf(t, e)
	var got bytes.Buffer
	err := store.New(e, store.Options{}).Backup(t.Context(), writerFunc(func(p []byte) (int, error) {
		mustPut(t, e, engine.Imports, engine.Record{Key: "meanwhile"})
		return got.Write(p)
	}))
	if err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("a write during the backup changed it, or it failed: %v", err)
	}
}

func restoreRefusesData(t *testing.T, e engine.Engine) {
	empty := backupOf(t, e)
	mustPut(t, e, engine.Imports, engine.Record{Key: "mine"})
	before := backupOf(t, e)
	_, err := store.New(e, store.Options{}).Restore(t.Context(), bytes.NewReader(empty))
	if !errors.Is(err, backup.ErrNotEmpty) || !bytes.Equal(backupOf(t, e), before) {
		t.Errorf("got %v, or the store changed", err)
	}
}

// keptOpen outlives a refusal by store.Open.
type keptOpen struct{ engine.Engine }

func (keptOpen) Close() error { return nil }

func interruptedRestore(t *testing.T, source, target engine.Engine) {
	empty := backupOf(t, source)
	fill(t, source, "a")
	full := backupOf(t, source)
	s := store.New(target, store.Options{})
	if _, err := s.Restore(t.Context(), io.LimitReader(bytes.NewReader(full), int64(len(full)-1))); !errors.Is(err, backup.ErrBadBackup) {
		t.Fatalf("a cut backup gave %v", err)
	}
	if _, err := store.Open(t.Context(), keptOpen{target}, store.Options{}); !errors.Is(err, backup.ErrHalfRestored) {
		t.Fatalf("opening half a store gave %v", err)
	}
	if _, err := s.Restore(t.Context(), bytes.NewReader(empty)); err != nil || !bytes.Equal(backupOf(t, target), empty) {
		t.Fatalf("the next restore gave %v, or kept some of the first", err)
	}
}
