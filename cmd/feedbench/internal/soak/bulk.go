package soak

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

const (
	bulkFeeds   = 600 // several transactions' worth
	bulkFolder  = "Bulk"
	mostChanges = 90 // a feed may be in 100 folders
)

// bulkChanges adds one folder after another to many paused feeds, with a kill aimed at each change.
type bulkChanges struct {
	*soak
	acknowledged []bool // by round
	took         atomic.Int64
	resumed      int // changes that a kill cut, and that were finished all the same
	finished     chan struct{}
}

func newBulkChanges(ctx context.Context, s *soak, r *rig.Rig, library *synth.Library) (part, error) {
	publisher, err := world.Publish(r, world.Plan{Feeds: bulkFeeds, Hosts: 50, Shape: func(n int) synth.Feed { return library.Feed(2*firstTwin+n, 1, 100) }})
	if err != nil {
		return nil, err
	}
	b := &bulkChanges{soak: s, finished: make(chan struct{})}
	b.took.Store(int64(200 * time.Millisecond))
	return b, rig.Each(ctx, bulkFeeds, 8, func(n int) error {
		_, err := s.operator.AddFeed(ctx, world.NewFeed{URL: publisher.URL(n), Folders: [][]string{{bulkFolder}}, Paused: true})
		return err
	})
}

func roundFolder(round int) string { return fmt.Sprint("Round ", round) }

func (b *bulkChanges) run(ctx, acting context.Context) {
	defer close(b.finished)
	for round := 0; round < mostChanges && rig.Sleep(acting, 8*b.Life); round++ {
		if err := b.change(ctx, acting, round); err != nil && ctx.Err() == nil {
			b.record.fault("bulk change %d: %w", round, err)
		}
	}
}

// change asks once, as a repeat could complete what a kill left half done.
func (b *bulkChanges) change(ctx, acting context.Context, round int) error {
	b.changes.RLock()
	defer b.changes.RUnlock()
	var begun world.Progress
	err := b.underFire(ctx, acting, round, &b.took, func() (err error) {
		begun, err = b.operator.ChangeFolder(ctx, round, bulkFolder, world.Change{AddFolder: []string{roundFolder(round)}})
		return err
	})
	b.acknowledged = append(b.acknowledged, b.answered("a bulk change", err))
	if err != nil {
		return nil //nolint:nilerr // settle finds out what became of it
	}
	return b.insist(ctx, acting, func(node int) error {
		rig.Sleep(ctx, 100*time.Millisecond)
		now, err := b.operator.Progress(ctx, node, begun.ID)
		switch {
		case !b.answered("a bulk change's progress", err):
			return err
		case now.Finished.IsZero():
			return fmt.Errorf("it stands at %d of %d feeds", now.Done, now.Feeds)
		case now.Done != bulkFeeds:
			b.record.fault("bulk change %d finished at %d of %d feeds", round, now.Done, bulkFeeds)
		}
		return nil
	})
}

// settle wants each change to have reached every feed, or, if it was not acknowledged, none.
func (b *bulkChanges) settle(ctx context.Context) error {
	<-b.finished
	return rig.Each(ctx, len(b.acknowledged), 1, func(round int) error {
		return rig.Eventually(ctx, patience, func() error {
			changed, err := b.operator.Count(ctx, 0, roundFolder(round))
			switch {
			case err != nil:
			case changed == bulkFeeds && !b.acknowledged[round]:
				b.resumed++
			case changed != bulkFeeds && (changed != 0 || b.acknowledged[round]):
				err = fmt.Errorf("bulk change %d reached %d of %d feeds", round, changed, bulkFeeds)
			}
			return err
		})
	})
}

func (b *bulkChanges) counts() []count {
	return []count{{"bulk changes", len(b.acknowledged)}, {"bulk changes that a kill cut, found whole", b.resumed}}
}
