package db

import (
	"sync"
	"time"
)

// jumpTolerance is the largest step of the wall clock that is taken for drift.
const jumpTolerance = time.Minute

// earliest is before the first release, so a clock that shows less was never set.
func earliest() time.Time { return time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC) }

// A Jump is a step of the wall clock. A machine that wakes from sleep sees one too.
type Jump struct {
	To time.Time     `cbor:"to"`
	By time.Duration `cbor:"by"` // negative if it went back
	// Steady is what that clock showed at the time.
	Steady time.Time `cbor:"steady"`
}

// A reading holds what the store's clocks showed at one moment.
type reading struct {
	Now time.Time `cbor:"now"`
	// Steady advances only while a node runs, and never passes Now.
	Steady time.Time `cbor:"steady"`
	// Serial numbers the change log. It ignores jumps and never goes back, but
	// counts the time between runs, and so the age of a backup that is restored.
	Serial time.Time `cbor:"serial"`
	// Latest is the highest Now since due times were last brought back.
	Latest time.Time `cbor:"latest"`
	Jump   Jump      `cbor:"jump,omitzero"` // the last one
}

// A clock derives the store's clocks from the wall clock and the process's uptime.
type clock struct {
	wall func() time.Time
	// doubted is set once, by DoubtClock. Until then all clocks show the wall's time.
	doubted bool

	mu       sync.Mutex
	last     reading
	lastWall time.Time
	lastRead time.Time // for its monotonic reading
}

// start goes on from what the last run stored, which is zero in a new store.
func (c *clock) start(stored reading) {
	wall := c.wall().UTC()
	c.last = stored
	now := c.believe(wall, stored.Now)
	if stored.Steady.IsZero() {
		c.last.Steady = now
	}
	lastRun := stored.Latest
	if now.Before(lastRun) {
		lastRun = stored.Now // the clock had gone back already, and time has passed on it since
	}
	if gap := now.Sub(lastRun); gap > 0 && !stored.Serial.IsZero() {
		c.last.Serial = stored.Serial.Add(gap)
	}
	if back := stored.Now.Sub(wall); back > jumpTolerance {
		c.last.Jump = Jump{wall, -back, c.last.Steady}
	}
	c.last.Now = now
	c.last.Serial = later(c.last.Serial, now)
	c.lastWall = wall
	c.lastRead = time.Now()
	c.doubted = true
}

// believe returns the wall's time, or the expected one if the wall clock was never set.
func (c *clock) believe(wall, expected time.Time) time.Time {
	if wall.Year() < 2000 || (wall.Before(earliest()) && !expected.Before(earliest())) {
		return later(expected, earliest())
	}
	return wall
}

func (c *clock) read() reading {
	if !c.doubted {
		now := c.wall().UTC()
		return reading{Now: now, Steady: now, Serial: now, Latest: now}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	wall := c.wall().UTC()
	elapsed := time.Since(c.lastRead)
	r := &c.last
	r.Now = c.believe(wall, r.Now.Add(elapsed))
	r.Steady = later(r.Steady, earlier(r.Steady.Add(elapsed), r.Now))
	r.Serial = r.Serial.Add(elapsed)
	r.Latest = later(r.Latest, r.Now)
	if step := wall.Sub(c.lastWall.Add(elapsed)); step.Abs() > jumpTolerance {
		r.Jump = Jump{wall, step, r.Steady}
	}
	c.lastWall = wall
	c.lastRead = c.lastRead.Add(elapsed)
	return *r
}

// change lets edit alter the last reading.
func (c *clock) change(edit func(*reading)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.last)
}

// logNumber is the least number for a record that is appended now. It grows
// faster than records are written, and leaves half of a cursor's 48 bits unused.
func (r reading) logNumber() uint64 {
	const perMillisecond, unix2020 = 8, 1_577_836_800_000
	return uint64(min(max(0, r.Serial.UnixMilli()-unix2020)*perMillisecond, 1<<47))
}

// Now reads the clock that every due time is measured on. It is the wall clock,
// unless that was never set: then it goes on from the last time that is known.
func (d *DB) Now() time.Time {
	if wall := d.clock.wall().UTC(); !wall.Before(earliest()) {
		return wall
	}
	return d.clock.read().Now
}

// Steady reads the clock that retention is measured on. It goes no faster than
// time really passes, and so falls behind Now while no node runs.
func (d *DB) Steady() time.Time { return d.clock.read().Steady }

// Steady reads the clock that retention is measured on, as DB.Steady does.
func (t *Tx) Steady() time.Time { return t.db.Steady() }

// Cutoff returns the latest stamp that is as old as an age by both Now and Steady.
func (d *DB) Cutoff(age time.Duration) time.Time {
	r := d.clock.read()
	return earlier(r.Now, r.Steady).Add(-age)
}

// Unset reports whether an earlier release took a stamp from a clock that was never set.
func (d *DB) Unset(stamp time.Time) bool {
	return stamp.Before(earliest()) && !d.Steady().Before(earliest())
}

// LastJump returns the wall clock's last jump, if that was within a day.
func (d *DB) LastJump() (_ Jump, recent bool) {
	r := d.clock.read()
	return r.Jump, r.Jump.By != 0 && r.Steady.Sub(r.Jump.Steady) < 24*time.Hour
}

// NextNumber returns a number that no record which is appended from now on will be below.
func NextNumber(r Reader) uint64 { return r.database().clock.read().logNumber() }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
