package enginetest

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const oneYear = 365 * 24 * time.Hour

func clockCases() []testCase {
	return []testCase{
		{"whatever the wall clock does, the steady one keeps to real time", steadyUnderSteps},
		{"a wrong clock expires nothing", wrongClockExpiresNothing},
		{"an upgrade under a fast clock expires nothing", upgradeUnderFastClock},
		{"a lease from a fast clock holds nobody up", leaseFromFastClock},
		{"nothing that follows a restore is dated before it, though the clock goes back", restoreUnderFastClock},
	}
}

// A wrongClock is the system's, and an error that a test sets.
type wrongClock struct{ ahead atomic.Int64 }

func (c *wrongClock) now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *wrongClock) set(ahead time.Duration) { c.ahead.Store(int64(ahead)) }

func (c *wrongClock) trusted(e engine.Engine) *db.DB {
	return db.New(e, c.now, slog.New(slog.DiscardHandler))
}

// start opens the store as a daemon does.
func (c *wrongClock) start(t *testing.T, e engine.Engine) *db.DB {
	d := c.trusted(e)
	succeed(t, d.DoubtClock(t.Context(), changelog.Newest))
	succeed(t, d.SaveClock(t.Context()))
	return d
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func logChange(t *testing.T, d *db.DB) changelog.Cursor {
	succeed(t, d.Update(t.Context(), func(tx *db.Tx) error { return changelog.Append(tx, &feeds.Feed{ID: "feed"}) }))
	end, err := db.View(t.Context(), d, changelog.End)
	succeed(t, err)
	return end
}

func steadyUnderSteps(t *testing.T, e engine.Engine) {
	var clock wrongClock
	began := time.Now()
	d := clock.start(t, e)
	random := rand.New(rand.NewPCG(1, 2))
	errorsOfClocks := []time.Duration{0, time.Hour, -time.Hour, oneYear, -oneYear, 70 * oneYear, -time.Since(time.Unix(0, 0))}
	last := logChange(t, d)
	for range 200 {
		clock.set(errorsOfClocks[random.IntN(len(errorsOfClocks))])
		if random.IntN(3) == 0 {
			d = clock.start(t, e)
		}
		succeed(t, d.KeepTime(t.Context(), func(context.Context) error { return nil }))
		if steady := d.Steady(); steady.Before(began) || steady.After(time.Now().Add(time.Second)) || d.Now().Year() < 2025 {
			t.Fatalf("with the wall clock at %v, Steady is %v and Now is %v", clock.now(), steady, d.Now())
		}
		next := logChange(t, d)
		if _, err := changelog.ParseCursor(next.String()); err != nil || next.String() <= last.String() {
			t.Fatalf("the cursor %s follows %s: %v", next, last, err)
		}
		last = next
	}
}

func archiveAt(t *testing.T, e engine.Engine, key string, stamp time.Time) {
	mustPut(t, e, engine.Archive, engine.Record{Key: key, Value: []byte("v"), Due: stamp})
}

// expire returns how many records of the archive and of the log were past a retention.
func expire(t *testing.T, d *db.DB, retention time.Duration) [2]int {
	archived, err1 := d.Drain(t.Context(), engine.Archive, retention, func(tx *db.Tx, record engine.Record) (int, error) {
		return 1, tx.Apply(db.Deletion(engine.Archive, record.Key))
	})
	logged, err2 := changelog.Prune(t.Context(), d, retention)
	succeed(t, errors.Join(err1, err2))
	return [2]int{archived, logged}
}

func wrongClockExpiresNothing(t *testing.T, e engine.Engine) {
	var clock wrongClock
	d := clock.start(t, e)
	for _, ahead := range []time.Duration{0, -time.Since(time.Unix(0, 0)), oneYear} {
		clock.set(ahead)
		archiveAt(t, e, ahead.String(), d.Steady())
		logChange(t, d)
	}
	succeed(t, d.SaveClock(t.Context()))
	if jump, recent := d.LastJump(); !recent || jump.By < oneYear {
		t.Errorf("the last jump is %+v", jump)
	}
	for _, d := range []*db.DB{d, clock.start(t, e)} {
		if got := expire(t, d, time.Hour); got != [2]int{} {
			t.Errorf("a year ahead, %v records expired", got)
		}
	}
	clock.set(0)
	d = clock.start(t, e)
	time.Sleep(10 * time.Millisecond) // Steady is real time
	if got := expire(t, d, time.Millisecond); got != [2]int{3, 2} {
		t.Errorf("once they were old, %v records expired", got)
	}
}

func upgradeUnderFastClock(t *testing.T, e engine.Engine) {
	var clock wrongClock
	for _, ahead := range []time.Duration{-100 * 24 * time.Hour, -time.Since(time.Unix(1, 0)), -time.Hour, 0} {
		clock.set(ahead)
		if clock.now().Year() > 1970 { // the history has its own rule for those
			archiveAt(t, e, ahead.String(), clock.now())
		}
		logChange(t, clock.trusted(e))
	}
	clock.set(oneYear)
	if got := expire(t, clock.start(t, e), 90*24*time.Hour); got != [2]int{1, 1} {
		t.Errorf("%v records expired, want only the one of each that is 100 days old", got)
	}
}

func leaseFromFastClock(t *testing.T, e engine.Engine) {
	var fast, right wrongClock
	fast.set(30 * 24 * time.Hour)
	_, releaseFast, err := fast.trusted(e).Exclusive(t.Context(), "job")
	succeed(t, err)
	defer releaseFast()
	_, release, err := right.trusted(e).Exclusive(t.Context(), "job")
	succeed(t, err)
	release()
}

// restored is an engine that holds a copy of another's data.
type restored struct{ engine.Engine }

func (restored) Identity() string { return "restored" }

func restoreUnderFastClock(t *testing.T, e engine.Engine) {
	var clock wrongClock
	clock.set(oneYear)
	clock.start(t, e)
	d := clock.start(t, restored{e})
	number := d.Restores()[0].Number
	for _, restart := range []bool{false, true} {
		clock.ahead.Add(-int64(oneYear / 2))
		written := d.Now()
		if restart {
			d = clock.start(t, restored{e})
		} else {
			succeed(t, d.KeepTime(t.Context(), func(context.Context) error { return nil }))
		}
		if got := d.Restores(); len(got) != 1 || got[0].At.After(written) || got[0].Number != number {
			t.Errorf("got the restores %v, want one with the number %d, dated by %v", got, number, written)
		}
	}
}
