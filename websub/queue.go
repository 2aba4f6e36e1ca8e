package websub

import (
	"context"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/push"
)

// A queue does one kind of the store's due work, each job in a goroutine of its own.
type queue[Job any] struct {
	courier *courier
	name    string
	topic   db.Topic // says that work is due sooner
	width   int      // the most jobs under way
	nextDue func(context.Context) (time.Time, error)
	// claim may return jobs along with an error.
	claim func(ctx context.Context, limit int) ([]Job, error)
	do    func(context.Context, Job)
}

func (q queue[Job]) run(ctx context.Context) {
	wake, stop := q.courier.store.Wakeups(q.topic)
	defer stop()
	var work sync.WaitGroup
	defer work.Wait()
	busy := make(chan struct{}, q.width)
	start := func(job Job) {
		busy <- struct{}{}
		work.Go(func() {
			defer func() { <-busy }()
			q.do(ctx, job)
		})
	}

	for failing := false; ctx.Err() == nil; {
		wait, err := q.pass(ctx, q.width-len(busy), start)
		if !failing {
			q.courier.complain(ctx, "the "+q.name+" are held up", err)
		}
		if failing = err != nil; failing {
			wait = time.Second
		}
		if wait > 0 {
			select {
			case <-wake:
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
	}
}

// pass starts one batch of due jobs, and returns how long to sleep.
func (q queue[Job]) pass(ctx context.Context, room int, start func(Job)) (time.Duration, error) {
	// Events wake the loop. This only covers lost ones, and a clock that is set.
	const longestSleep = 5 * time.Second
	due, err := q.nextDue(ctx)
	if err != nil || due.IsZero() {
		return longestSleep, err
	}
	if wait := due.Sub(q.courier.store.Now()); wait > 0 {
		return min(wait, longestSleep), nil
	}
	if room == 0 {
		return 10 * time.Millisecond, nil
	}
	jobs, err := q.claim(ctx, room)
	for _, job := range jobs {
		start(job)
	}
	if len(jobs) == 0 {
		return 2 * time.Millisecond, err // another node holds them
	}
	return 0, err
}

// outbox is the queue that feeds the others. Its claims are the whole of its work.
func (s *Service) outbox() queue[struct{}] {
	return queue[struct{}]{
		courier: &s.courier, name: "changes", topic: push.TopicChanges, width: 1,
		nextDue: s.store.Push.NextChangeDue,
		claim: func(ctx context.Context, _ int) ([]struct{}, error) {
			for {
				if taken, err := s.store.Push.PassOnChanges(ctx, discover); taken == 0 || err != nil {
					return nil, err
				}
			}
		},
	}
}
