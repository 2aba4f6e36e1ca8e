package web

import (
	"context"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds/bulk"
	"feedweir/store/feeds/imports"
)

const (
	// jobPatience lets a short job be answered with its result.
	jobPatience = 750 * time.Millisecond
	jobRetry    = 5 * time.Second
)

// Run works on imports and bulk changes, this node's and those that others left, until the context ends.
func (s *Server) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { s.work(ctx, "an import is held up", imports.TopicImports, s.finishImports) })
	loops.Go(func() { s.work(ctx, "a bulk change is held up", bulk.Topic, s.finishBulkChanges) })
	loops.Wait()
}

// work calls finish at once, after each event of a topic, and a while after it failed.
func (s *Server) work(ctx context.Context, complaint string, topic db.Topic, finish func(context.Context) error) {
	wake, stop := s.store.Wakeups(topic)
	defer stop()
	for failing := false; ; {
		var retry <-chan time.Time
		err := finish(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Error(complaint, "error", err)
		}
		if failing = err != nil; failing {
			retry = time.After(jobRetry)
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// awaitJob returns when a job has ended, or after jobPatience.
func (s *Server) awaitJob(topic db.Topic, ended func() bool) {
	wake, stop := s.store.Wakeups(topic)
	defer stop()
	for giveUp := time.After(jobPatience); !ended(); {
		select {
		case <-giveUp:
			return
		case <-wake:
		}
	}
}
