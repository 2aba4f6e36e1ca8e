package polling

import (
	"context"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/ration"
)

func (c *Claim) lease(from time.Time) hosts.Lease {
	return hosts.Lease{FeedID: c.Feed.ID, Claim: c.Feed.Poll.Claims, Until: from.Add(db.Lease)}
}

func (c *Claim) holds(lease hosts.Lease) bool {
	return lease.FeedID == c.Feed.ID && lease.Claim == c.Feed.Poll.Claims
}

// hosts lists where the claim has a lease.
func (c *Claim) hosts() []string {
	if target := c.redirectedTo.Load(); target != nil {
		return []string{c.Feed.Host(), *target}
	}
	return []string{c.Feed.Host()}
}

func endLeases(t *db.Tx, claim *Claim, names []string) error {
	for _, name := range names {
		host, err := hosts.Lock(t, name)
		if err != nil {
			return err
		}
		host.Leases = slices.DeleteFunc(host.Leases, claim.holds)
	}
	return nil
}

// ExtendClaims renews the leases of polls that are still under way.
func (s *Scheduler) ExtendClaims(ctx context.Context, claims []*Claim) error {
	return db.InBatches(ctx, s.db, claims, db.BatchSize, func(t *db.Tx, claim *Claim) error {
		for _, name := range claim.hosts() {
			host, err := hosts.Lock(t, name)
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(host.Leases, claim.holds); i >= 0 {
				host.Leases[i] = claim.lease(t.Now)
			}
		}
		return nil
	})
}

// ReserveHost takes a host's next turn for a request outside its queue. If the
// request is a claim's redirect, it also takes a lease there. It returns when
// the request may start, or zero if there is no room within the timeout. If the
// host is paused, the error is a *feeds.Failure.
func (s *Scheduler) ReserveHost(ctx context.Context, name string, claim *Claim, standardGap, timeout time.Duration) (time.Time, error) {
	needsLease := claim != nil && !slices.Contains(claim.hosts(), name)
	at, err := db.Commit(ctx, s.db, func(t *db.Tx) (time.Time, error) {
		host, err := hosts.Lock(t, name)
		if err != nil {
			return time.Time{}, err
		}
		t.Now = s.db.Now() // the wait for the lock has left it behind
		host.ExpireLeases(t.Now)
		if needsLease && len(host.Leases) >= hosts.MaxLeases && host.Refusal(t.Now) == nil {
			return time.Time{}, nil
		}
		at, err := host.Reserve(t, standardGap, timeout)
		if err != nil || at.IsZero() || !needsLease {
			return at, err
		}
		host.Leases = append(host.Leases, claim.lease(at))
		return at, endLeases(t, claim, claim.hosts()[1:])
	})
	if err == nil && needsLease && !at.IsZero() {
		claim.redirectedTo.Store(&name)
	}
	return at, err
}

// Release ends a claim's leases, and records what its host said. Sent is when the
// request left, or zero if nobody was contacted. It returns the feed's host.
func Release(t *db.Tx, claim *Claim, sent time.Time, pause *hosts.Pause, standardGap time.Duration, quota ration.Quota) (*hosts.Locked, error) {
	host, err := hosts.Lock(t, claim.Feed.Host())
	if err != nil {
		return nil, err
	}
	if !sent.IsZero() {
		host.NoteAnswer(sent, quota, standardGap, t.Now)
	}
	if pause != nil {
		if err := pause.Apply(t, standardGap); err != nil {
			return nil, err
		}
	}
	return host, endLeases(t, claim, claim.hosts())
}
