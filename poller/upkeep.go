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

// keepUp finishes what spans more than one commit: it gives feeds their hosts'
// settings, and merged feeds their documents. Its first pass makes up for a kill.
func (p *Poller) keepUp(ctx context.Context) {
	var mu sync.Mutex
	due := map[string]bool{"": true} // ids of feeds that others were merged into; "" is all work
	wake := make(chan struct{}, 1)
	ask := func(id string) {
		mu.Lock()
		defer mu.Unlock()
		due[id] = true
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	defer p.store.Watch(func(event db.Signal) {
		if event.Topic == catalog.TopicUpkeep || event.Topic == db.TopicAll {
			ask(event.Key)
		}
	})()
	ticker := time.NewTicker(upkeepEvery)
	defer ticker.Stop()
	for {
		mu.Lock()
		ids := due
		due = map[string]bool{}
		mu.Unlock()
		for id := range ids {
			if err := p.upkeep(ctx, id); err != nil && ctx.Err() == nil {
				p.log.Warn("could not pass a change on to merged feeds or a host's feeds yet", "error", err)
			}
		}
		select {
		case <-wake:
		case <-ticker.C:
			ask("")
		case <-ctx.Done():
			return
		}
	}
}

func (p *Poller) upkeep(ctx context.Context, id string) error {
	err := p.store.UpdateMerged(ctx, id)
	if id == "" {
		err = errors.Join(err, p.store.Feeds.SpreadHostSettings(ctx, p.Plan))
	}
	return err
}
