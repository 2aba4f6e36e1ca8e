package polls

import (
	"context"
	"errors"
	"slices"
	"sync"

	"feedweir/store/internal/catalog"
	"feedweir/store/internal/db"
	"feedweir/store/internal/hosts"
)

// A landing is the write that ends one poll.
type landing struct {
	claim *Claim
	write func(*db.Tx) error
	done  chan error
}

// A batcher gathers the landings that come during one commit for the next. So
// a lone poll waits for nothing, and under load a round trip serves many.
type batcher struct {
	turn chan struct{} // full while someone commits

	mu      sync.Mutex
	waiting []*landing
}

var errBatchFailed = errors.New("another poll may have failed the batch")

// FinishInBatch runs the small write that ends a claim, in a transaction that other polls may share.
func FinishInBatch(ctx context.Context, s *Scheduler, claim *Claim, write func(*db.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err // or another's commit would store a fetch that was merely cut off
	}
	b, mine := &s.batcher, &landing{claim, write, make(chan error, 1)}
	b.mu.Lock()
	b.waiting = append(b.waiting, mine)
	b.mu.Unlock()
	for {
		select {
		case b.turn <- struct{}{}:
			s.commitBatch(ctx, mine)
		case err := <-mine.done:
			if errors.Is(err, errBatchFailed) {
				return s.db.Update(ctx, write)
			}
			return err
		}
	}
}

func (b *batcher) take() []*landing {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch := slices.Clone(b.waiting[:min(len(b.waiting), db.BatchSize)])
	b.waiting = slices.Delete(b.waiting, 0, len(batch))
	return batch
}

// commitBatch does the first landings in line, and gives up the turn.
func (s *Scheduler) commitBatch(ctx context.Context, mine *landing) {
	batch, outcome := s.batcher.take(), errBatchFailed
	defer func() {
		for _, l := range batch {
			l.done <- outcome
		}
		<-s.batcher.turn
	}()
	if len(batch) == 0 {
		return
	}
	err := s.db.Update(ctx, func(t *db.Tx) error {
		err := lockAhead(t, batch)
		for i := 0; i < len(batch) && err == nil; i++ {
			err = batch[i].write(t)
		}
		return err
	})
	if err == nil || (len(batch) == 1 && batch[0] == mine) {
		outcome = err
	}
}

func lockAhead(t *db.Tx, batch []*landing) error {
	var names, ids []string
	for _, l := range batch {
		names, ids = append(names, l.claim.hosts()...), append(ids, l.claim.Feed.ID)
	}
	if err := hosts.LockAhead(t, names); err != nil {
		return err
	}
	return catalog.LockAheadWithJournals(t, ids)
}
