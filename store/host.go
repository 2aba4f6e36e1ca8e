package store

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"feedweir/store/internal/engine"
)

const hosts = table[Host](engine.Hosts)

const (
	maxFlights = 2

	// After a 429 a host's gap grows fourfold, and then halves as time passes.
	slowdownFactor   = 4
	minSlowdown      = 200 * time.Millisecond
	maxSlowdown      = 2 * time.Minute
	slowdownHalfLife = 12 * time.Hour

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

	Requests    int64     `cbor:"requests,omitempty"`
	LastRequest time.Time `cbor:"last_request,omitzero"`
	Recent      float64   `cbor:"recent,omitempty"` // requests, fading over rateWindow

	NextSlot time.Time `cbor:"next_slot,omitzero"`
	Flights  []Flight  `cbor:"flights,omitempty"`
	// Heads is the earliest due time in each lane of the queue; zero if it is empty.
	Heads [lanes]time.Time `cbor:"heads"`

	// Outage counts the feeds that began to fail since the last success, from OutageSince on.
	Outage      int       `cbor:"outage,omitempty"`
	OutageSince time.Time `cbor:"outage_since,omitzero"`
}

// A Flight is a poll under way. Its lease frees the place if its node dies.
type Flight struct {
	FeedID string    `cbor:"feed"`
	Claim  int64     `cbor:"claim"`
	Until  time.Time `cbor:"until"`
}

// EffectiveGap returns the least time between request starts, given the default.
func (h *Host) EffectiveGap(standard time.Duration, now time.Time) time.Duration {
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

// takeSlot accounts for a request that starts at a time.
func (h *Host) takeSlot(at time.Time, standardGap time.Duration) {
	// The request leaves a little after its claim, and the next may be quicker off the mark.
	gap := h.EffectiveGap(standardGap, at)
	h.NextSlot = at.Add(gap + gap/20)
	h.Recent, h.LastRequest = h.recent(at)+1, at
	h.Requests++
}

func (h *Host) expireFlights(now time.Time) {
	h.Flights = slices.DeleteFunc(h.Flights, func(f Flight) bool { return !f.Until.After(now) })
}

// A Pause is a host's demand to be left alone.
type Pause struct {
	Host   string
	For    time.Duration
	Reason string
	Slow   bool // ask it more slowly afterwards
}

func (h *Host) pause(p Pause, standardGap time.Duration, now time.Time) {
	// Two requests in flight may both be refused, for one offence.
	if p.Slow && !h.PausedUntil.After(now) {
		h.Slowdown = min(max(slowdownFactor*h.EffectiveGap(standardGap, now), minSlowdown), maxSlowdown)
		h.SlowedAt = now
	}
	h.PausedUntil, h.PauseReason = later(h.PausedUntil, now.Add(p.For)), p.Reason
}

// due returns when the host's next poll may start, or zero if it has none.
func (h *Host) due() time.Time {
	due := earlier(h.Heads[laneWaiting], h.Heads[laneRoutine])
	if due.IsZero() {
		return due
	}
	if len(h.Flights) >= maxFlights {
		due = later(due, earlier(h.Flights[0].Until, h.Flights[1].Until))
	}
	return later(due, later(h.NextSlot, h.PausedUntil))
}

// Host returns what is known of a host.
func (s *Store) Host(ctx context.Context, name string) (Host, error) {
	return hosts.fetch(ctx, s, name)
}

// Hosts visits every host in the order of their names.
func (s *Store) Hosts(ctx context.Context) iter.Seq2[Host, error] { return hosts.walk(ctx, s, "") }

// SetHostGap sets the gap for one host, or with zero returns it to the default.
func (s *Store) SetHostGap(ctx context.Context, name string, gap time.Duration) error {
	return s.update(ctx, func(t *txn) error {
		host, err := t.host(name)
		if err != nil {
			return err
		}
		host.Gap, host.Slowdown = gap, 0
		host.NextSlot = host.LastRequest.Add(gap)
		return nil
	})
}

// Refusal says why the host may not be asked now; nil if it may.
func (h *Host) Refusal(now time.Time) *Failure {
	if !h.PausedUntil.After(now) {
		return nil
	}
	return &Failure{Cause: CauseRateLimited, Message: h.Name + " asked us to wait until " + h.PausedUntil.Format(time.RFC3339)}
}

// PauseHost stops requests to a host for a while.
func (s *Store) PauseHost(ctx context.Context, p Pause, standardGap time.Duration) error {
	return s.update(ctx, func(t *txn) error { return t.pauseHost(p, standardGap) })
}

func (t *txn) pauseHost(p Pause, standardGap time.Duration) error {
	host, err := t.host(p.Host)
	if err == nil {
		host.pause(p, standardGap, t.now)
	}
	return err
}

// A lockedHost is a host as one transaction changes it.
type lockedHost struct {
	Host
	stored engine.Record
	// staleHeads marks the lanes whose first entry was taken out.
	staleHeads [lanes]bool
}

// host locks a host, which need not exist yet.
func (t *txn) host(name string) (*lockedHost, error) {
	if host, ok := t.hosts[name]; ok {
		return host, nil
	}
	return t.adoptHost(name, func() (engine.Record, error) { return t.Lock(hosts.name(), name) })
}

func (t *txn) adoptHost(name string, read func() (engine.Record, error)) (*lockedHost, error) {
	record, err := read()
	host, err := orZero(hosts.decode(record, err))
	if err != nil {
		return nil, err
	}
	host.Name = name
	t.hosts[name] = &lockedHost{Host: host, stored: record}
	return t.hosts[name], nil
}

func (t *txn) saveHosts() error {
	for _, name := range slices.Sorted(maps.Keys(t.hosts)) {
		host := t.hosts[name]
		if err := t.refreshHeads(host); err != nil {
			return err
		}
		w, err := hosts.prepare(name, host.Host, host.due())
		if err != nil {
			return err
		}
		if bytes.Equal(w.record.Value, host.stored.Value) {
			continue
		}
		if due := w.record.Due; !due.IsZero() && (host.stored.Due.IsZero() || due.Before(host.stored.Due)) {
			t.announce(TopicPolls, "")
		}
		if err := t.apply(w); err != nil {
			return err
		}
	}
	return nil
}
