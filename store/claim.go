package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"feedweir/store/internal/engine"
)

// Lease is how long a claim keeps its place at its host unless it is extended.
const Lease = 10 * time.Second

// claimsPerTxn stays under engine.MaxWrites: a claim writes its feed, its host and two places in the queue.
const claimsPerTxn = 48

// Pace is the poller's part in a claim.
type Pace struct {
	HostGap   time.Duration
	IdleAfter time.Duration // zero for never
	// Provisional returns the wait to store before a request leaves. It stands
	// if the result never arrives, so that a crash loop cannot hammer anyone.
	Provisional func(*Feed) time.Duration
}

// A Claim is the sole right to poll a feed once.
type Claim struct {
	Feed      Feed // as it was claimed
	Nudged    bool // a hub's ping asked for the poll
	Requested bool // a person did
	// detour is the other host that a redirect has led the poll to, if any.
	detour *atomic.Pointer[string]
}

func (c *Claim) is(flight Flight) bool {
	return flight.FeedID == c.Feed.ID && flight.Claim == c.Feed.Poll.Claims
}

// hosts lists where the claim has a flight.
func (c *Claim) hosts() []string {
	if detour := c.detour.Load(); detour != nil {
		return []string{c.Feed.Host(), *detour}
	}
	return []string{c.Feed.Host()}
}

// changeFlights changes the flights of a claim's hosts, of which index is its own.
func (t *txn) changeFlights(claim *Claim, hosts []string, change func(flights []Flight, index int) []Flight) error {
	for _, name := range hosts {
		host, err := t.host(name)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(host.Flights, claim.is); i >= 0 {
			host.Flights = change(host.Flights, i)
		}
	}
	return nil
}

func endFlight(flights []Flight, i int) []Flight { return slices.Delete(flights, i, i+1) }

// NextPollDue returns when ClaimPolls will next have work, or zero for never.
func (s *Store) NextPollDue(ctx context.Context) (time.Time, error) { return hosts.nextDue(ctx, s) }

