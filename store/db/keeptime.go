package db

import (
	"context"
	"slices"
	"sync"
	"time"

	"feedweir/store/internal/engine"
)

const (
	clocks   = Table[clockRecord](engine.Meta)
	clockKey = "clock"

	// A kill sets Steady back by up to saveEvery, which only keeps history longer.
	saveEvery = time.Minute
	// A clock that is slow for less than settleFor must not cut leases short.
	settleFor = 10 * time.Second
	// A running node may write to a promoted replica for up to failoverLag before it notices.
	failoverLag = 15 * time.Second
)

// A Restore is a point from which the store may lack what it once acknowledged:
// a backup was restored, or PostgreSQL failed over or was restarted.
type Restore struct {
	At     time.Time `cbor:"at"`     // all that was written afterwards is dated no earlier,
	Number uint64    `cbor:"number"` // and is numbered no lower in the change log
}

type clockRecord struct {
	Reading reading `cbor:"reading"`
	// Engine is the identity of the engine that wrote this. Any other holds a copy.
	Engine   string    `cbor:"engine"`
	Restores []Restore `cbor:"restores,omitempty"` // oldest first
}

// A timekeeper is the state of KeepTime.
type timekeeper struct {
	mu          sync.Mutex
	savedAt     time.Time // zero until this process has saved
	behindSince time.Time // zero unless Now is behind Latest
}

// DoubtClock starts the store's own clocks, before any other use of it. In a
// store that has none yet, they start no later than what newestStamp returns.
func (d *DB) DoubtClock(ctx context.Context, newestStamp func(Reader) (time.Time, error)) error {
	record, err := View(ctx, d, func(r Reader) (clockRecord, error) {
		record, err := OrZero(clocks.Get(r, clockKey))
		if err != nil || record.Engine != "" {
			return record, err
		}
		stamp, err := newestStamp(r)
		if !stamp.Before(earliest()) {
			record.Reading = reading{Now: stamp, Latest: stamp, Steady: earlier(stamp, d.clock.believe(d.clock.wall(), stamp))}
		}
		return record, err
	})
	if err != nil {
		return err
	}
	d.clock.start(record.Reading)
	d.stored.Store(&record)
	return nil
}

// Restores lists the store's restores, oldest first.
// One that this node has yet to store counts already.
func (d *DB) Restores() []Restore {
	record := *d.stored.Load()
	if record.Engine != "" && record.Engine != d.Engine.Identity() {
		record.Reading = d.clock.read()
		record.Restores = slices.Clone(record.Restores)
		record.addRestore(true)
	}
	return record.Restores
}

// Restores is DB.Restores for a reader.
func Restores(r Reader) []Restore { return r.database().Restores() }

// KeepTime is called each second. It stores the clocks and notes a restore. Once
// the wall clock has gone back it calls bringBack, and again until that has succeeded.
func (d *DB) KeepTime(ctx context.Context, bringBack func(context.Context) error) error {
	k := &d.timekeeper
	k.mu.Lock()
	defer k.mu.Unlock()
	r := d.clock.read()
	stored := d.stored.Load()
	jumped := !r.Jump.To.Equal(stored.Reading.Jump.To)
	if k.savedAt.IsZero() || time.Since(k.savedAt) >= saveEvery || jumped || d.Engine.Identity() != stored.Engine {
		if err := d.saveClock(ctx, false); err != nil {
			return err
		}
	}
	switch {
	case r.Latest.Sub(r.Now) <= jumpTolerance:
		k.behindSince = time.Time{}
		return nil
	case k.behindSince.IsZero():
		k.behindSince = time.Now()
		return nil
	case time.Since(k.behindSince) < settleFor:
		return nil
	}

	// The stored Latest stays high meanwhile, so the next start does this again after a kill.
	d.clock.change(func(now *reading) { now.Latest = now.Now })
	if err := bringBack(ctx); err != nil {
		d.clock.change(func(now *reading) { now.Latest = later(now.Latest, r.Latest) })
		return err
	}
	d.Log.Warn("the clock went back, so due times were brought back with it", "by", r.Latest.Sub(r.Now).Round(time.Second))
	d.watchers.broadcast(engine.Signal{})
	return d.saveClock(ctx, true)
}

// SaveClock stores the clocks now.
func (d *DB) SaveClock(ctx context.Context) error {
	d.timekeeper.mu.Lock()
	defer d.timekeeper.mu.Unlock()
	return d.saveClock(ctx, false)
}

// saveClock merges this node's clocks with those that other nodes have stored.
func (d *DB) saveClock(ctx context.Context, broughtBack bool) error {
	k := &d.timekeeper
	record, err := Commit(ctx, d, func(t *Tx) (clockRecord, error) {
		record, err := OrZero(clocks.Lock(t, clockKey))
		if err != nil {
			return record, err
		}
		d.clock.change(func(r *reading) { r.merge(record.Reading, broughtBack) })
		record.Reading = d.clock.read()
		identity := d.Engine.Identity()
		if record.Engine != "" && record.Engine != identity {
			record.addRestore(!k.savedAt.IsZero())
		}
		record.Engine = identity
		record.bringBackRestores()
		return record, clocks.Put(t, clockKey, record)
	})
	if err != nil {
		return err
	}
	k.savedAt = time.Now()
	if known := d.stored.Swap(&record); !slices.Equal(known.Restores, record.Restores) {
		d.watchers.broadcast(engine.Signal{})
	}
	return nil
}

func (r *reading) merge(stored reading, broughtBack bool) {
	r.Steady = later(r.Steady, stored.Steady)
	r.Serial = later(r.Serial, stored.Serial)
	if stored.Jump.Steady.After(r.Jump.Steady) {
		r.Jump = stored.Jump
	}
	if !broughtBack {
		r.Latest = later(r.Latest, stored.Latest)
	}
}

func (c *clockRecord) addRestore(whileRunning bool) {
	since := c.Reading
	if whileRunning {
		since.Now = since.Now.Add(-failoverLag)
		since.Serial = since.Serial.Add(-failoverLag)
	}
	restore := Restore{since.Now.Truncate(time.Second), since.logNumber()}
	// A later one was dated by a fast clock.
	c.Restores = slices.DeleteFunc(c.Restores, func(other Restore) bool { return other.At.After(restore.At) })
	c.Restores = append(c.Restores, restore)
}

// bringBackRestores keeps Restore.At true once the clock has gone back past it.
// The margin covers what was written before the step was noticed.
func (c *clockRecord) bringBackRestores() {
	now := c.Reading.Now
	if len(c.Restores) == 0 || c.Restores[len(c.Restores)-1].At.Sub(now) <= jumpTolerance {
		return
	}
	for i := range c.Restores {
		c.Restores[i].At = earlier(c.Restores[i].At, now.Add(-jumpTolerance).Truncate(time.Second))
	}
}
