package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"feedweir/store"
	"feedweir/store/polling"
	timing "feedweir/store/polling/visits"
)

// afterWait is how long a feed's readers wait for no further poll. It spares
// them a publisher that hangs, and a store that cannot start the poll.
const afterWait = time.Minute

// A pollTimer tells the store when feeds are read, and lets a reader wait for
// a poll that was put off for it. The zero value is ready.
type pollTimer struct {
	waits singleflight.Group

	mu     sync.Mutex
	visits []polling.Visit // not yet in the store
}

// lastReads is a pollTimer's memory of one feed, in Unix seconds.
type lastReads struct{ logged, waited atomic.Int64 }

// visit notes a request for a feed whose Feed.PollsOnVisit is onVisit. It
// reports whether it waited for a poll, after which the feed may have changed.
func (t *pollTimer) visit(ctx context.Context, s *store.Store, id string, last *lastReads, onVisit time.Time) (waited bool) {
	now := s.Now()
	waited = timing.Starts(onVisit, now) && now.Sub(time.Unix(last.waited.Load(), 0)).Abs() >= afterWait
	if waited {
		t.await(ctx, s, id, last)
	}
	logged := last.logged.Load()
	if now.Sub(time.Unix(logged, 0)).Abs() >= timing.MinGap && last.logged.CompareAndSwap(logged, now.Unix()) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.visits = append(t.visits, polling.Visit{FeedID: id, At: now})
	}
	return waited
}

// await has a timer of its own, as a commit may not heed its context.
func (t *pollTimer) await(ctx context.Context, s *store.Store, id string, last *lastReads) {
	done := t.waits.DoChan(id, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timing.MaxWait)
		defer cancel()
		defer func() { last.waited.Store(s.Now().Unix()) }()
		return nil, s.Polling.AwaitPoll(ctx, id) // whatever went wrong, the reader gets the copy that we have
	})
	select {
	case <-done:
	case <-time.After(timing.MaxWait):
		last.waited.Store(s.Now().Unix())
	case <-ctx.Done():
	}
}

// flush hands the store the visits so far. If that fails they are dropped, which at worst hides a rhythm for a while.
func (t *pollTimer) flush(ctx context.Context, s *store.Store) error {
	t.mu.Lock()
	visits := t.visits
	t.visits = nil
	t.mu.Unlock()
	return s.LogVisits(ctx, visits)
}
