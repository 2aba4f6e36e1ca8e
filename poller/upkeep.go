package poller

import (
	"context"
	"errors"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
)

// upkeepEvery is how soon work is picked up that another node left when it died.
const upkeepEvery = time.Minute

// upkeep finishes what spans more than one commit: it gives feeds their hosts'
// settings, and merged feeds their documents.
type upkeep struct {
	poller   *Poller
	lastFull time.Time // by the monotonic clock

	mu sync.Mutex
	// due holds the ids of changed feeds that others were merged into. "" stands for all work.
	due map[string]bool
}

func newUpkeep(p *Poller) *upkeep { return &upkeep{poller: p, due: map[string]bool{}} }

// Now and Watch make upkeep a work.Store, so that a signal's id is noted before the signal wakes a pass.
func (u *upkeep) Now() time.Time { return u.poller.store.Now() }

func (u *upkeep) Watch(watcher func(db.Signal)) (stop func()) {
	return u.poller.store.Watch(func(signal db.Signal) {
		if signal.Topic == catalog.TopicUpkeep || signal.Topic == db.TopicAll {
			u.mu.Lock()
			u.due[signal.Key] = true
			u.mu.Unlock()
		}
		watcher(signal)
	})
}

// pass does what signals have asked for. The first does all work, to make up for a kill.
func (u *upkeep) pass(ctx context.Context) (err error) {
	u.mu.Lock()
	ids := u.due
	u.due = map[string]bool{}
	u.mu.Unlock()
	if time.Since(u.lastFull) >= upkeepEvery {
		ids = map[string]bool{"": true}
		u.lastFull = time.Now()
	}
	for id := range ids {
		err = errors.Join(err, u.poller.upkeep(ctx, id))
	}
	return err
}

func (p *Poller) upkeep(ctx context.Context, id string) error {
	err := p.store.UpdateMerged(ctx, id)
	if id == "" {
		err = errors.Join(err, p.store.Feeds.SpreadHostSettings(ctx, p.store.Listing, p.Plan))
	}
	return err
}
