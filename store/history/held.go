package history

import (
	"context"
	"errors"

	"feedweir/store/db"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// marks lists feeds' ids beside their entries, under a prefix that says what is to be done.
const (
	marks         = db.Table[string](engine.Entries)
	holdsPrefix   = "holds/"
	removedPrefix = "removed/"
)

// ReleaseHeld serves the pushed entries that have waited diff.HoldFor for a poll's copy.
func (h *History) ReleaseHeld(ctx context.Context) (failures error) {
	for id, err := range marks.Walk(ctx, h.db, holdsPrefix) {
		if err != nil {
			return err
		}
		_, err := db.OrZero(h.change(ctx, id, h.release))
		failures = errors.Join(failures, err)
	}
	return failures
}

func (h *History) release(s *Stored) (*Update, error) {
	now, steady := h.db.Now(), h.db.Steady()
	var due []Entry
	for e := range s.Scan(func(p *PageInfo) bool { return p.Held > 0 }) {
		// Either clock will do: the steady one stands while we are down, and the other may be set back.
		waited := max(steady.Unix()-e.Stamp, now.Unix()-int64(e.Since))
		if e.State == diff.Held && waited >= int64(diff.HoldFor.Seconds()) {
			due = append(due, e)
		}
	}
	if len(due) == 0 || !s.Feed.HasCopy() {
		return &Update{}, s.err
	}
	c, err := s.newComparison(h.Retention)
	if err != nil {
		return nil, err
	}
	for _, e := range due {
		c.add(e)
	}
	u := s.Prepare(c.draft(diff.Release(&c.Stored, c.Others, now)), steady)
	return u, u.failure
}