// ClaimPolls claims up to limit polls that may start now, one from each host,
// longest wait first. More may be due at once, even if it returns none.
func (s *Store) ClaimPolls(ctx context.Context, limit int, pace Pace) ([]Claim, error) {
	var claims []Claim
	err := s.update(ctx, func(t *txn) error {
		claims = nil
		records, err := t.LockDue(hosts.name(), t.now, min(limit, claimsPerTxn))
		if err != nil {
			return err
		}
		for _, record := range records {
			host, err := t.adoptHost(record.Key, func() (engine.Record, error) { return record, nil })
			if err != nil {
				return err
			}
			claim, err := s.claimAt(t, host, pace)
			if err != nil {
				return err
			}
			if claim != nil {
				claims = append(claims, *claim)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return claims, nil
}

// claimAt takes the first feed from a due host's queue. It returns nil if that
// feed turns out not to need a poll.
func (s *Store) claimAt(t *txn, host *lockedHost, pace Pace) (*Claim, error) {
	host.expireFlights(t.now)
	l := laneWaiting
	if head := host.Heads[l]; head.IsZero() || head.After(t.now) {
		l = laneRoutine
	}
	host.staleHeads[l] = true
	p, err := t.first(host, l)
	if err != nil || p == (place{}) || p.due().After(t.now) {
		return nil, err
	}
	before, err := feeds.lock(t, p.feedID)
	if errors.Is(err, ErrNotFound) || errors.Is(err, ErrDamaged) || (err == nil && before.place() != p) {
		// One bad record must not stop the rest of the queue.
		s.options.Log.Error("dropped a queued poll that matches no feed", "feed", LogID(p.feedID), "host", host.Name)
		return nil, t.dequeue(p)
	} else if err != nil {
		return nil, err
	}

	feed := before
	var claim *Claim
	switch {
	case slices.ContainsFunc(host.Flights, func(f Flight) bool { return f.FeedID == feed.ID }):
		feed.Poll.postpone(t.now.Add(time.Second))
	case l == laneRoutine && feed.unread(t.now, pace.IdleAfter):
		feed.Poll.Idle = true
	default:
		claim = feed.begin(t.now, pace)
		host.takeSlot(t.now, pace.HostGap)
		host.Flights = append(host.Flights, Flight{feed.ID, feed.Poll.Claims, t.now.Add(Lease)})
	}
	return claim, t.saveFeed(&before, &feed)
}

func (f *Feed) unread(now time.Time, idleAfter time.Duration) bool {
	return idleAfter > 0 && f.HasCopy() && f.Push.Subscribers == 0 && now.Sub(f.Audience.LastRead) > idleAfter
}

// postpone keeps a feed out of the way while its last poll is still under way.
func (p *PollState) postpone(until time.Time) {
	for _, at := range []*time.Time{&p.Planned, &p.Nudge, &p.Requested} {
		if !at.IsZero() {
			*at = later(*at, until)
		}
	}
}

func (f *Feed) begin(now time.Time, pace Pace) *Claim {
	poll := &f.Poll
	claim := &Claim{Nudged: !poll.Nudge.IsZero(), Requested: !poll.Requested.IsZero(), detour: new(atomic.Pointer[string])}
	if claim.Nudged {
		poll.Nudged = now
	}
	poll.Planned, poll.Reason = now.Add(pace.Provisional(f)), "A poll is under way, or was interrupted."
	poll.Nudge, poll.Requested, poll.Safety = time.Time{}, time.Time{}, time.Time{}
	poll.Started = now
	poll.Claims++
	claim.Feed = *f
	return claim
}

// ExtendClaims renews the leases of polls that are still under way.
func (s *Store) ExtendClaims(ctx context.Context, claims []*Claim) error {
	// Every node locks hosts in one order, or they would deadlock.
	claims = slices.SortedFunc(slices.Values(claims), func(a, b *Claim) int { return cmp.Compare(a.Feed.Host(), b.Feed.Host()) })
	for batch := range slices.Chunk(claims, feedsPerTxn) {
		err := s.update(ctx, func(t *txn) error {
			for _, claim := range batch {
				err := t.changeFlights(claim, claim.hosts(), func(flights []Flight, i int) []Flight {
					flights[i].Until = t.now.Add(Lease)
					return flights
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ReserveHost takes a host's next slot for a request outside its queue. If the
// request is a claim's redirect, it also takes one of the host's flights. It
// returns when the request may start, or zero if there is no room within
// patience. If the host is paused, the error is a *Failure.
func (s *Store) ReserveHost(ctx context.Context, name string, claim *Claim, standardGap, patience time.Duration) (at time.Time, err error) {
	detours := claim != nil && !slices.Contains(claim.hosts(), name)
	err = s.update(ctx, func(t *txn) error {
		host, err := t.host(name)
		if err != nil {
			return err
		}
		t.now = s.Now() // the wait for the lock has left it behind
		if failure := host.Refusal(t.now); failure != nil {
			return failure
		}
		host.expireFlights(t.now)
		if at = later(t.now, host.NextSlot); at.Sub(t.now) > patience || (detours && len(host.Flights) >= maxFlights) {
			at = time.Time{}
			return nil
		}
		host.takeSlot(at, standardGap)
		if !detours {
			return nil
		}
		host.Flights = append(host.Flights, Flight{claim.Feed.ID, claim.Feed.Poll.Claims, at.Add(Lease)})
		return t.changeFlights(claim, claim.hosts()[1:], endFlight)
	})
	if err == nil && detours && !at.IsZero() {
		claim.detour.Store(&name)
	}
	return at, err
}

// LogID shortens a feed's id to what may be logged: enough for the operator to
// search for, too little to read the feed with.
func LogID(id string) string { return id[:min(len(id), 8)] }
