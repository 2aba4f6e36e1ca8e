package badgerdb

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"feedweir/store/internal/engine"
)

func TestNothingIsCompactedWithoutRoomForIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	d := openIn(t, dir)
	for i := range 200 {
		must(t, put(t.Context(), d, engine.Feeds, engine.Record{Key: fmt.Sprint(i), Value: noise(1500)}))
	}
	must(t, d.Close())
	leftover := filepath.Join(dir, "000099.sst")
	must(t, os.WriteFile(leftover, noise(1000), 0o600))

	free := int64(lastRoom + 100_000)
	d, err := openEngine(dir, slog.New(slog.DiscardHandler), func() disk { return disk{size: 100 << 30, free: free} })
	must(t, err)
	defer d.Close()
	if _, err := os.Stat(leftover); err == nil || d.Lost() != nil || d.db.Opts().NumCompactors != 0 {
		t.Errorf("a dead compaction's table stays or is a loss (%v), or compactors run", d.Lost())
	}
	record := engine.Record{Key: "0", Value: []byte("v")}
	must(t, put(engine.Reclaiming(t.Context()), d, engine.Feeds, record))
	for _, err := range []error{put(engine.Sweeping(t.Context()), d, engine.Feeds, record), d.Optimise(t.Context())} {
		if !errors.Is(err, engine.ErrDiskFull) {
			t.Errorf("maintenance gave %v", err)
		}
	}

	free = 1 << 30
	must(t, d.Optimise(t.Context()))
	if got, err := get(t.Context(), d, engine.Feeds, "0"); err != nil || string(got.Value) != "v" || d.db.Opts().NumCompactors == 0 {
		t.Errorf("with room again, got %q, %v, or no compactors run", got.Value, err)
	}
}

func TestACommitMayOutgrowTheValueLogUnderReaders(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("-short leaves out slow tests")
	}
	d := openIn(t, t.TempDir())
	small := noise(4 << 20)
	large := noise(3 * valueLogSize)
	for range 4 {
		must(t, put(t.Context(), d, engine.Bodies, engine.Record{Key: "small", Value: small}))
		written := make(chan struct{})
		go func() {
			defer close(written)
			if err := put(t.Context(), d, engine.Bodies, engine.Record{Key: "large", Value: large}); err != nil {
				t.Error(err)
			}
		}()
		for done := false; !done; {
			select {
			case <-written:
				done = true
			default:
			}
			if got, err := get(t.Context(), d, engine.Bodies, "small"); err != nil || !bytes.Equal(got.Value, small) {
				t.Errorf("read %d bytes, %v", len(got.Value), err)
			}
		}
	}
}
