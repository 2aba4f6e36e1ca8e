package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/feeds/imports"
)

// ImportService imports and exports lists of feeds.
type ImportService struct{ *Service }

func (s *ImportService) finish(ctx context.Context) error {
	jobs, err := s.List(ctx)
	for _, job := range slices.Backward(jobs) {
		if job.Finished.IsZero() {
			err = errors.Join(err, s.store.Imports.FinishImport(ctx, job.ID))
		}
	}
	return err
}

// An Import is the progress of an import.
type Import struct {
	ID       string    `json:"id"`
	Began    time.Time `json:"began"`
	Finished time.Time `json:"finished,omitzero"`
	Items    int       `json:"feeds"`
	Done     int       `json:"done"`
	Added    int       `json:"added"`
	Known    int       `json:"known"`
	Skipped  int       `json:"skipped"`
}

// Taken counts the feeds of the list that are here now.
func (v Import) Taken() int { return v.Added + v.Known }

// ImportDetail is an import with its skipped lines.
type ImportDetail struct {
	Import
	Skips []ImportSkip `json:"skips"`
	// Backlog is at the host that will be the last to fetch the import's feeds.
	Backlog *Backlog `json:"backlog,omitempty" doc:"The first fetches that wait at the import's slowest host."`
}

// A Backlog counts the first fetches that wait at a host.
type Backlog struct {
	Host  string    `json:"host"`
	Feeds int       `json:"feeds"`
	Done  time.Time `json:"done"`
}

// ImportSkip is a line that added nothing.
type ImportSkip struct {
	Line  int    `json:"line"`
	Name  string `json:"name,omitempty"`
	Cause string `json:"cause"`
}

// List returns the newest first.
func (s *ImportService) List(ctx context.Context) ([]Import, error) {
	jobs := []Import{}
	for job, err := range s.store.Imports.All(ctx) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, Import(job))
	}
	slices.SortFunc(jobs, func(a, b Import) int { return b.Began.Compare(a.Began) })
	return jobs, nil
}

// Get returns the progress of an import.
func (s *ImportService) Get(ctx context.Context, id string) (ImportDetail, error) {
	job, err := s.store.Imports.Get(ctx, id)
	if err != nil {
		return ImportDetail{}, err
	}
	detail := ImportDetail{Import: Import(job), Skips: []ImportSkip{}}
	if backlog, err := s.store.Imports.ImportBacklog(ctx, id, s.Config.HostGap); err != nil {
		return detail, err
	} else if backlog.Feeds > 0 {
		detail.Backlog = new(Backlog(backlog))
	}
	skips, err := s.store.Imports.ImportSkips(ctx, id)
	for _, skip := range skips {
		detail.Skips = append(detail.Skips, ImportSkip(skip))
	}
	return detail, err
}

// Begin returns once the list is stored: a kill after that only delays it.
func (s *ImportService) Begin(ctx context.Context, plan ImportPlan) (id string, _ error) {
	job, err := s.store.Imports.BeginImport(ctx, plan.items, plan.skips)
	if err != nil {
		return "", err
	}
	s.log.Info("importing a list", "feeds", len(plan.items), "skipped", len(plan.skips))
	s.awaitJob(imports.TopicImports, func() bool {
		now, err := s.store.Imports.Get(ctx, job.ID)
		return err != nil || !now.Finished.IsZero()
	})
	return job.ID, nil
}

// Running returns an import that has not finished, or nil if there is none.
func (s *ImportService) Running(ctx context.Context) (*Import, error) {
	jobs, err := s.List(ctx)
	if i := slices.IndexFunc(jobs, func(job Import) bool { return job.Finished.IsZero() }); i >= 0 {
		return &jobs[i], nil
	}
	return nil, err
}
