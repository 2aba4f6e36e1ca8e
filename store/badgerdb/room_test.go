package badgerdb

import (
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"feedweir/store/internal/engine"
)

func TestWritesStopInStagesAsTheDiskFills(t *testing.T) {
	t.Parallel()
	var free atomic.Int64
	var log strings.Builder
	free.Store(1 << 30)
	dir, measure := t.TempDir(), func() disk { return disk{size: 100 << 30, free: free.Load()} }
	d, err := openEngine(dir, slog.New(slog.NewTextHandler(&log, nil)), measure)
	must(t, err)

	ctx := t.Context()
	record := engine.Record{Key: "a", Value: []byte("v")}
	for _, stage := range []struct {
		free                int64
		ordinary, essential bool
	}{
		{maxReserve, true, true},
		{maxReserve - 1, false, true},
		{maxReserve + 1, false, true}, // too little to resume
		{lastRoom + 10_000, false, true},
		{lastRoom - 1, false, false},
		{2 * maxReserve, true, true},
	} {
		free.Store(stage.free)
		expect := func(what string, allowed bool, err error) {
			if (allowed && err != nil) || (!allowed && !errors.Is(err, engine.ErrDiskFull)) {
				t.Errorf("with %d bytes free, %s gave %v", stage.free, what, err)
			}
		}
		expect("a write", stage.ordinary, put(ctx, d, engine.Feeds, record))
		expect("Writable", stage.ordinary, d.Writable())
		expect("a login", stage.essential, put(ctx, d, engine.Logins, record))
		expect("a deletion", stage.essential, d.Update(ctx, func(tx engine.Tx) error { return tx.Delete(engine.Keys, "a") }))
		expect("maintenance", stage.essential, put(engine.Reclaiming(ctx), d, engine.Feeds, record))
		expect("Optimise", stage.essential, d.Optimise(ctx))
		_, err := get(ctx, d, engine.Feeds, "a")
		expect("a read", true, err)
	}
	must(t, d.Close())
	if logged := log.String(); strings.Count(logged, "stopped writing") != 1 || strings.Count(logged, "writing resumes") != 1 {
		t.Errorf("the log should tell of each turn once:\n%s", logged)
	}

	free.Store(1000)
	if _, err := openEngine(dir, slog.New(slog.DiscardHandler), measure); !errors.Is(err, engine.ErrDiskFull) {
		t.Errorf("opening on a full disk gave %v", err)
	}
}

func TestAValueLargerThanTheRoomIsRefused(t *testing.T) {
	t.Parallel()
	d := openIn(t, t.TempDir())
	d.gauge.measure = func() disk { return disk{size: 100 << 20, free: minReserve} }
	err := put(t.Context(), d, engine.Bodies, engine.Record{Key: "a", Value: make([]byte, minReserve-lastRoom)})
	if !errors.Is(err, engine.ErrDiskFull) || d.Writable() != nil {
		t.Errorf("the write gave %v, and Writable %v", err, d.Writable())
	}
}
