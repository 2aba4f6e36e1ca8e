package service

import (
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds/bulk"
	"feedweir/store/feeds/imports"
	"feedweir/store/work"
)

const (
	// jobWait lets a short job be answered with its result.
	jobWait  = 750 * time.Millisecond
	jobRetry = 5 * time.Second
)

// Run works on imports, bulk changes and lists, this node's and those that others left, until the context ends.
func (s *Service) Run(ctx context.Context) {
	work.Run(ctx, s.store, s.log,
		work.Task{Name: "imports", Topic: imports.TopicImports, Retry: jobRetry, Do: s.Imports.finish},
		work.Task{Name: "bulk changes", Topic: bulk.Topic, Retry: jobRetry, Do: s.Bulk.finish},
		s.store.Lists.Task(),
		s.Lists.fetching(),
		s.Lists.watchingFiles(),
	)
}

// awaitJob returns when a job has ended, or after jobWait.
func (s *Service) awaitJob(topic db.Topic, ended func() bool) {
	wake, stop := s.store.Wakeups(topic)
	defer stop()
	for giveUp := time.After(jobWait); !ended(); {
		select {
		case <-giveUp:
			return
		case <-wake:
		}
	}
}
