package db

import (
	"context"
	"errors"
	"time"
)

// BringBack returns a due time as it is, or now if it lies further ahead than
// the horizon. We never set one so far ahead, so the clock was fast at the time.
func BringBack(due, now time.Time, horizon time.Duration) time.Time {
	if due.Sub(now) > horizon {
		return now
	}
	return due
}

// BringBack calls mend for each record that is due further ahead than the
// horizon, locked and in a transaction of its own. Mend brings back the times
// in the value and stores it. A nil mend only makes the record due now.
func (c Table[T]) BringBack(ctx context.Context, d *DB, horizon time.Duration, mend func(t *Tx, key string, value *T) error) error {
	for seen, err := range d.Walk(ctx, c.Name(), "") {
		if err != nil {
			return err
		}
		if seen.Due.Sub(d.Now()) <= horizon {
			continue
		}
		err := d.Update(ctx, func(t *Tx) error {
			record, err := t.Lock(c.Name(), seen.Key)
			if err != nil || record.Due.Sub(t.Now) <= horizon {
				return err
			}
			if value, damage := c.Decode(t, record); damage == nil && mend != nil {
				return mend(t, record.Key, &value)
			}
			record.Due = RoundUp(t.Now)
			return t.Apply(Write{c.Name(), record})
		})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}
