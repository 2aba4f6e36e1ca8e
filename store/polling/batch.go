package polling

import (
	"context"
	"errors"
	"sync"

	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling/hosts"
)

// A result is the write that ends one poll.
type result struct {
	claim *Claim
	write func(*db.Tx) error
}

// A batch is results that share a transaction. The first to join commits it.
type batch struct {
	results []result
	full    chan struct{}

	done chan struct{} // closed once err is final
	err  error
}

// A batcher gathers the results that come during one commit for the next. So
// a lone poll waits for nothing, and under load a round trip serves many. A full
// batch needs no turn, or polls would end more slowly than they are claimed.
type batcher struct {
	turn chan struct{} // full while someone commits

	mu   sync.Mutex
	open *batch // nil if nothing waits
}

var errBatchFailed = errors.New("another poll may have failed the batch")

// FinishInBatch runs the small write that ends a claim, in a transaction that other polls may share.
func FinishInBatch(ctx context.Context, s *Scheduler, claim *Claim, write func(*db.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err // or another's commit would store a fetch that was merely cut off
	}
	joined, first := s.batcher.join(result{claim, write})
	if first {
		s.commit(ctx, joined)
	}
	<-joined.done
	if errors.Is(joined.err, errBatchFailed) {
		return s.db.Update(ctx, write)
	}
	return joined.err
}

func (b *batcher) join(r result) (joined *batch, first bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first = b.open == nil
	if first {
		b.open = &batch{full: make(chan struct{}), done: make(chan struct{}), err: errBatchFailed}
	}
	joined = b.open
	joined.results = append(joined.results, r)
	if len(joined.results) == db.BatchSize {
		b.open = nil
		close(joined.full)
	}
	return joined, first
}

// seal lets nothing more join a batch.
func (b *batcher) seal(sealed *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == sealed {
		b.open = nil
	}
}

func (s *Scheduler) commit(ctx context.Context, b *batch) {
	defer close(b.done)
	select {
	case s.batcher.turn <- struct{}{}:
		defer func() { <-s.batcher.turn }()
		s.batcher.seal(b)
	case <-b.full:
	}
	err := s.db.Update(ctx, func(t *db.Tx) error {
		err := lockAhead(t, b.results)
		for i := 0; i < len(b.results) && err == nil; i++ {
			err = b.results[i].write(t)
		}
		return err
	})
	if err == nil || len(b.results) == 1 {
		b.err = err
	}
}

func lockAhead(t *db.Tx, results []result) error {
	var names, ids []string
	for _, r := range results {
		names = append(names, r.claim.hosts()...)
		ids = append(ids, r.claim.Feed.ID)
	}
	if err := hosts.LockAhead(t, names); err != nil {
		return err
	}
	return catalog.LockAheadWithJournals(t, ids)
}
