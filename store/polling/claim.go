// Package polling hands out the right to poll a feed, within its host's limits,
// and takes it back with the result.
package polling

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/ration"
)

// claimsPerTxn stays under engine.MaxWrites: a claim writes its feed, its host, its provider and two places in the queue.
const claimsPerTxn = 48

// A Scheduler hands out claims.
type Scheduler struct {
	db      *db.DB
	feeds   *catalog.Writer
	batcher batcher
}

// NewScheduler returns the scheduler of a database.
func NewScheduler(d *db.DB, feeds *catalog.Writer) *Scheduler {
	feeds.Observe(signalVisitors)
	return &Scheduler{db: d, feeds: feeds, batcher: batcher{turn: make(chan struct{}, 1)}}
}

// Pace is the poller's part in a claim.
type Pace struct {
	HostGap   time.Duration
	IdleAfter time.Duration // zero for never
	// Provisional returns the wait to store before a request leaves. It stands
	// if the result never arrives, so that a crash loop cannot hammer anyone.
	Provisional func(*feeds.Feed) time.Duration
}

// A Claim is the sole right to poll a feed once.
type Claim struct {
	Feed      feeds.Feed // as it was claimed
	Nudged    bool       // a hub's ping asked for the poll
	Requested bool       // a person did
	// Round is how long a poll of the feed may have to wait for the others that share its host's gap.
	Round time.Duration
	// HostDemand and HostFeeds describe its host's queue. They are zero if other hosts share the gap.
	HostDemand, HostFeeds int
	// redirectedTo is the other host that a redirect has led the poll to, if any.
	redirectedTo *atomic.Pointer[string]
}

// Claim claims up to limit polls that may start now, one from each host,
// longest wait first. More may be due at once, even if it returns none.
func (s *Scheduler) Claim(ctx context.Context, limit int, pace Pace) ([]Claim, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (claims []Claim, _ error) {
		due, err := hosts.LockDue(t, min(limit, claimsPerTxn))
		if err != nil {
			return nil, err
		}
		places, err := lockTurns(t, due, pace.HostGap)
		if err != nil {
			return nil, err
		}
		for i, host := range due {
			claim, err := s.claimAt(t, host, places[i], pace)
			if err != nil {
				return nil, err
			}
			if claim != nil {
				claims = append(claims, *claim)
			}
		}
		return claims, nil
	})
}

// lockTurns returns the place whose turn it is at each host, and locks those feeds ahead.
func lockTurns(t *db.Tx, due []*hosts.Locked, gap time.Duration) ([]hosts.Place, error) {
	places, err := hosts.Next(t, due, gap)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, place := range places {
		if place != (hosts.Place{}) {
			ids = append(ids, place.FeedID)
		}
	}
	return places, catalog.LockAhead(t, ids)
}

// claimAt takes the feed whose turn it is at a due host. It returns nil if that
// feed turns out not to need a poll.
func (s *Scheduler) claimAt(t *db.Tx, host *hosts.Locked, place hosts.Place, pace Pace) (*Claim, error) {
	host.ExpireLeases(t.Now)
	if place == (hosts.Place{}) {
		return nil, nil
	}
	before, err := db.OrNil(catalog.LockAtHost(t, place.FeedID))
	if err != nil {
		return nil, err
	}
	if hosts.PlaceOf(before) != place {
		s.db.Log.Error("dropped a queued poll that matches no feed", "feed", feeds.LogID(place.FeedID), "host", host.Name)
		return nil, hosts.Dequeue(t, place)
	}

	feed := *before
	var claim *Claim
	switch {
	case slices.ContainsFunc(host.Leases, func(f hosts.Lease) bool { return f.FeedID == feed.ID }):
		postpone(&feed.Poll, t.Now.Add(time.Second))
	case feed.Poll.Requested.IsZero() && unread(&feed, feeds.Earlier(t.Now, t.Steady()), pace.IdleAfter):
		feed.Poll.Idle = true
	default:
		round, admitted, err := host.Admit(t, place, pace.HostGap)
		if !admitted {
			return nil, err
		}
		feed.Poll.Share.Price = host.Serve(place, pace.HostGap, t.Now)
		claim = begin(&feed, t.Now, pace)
		claim.Round = round
		if round == ration.Round(host.Queued, host.EffectiveGap(pace.HostGap, t.Now)) {
			claim.HostDemand = host.Ration.Demand
			claim.HostFeeds = host.Queued
		}
		host.Leases = append(host.Leases, claim.lease(t.Now))
	}
	return claim, s.feeds.Save(t, before, &feed)
}

func unread(f *feeds.Feed, now time.Time, idleAfter time.Duration) bool {
	return idleAfter > 0 && f.HasCopy() && f.Push.Subscribers == 0 && !f.Sharing.Followed && now.Sub(f.Audience.LastRead) > idleAfter
}

// postpone keeps a feed out of the way while its last poll is still under way.
func postpone(p *feeds.PollState, until time.Time) {
	for _, at := range []*time.Time{&p.Planned, &p.Nudge, &p.Requested, &p.Timing.At} {
		if !at.IsZero() {
			*at = feeds.Later(*at, until)
		}
	}
}

func begin(f *feeds.Feed, now time.Time, pace Pace) *Claim {
	poll := &f.Poll
	claim := &Claim{Nudged: !poll.Nudge.IsZero(), Requested: !poll.Requested.IsZero(), redirectedTo: new(atomic.Pointer[string])}
	if claim.Nudged {
		poll.Nudged = now
	}
	poll.Planned = now.Add(pace.Provisional(f))
	poll.Reason = "A poll is under way, or was interrupted."
	poll.Nudge = time.Time{}
	poll.Requested = time.Time{}
	poll.Safety = time.Time{}
	poll.Timing.At = time.Time{}
	poll.Started = now
	poll.Claims++
	claim.Feed = *f
	return claim
}
