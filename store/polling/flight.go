package polling

import (
	"context"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/ration"
)

func (c *Claim) flight(from time.Time) hosts.Flight {
	return hosts.Flight{FeedID: c.Feed.ID, Claim: c.Feed.Poll.Claims, Until: from.Add(db.Lease)}
}

func (c *Claim) is(flight hosts.Flight) bool {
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
func changeFlights(t *db.Tx, claim *Claim, names []string, change func(flights []hosts.Flight, index int) []hosts.Flight) error {
	for _, name := range names {
		host, err := hosts.Lock(t, name)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(host.Flights, claim.is); i >= 0 {
			host.Flights = change(host.Flights, i)
		}
	}
	return nil
}

func endFlight(flights []hosts.Flight, i int) []hosts.Flight { return slices.Delete(flights, i, i+1) }

// ExtendClaims renews the leases of polls that are still under way.
func (s *Scheduler) ExtendClaims(ctx context.Context, claims []*Claim) error {
	return db.InBatches(ctx, s.db, claims, db.BatchSize, func(t *db.Tx, claim *Claim) error {
		return changeFlights(t, claim, claim.hosts(), func(flights []hosts.Flight, i int) []hosts.Flight {
			flights[i] = claim.flight(t.Now)
			return flights
		})
	})
}

// ReserveHost takes a host's next turn for a request outside its queue. If the
// request is a claim's redirect, it also takes one of the host's flights. It
// returns when the request may start, or zero if there is no room within
// patience. If the host is paused, the error is a *Failure.
func (s *Scheduler) ReserveHost(ctx context.Context, name string, claim *Claim, standardGap, patience time.Duration) (at time.Time, err error) {
	detours := claim != nil && !slices.Contains(claim.hosts(), name)
	err = s.db.Update(ctx, func(t *db.Tx) error {
		host, err := hosts.Lock(t, name)
		if err != nil {
			return err
		}
		t.Now = s.db.Now() // the wait for the lock has left it behind
		if failure := host.Refusal(t.Now); failure != nil {
			return failure
		}
		host.ExpireFlights(t.Now)
		if at = feeds.Later(t.Now, host.Opens()); at.Sub(t.Now) > patience || (detours && len(host.Flights) >= hosts.MaxFlights) {
			at = time.Time{}
			return nil
		}
		host.CountRequest(at, standardGap)
		if !detours {
			return nil
		}
		host.Flights = append(host.Flights, claim.flight(at))
		return changeFlights(t, claim, claim.hosts()[1:], endFlight)
	})
	if err == nil && detours && !at.IsZero() {
		claim.detour.Store(&name)
	}
	return at, err
}

// Land ends a claim's flights, and takes in what its host said. Sent is when the
// request left, or zero if nobody was contacted. It returns the feed's host.
func Land(t *db.Tx, claim *Claim, sent time.Time, pause *hosts.Pause, standardGap time.Duration, quota ration.Quota) (*hosts.Locked, error) {
	host, err := hosts.Lock(t, claim.Feed.Host())
	if err == nil {
		err = changeFlights(t, claim, claim.hosts(), endFlight)
	}
	if err != nil {
		return nil, err
	}
	if !sent.IsZero() {
		host.NoteAnswer(sent, quota, standardGap, t.Now)
	}
	if pause == nil {
		return host, nil
	}
	paused, err := hosts.Lock(t, pause.Host)
	if err == nil {
		paused.Pause(*pause, standardGap, t.Now)
	}
	return host, err
}
