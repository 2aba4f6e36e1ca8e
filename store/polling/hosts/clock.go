package hosts

import (
	"context"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

const (
	// ClockSkew is how far ahead a stored time may be without a fault: nodes' clocks
	// differ, and a request may be reserved some seconds before it starts.
	ClockSkew = time.Minute
	// MaxPause is the longest that a host's demand to wait is obeyed.
	MaxPause = 48 * time.Hour
)

// BringBack mends the times that a fast clock has left in hosts' records.
func (g *Registry) BringBack(ctx context.Context, standardGap time.Duration) error {
	for host, err := range hosts.Walk(ctx, g.db, "") {
		if err == nil && host.isAhead(standardGap, g.db.Now()) {
			err = g.change(ctx, host.Name, func(locked *Locked, now time.Time) { locked.bringBack(standardGap, now) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) isAhead(standardGap time.Duration, now time.Time) bool {
	limit := now.Add(ClockSkew)
	return slices.ContainsFunc([]time.Time{
		h.LastRequest, h.SlowedAt, h.QuotaAt, h.OutageSince, h.SharedAt, h.Turn, h.WaitingTurn,
		h.NextSlot.Add(-ration.Spacing(h.ownGap(standardGap, now))), h.PausedUntil.Add(-MaxPause),
	}, limit.Before) || slices.ContainsFunc(h.Leases, func(l Lease) bool { return l.Until.After(limit.Add(db.Lease)) })
}

func (h *Host) bringBack(standardGap time.Duration, now time.Time) {
	// A pause follows a request, so it is as far ahead as that. Its length still holds.
	if ahead := h.LastRequest.Sub(now); ahead > ClockSkew && !h.PausedUntil.IsZero() {
		h.PausedUntil = h.PausedUntil.Add(-ahead)
	}
	h.PausedUntil = db.BringBack(h.PausedUntil, now, MaxPause+ClockSkew)
	for _, at := range []*time.Time{&h.LastRequest, &h.SlowedAt, &h.QuotaAt, &h.OutageSince, &h.SharedAt} {
		*at = db.BringBack(*at, now, 0)
	}
	h.NextSlot = feeds.Earlier(h.NextSlot, now.Add(ration.Spacing(h.ownGap(standardGap, now))))
	// Turns are handed out again as hosts come due.
	h.Turn = time.Time{}
	h.WaitingTurn = time.Time{}
	for i := range h.Leases {
		h.Leases[i].Until = feeds.Earlier(h.Leases[i].Until, now.Add(db.Lease))
	}
}
