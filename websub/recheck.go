package websub

import (
	"context"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/work"
	"feedweir/websub/internal/peer"
)

// Some hubs drop a subscriber after one failed push, and do not say so. So a
// lease is asked for again when pushes may have failed: when a poll finds what
// none brought, and after we were away.

const (
	heartbeat = time.Minute
	// downtime is an absence long enough for a hub to have given up on a push.
	downtime = 3 * heartbeat
)

// recheck plans to ask the hub for the lease that we have. A publisher that never
// pings its hub looks the same as being dropped, hence the growing waits.
func (m machine) recheck() {
	if lease := m.Lease(m.Now); !lease.Leased() || m.Rechecking || m.Problem != "" {
		return
	}
	at := m.Now
	if m.Rechecks > 0 {
		wait := peer.BackOff{First: time.Minute, Longest: 24 * time.Hour}.After(m.Rechecks - 1)
		at = at.Add(max(0, m.Rechecked.Add(wait).Sub(at)))
	}
	if at.Before(m.Attempt.At) {
		m.plan(at)
		m.Rechecking = true
		m.Rechecked = at
		m.Rechecks++
	}
}

// watchAbsences rechecks every lease at the start, and whenever no node has run for a while.
func (s *Service) watchAbsences() work.Task {
	starting := true
	return work.Task{Name: "rechecking subscriptions", Every: heartbeat, Quiet: true, Do: func(ctx context.Context) error {
		err := s.notePresence(ctx, starting)
		if err == nil {
			starting = false
		}
		return err
	}}
}

func (s *Service) notePresence(ctx context.Context, starting bool) error {
	const note = "websub-present"
	noted, err := s.store.Note(ctx, note)
	if err != nil {
		return err
	}
	last, unknown := time.Parse(time.RFC3339, noted)
	wasDown := unknown == nil && s.store.Now().Sub(last) > downtime
	if wasDown || starting {
		if err := s.recheckAll(ctx, wasDown); err != nil {
			return err
		}
	}
	return s.store.SetNote(ctx, note, s.store.Now().Format(time.RFC3339))
}

// recheckAll may also poll the feeds that rely on pushes, which would otherwise wait for their safety polls.
func (s *Service) recheckAll(ctx context.Context, poll bool) error {
	began := s.store.Now()
	for feedID, err := range s.store.Push.SubscribedFeeds(ctx) {
		var pushed bool
		if err == nil {
			err = s.change(ctx, feedID, func(m machine) error {
				pushed = m.Feed != nil && m.Feed.State() == feeds.StatePushed
				if m.LastCall.Before(began) {
					m.recheck()
				}
				return nil
			})
		}
		if err == nil && pushed && poll {
			err = s.store.Feeds.Nudge(ctx, feedID, s.config.NudgeGap)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
