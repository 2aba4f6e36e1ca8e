package store

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/tally"
)

// DoubtClock makes retention and the change log's numbers safe from a wrong
// clock. A daemon calls it first; until then the clock is taken at its word.
func (s *Store) DoubtClock(ctx context.Context) error { return s.db.DoubtClock(ctx, newestStamp) }

// ClockJump returns the wall clock's last jump, if that was within a day.
func (s *Store) ClockJump() (_ db.Jump, recent bool) { return s.db.LastJump() }

// Restores lists the points from which the store may lack what it once acknowledged, oldest first.
func (s *Store) Restores() []db.Restore { return s.db.Restores() }

// SaveClock stores the clocks, and notes a restore. A daemon calls it before it serves, and as it stops.
func (s *Store) SaveClock(ctx context.Context) error { return s.db.SaveClock(ctx) }

// KeepTime is called each second. Once the wall clock has gone back, it calls
// bringBack for the due times that were set while the clock was ahead.
func (s *Store) KeepTime(ctx context.Context, bringBack func(context.Context) error) error {
	return s.db.KeepTime(ctx, bringBack)
}

// newestStamp returns when an earlier release last used the store, or zero.
func newestStamp(r db.Reader) (time.Time, error) {
	logged, err1 := changelog.Newest(r)
	counted, err2 := tally.Newest(r)
	return feeds.Later(logged, counted), errors.Join(err1, err2)
}
