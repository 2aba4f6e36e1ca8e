// Package hosts keeps each publisher's host: its gap, its pause, the polls under
// way there, and the queue of its feeds.
package hosts

import (
	"math"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

const (
	// MaxLeases is how many polls may be under way at a host.
	MaxLeases = 2

	// After a 429 a host's gap grows fourfold, and then halves as time passes.
	slowdownFactor   = 4
	minSlowdown      = 200 * time.Millisecond
	maxSlowdown      = 2 * time.Minute
	slowdownHalfLife = 12 * time.Hour

	// A quota's pace is kept for so long past its reset, as the next is likely the same.
	quotaGrace = time.Hour

	rateWindow = 6 * time.Hour
)

// A Host is the unit of politeness and of due work: polls are claimed host by
// host, so a slow or paused one holds up no other.
type Host struct {
	Name   string        `cbor:"name"`
	Gap    time.Duration `cbor:"gap,omitempty"`    // the operator's; zero for the default
	Queued int           `cbor:"queued,omitempty"` // feeds that have a next poll

	PausedUntil time.Time     `cbor:"paused_until,omitzero"`
	PauseReason string        `cbor:"pause_reason,omitempty"`
	Slowdown    time.Duration `cbor:"slowdown,omitempty"` // the gap as of SlowedAt
	SlowedAt    time.Time     `cbor:"slowed_at,omitzero"`
	// Quota is what its rate-limit headers said at QuotaAt.
	Quota   ration.Quota `cbor:"quota,omitzero"`
	QuotaAt time.Time    `cbor:"quota_at,omitzero"`

	Requests    int64     `cbor:"requests,omitempty"`
	LastRequest time.Time `cbor:"last_request,omitzero"`
	Recent      float64   `cbor:"recent,omitempty"` // requests, fading over rateWindow

	NextSlot time.Time `cbor:"next_slot,omitzero"`
	// Turn is when the host's provider will let it make a routine poll. For a provider it
	// is the first turn that is free, and WaitingTurn the same for polls that a person waits for.
	Turn        time.Time `cbor:"turn,omitzero"`
	WaitingTurn time.Time `cbor:"waiting_turn,omitzero"`
	// LastHost is the host of a provider that was last asked, and SharedAt when that last changed.
	LastHost string    `cbor:"last_host,omitempty"`
	SharedAt time.Time `cbor:"shared_at,omitzero"`

	Leases []Lease `cbor:"flights,omitempty"`
	// Heads is when the first poll that a person waits for is due, and the first of the others; zero for none.
	Heads  [2]time.Time `cbor:"heads"`
	Ration ration.Queue `cbor:"ration,omitzero"`

	// Outage counts the feeds that began to fail since the last success, from OutageSince on.
	Outage      int       `cbor:"outage,omitempty"`
	OutageSince time.Time `cbor:"outage_since,omitzero"`
}

// A Lease is held by a poll under way. It lapses if its node dies.
type Lease struct {
	FeedID string    `cbor:"feed"`
	Claim  int64     `cbor:"claim"`
	Until  time.Time `cbor:"until"`
}

// EffectiveGap returns the least time between the starts of routine polls, given the default.
func (h *Host) EffectiveGap(standard time.Duration, now time.Time) time.Duration {
	if h.quotaLapsed(now) {
		return h.ownGap(standard, now)
	}
	return max(h.ownGap(standard, now), h.Quota.Gap())
}

func (h *Host) quotaLapsed(now time.Time) bool { return now.Sub(h.QuotaAt)-quotaGrace > h.Quota.Reset }

// ownGap is the gap that holds for every request. A quota's does not: a person
// may use up the requests that remain, where routine polls spread them.
func (h *Host) ownGap(standard time.Duration, now time.Time) time.Duration {
	if h.Gap > 0 {
		standard = h.Gap
	}
	if h.Slowdown == 0 {
		return standard
	}
	halvings := max(0, now.Sub(h.SlowedAt)/slowdownHalfLife)
	return max(standard, h.Slowdown>>halvings)
}

// PerHour estimates the requests in an hour, over the last few hours.
func (h *Host) PerHour(now time.Time) float64 { return h.recent(now) / rateWindow.Hours() }

func (h *Host) recent(now time.Time) float64 {
	return h.Recent * math.Exp(-max(0, now.Sub(h.LastRequest).Hours())/rateWindow.Hours())
}

// countRequest accounts for a request that starts at a time.
func (h *Locked) countRequest(at time.Time, standardGap time.Duration) {
	if h.quotaLapsed(at) {
		h.forgetQuota()
	}
	h.NextSlot = at.Add(ration.Spacing(h.ownGap(standardGap, at)))
	h.Recent = h.recent(at) + 1
	h.LastRequest = at
	h.Requests++
}

func (h *Locked) forgetQuota() {
	h.Quota = ration.Quota{}
	h.QuotaAt = time.Time{}
}

// NoteAnswer takes in when a request really left, and what the answer's rate-limit headers said.
func (h *Locked) NoteAnswer(sent time.Time, quota ration.Quota, standardGap time.Duration, now time.Time) {
	// It was read from the node's clock, which may be ahead of the store's.
	h.NextSlot = feeds.Later(h.NextSlot, feeds.Earlier(sent, now).Add(h.ownGap(standardGap, now)))
	if quota != (ration.Quota{}) {
		h.Quota = quota
		h.QuotaAt = now
	}
}

// ExpireLeases frees the places of the polls whose nodes have died.
func (h *Locked) ExpireLeases(now time.Time) {
	h.Leases = slices.DeleteFunc(h.Leases, func(f Lease) bool { return !f.Until.After(now) })
}

// A Pause is a host's demand to be left alone.
type Pause struct {
	Host   string
	For    time.Duration
	Reason string
	Slow   bool // ask it more slowly afterwards
}

// Apply pauses the host, and after a 429 its provider too.
func (p Pause) Apply(t *db.Tx, standardGap time.Duration) error {
	names := []string{p.Host}
	if provider := ProviderOf(p.Host); p.Slow && provider != "" {
		names = append(names, provider)
	}
	for _, name := range names {
		host, err := Lock(t, name)
		if err != nil {
			return err
		}
		host.pause(p, standardGap, t.Now)
	}
	return nil
}

func (h *Locked) pause(p Pause, standardGap time.Duration, now time.Time) {
	// Two requests in flight may both be refused, for one offence.
	if p.Slow && !h.PausedUntil.After(now) {
		h.Slowdown = min(max(slowdownFactor*h.ownGap(standardGap, now), minSlowdown), maxSlowdown)
		h.SlowedAt = now
	}
	h.PausedUntil = feeds.Later(h.PausedUntil, now.Add(p.For))
	h.PauseReason = p.Reason
}

// Resume lifts the host's pause, and forgets its quota until the next answer.
func (h *Locked) Resume() {
	h.PausedUntil = time.Time{}
	h.PauseReason = ""
	h.forgetQuota()
}

// due returns when the host's next poll may start, or zero if it has none.
func (h *Host) due() (due time.Time) {
	for _, head := range h.Ration.Heads {
		due = feeds.Earlier(due, feeds.Later(head.Due, h.opens(head.Tier)))
	}
	if !due.IsZero() && len(h.Leases) >= MaxLeases {
		due = feeds.Later(due, feeds.Earlier(h.Leases[0].Until, h.Leases[1].Until))
	}
	return due
}

// opens returns when the gap, the pause and the quota next allow a request of a tier.
func (h *Host) opens(tier ration.Tier) time.Time {
	opens := feeds.Later(h.NextSlot, h.PausedUntil)
	if tier != ration.Waiting {
		opens = feeds.Later(opens, h.Turn)
	}
	switch {
	case h.QuotaAt.IsZero():
	case tier != ration.Waiting:
		return feeds.Later(opens, feeds.Later(h.QuotaAt, h.LastRequest).Add(h.Quota.Gap()))
	case h.Quota.Remaining == 0:
		return feeds.Later(opens, h.QuotaAt.Add(h.Quota.Gap()))
	}
	return opens
}

// OpensForPolls returns when a routine poll may next start.
func (h *Host) OpensForPolls() time.Time { return h.opens(ration.Plain) }

// Refusal says why the host may not be asked now; nil if it may.
func (h *Host) Refusal(now time.Time) *feeds.Failure {
	if !h.PausedUntil.After(now) {
		return nil
	}
	return &feeds.Failure{Cause: feeds.CauseRateLimited, Message: h.Name + " asked us to wait until " + h.PausedUntil.UTC().Format("15:04 UTC on 2 January")}
}

// NoteOutcome returns the start of the outage that a success ends, if any. Only
// a feed's first failure counts, or two dead feeds would be an outage for ever.
func (h *Locked) NoteOutcome(feed *feeds.Feed) (outageSince time.Time) {
	switch {
	case feed.Poll.Failure == nil:
		if h.Outage > 1 {
			outageSince = h.OutageSince
		}
		h.Outage = 0
		h.OutageSince = time.Time{}
	case feed.Poll.Failures == 1 && feed.HasCopy():
		h.Outage++
		h.OutageSince = feeds.Earlier(h.OutageSince, feed.Poll.FailingSince)
	}
	return outageSince
}
