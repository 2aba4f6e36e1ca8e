package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/feeds/imports"
)

func (s *Server) finishImports(ctx context.Context) error {
	jobs, err := s.listImports(ctx)
	for _, job := range slices.Backward(jobs) {
		if job.Finished.IsZero() {
			err = errors.Join(err, s.store.Imports.FinishImport(ctx, job.ID))
		}
	}
	return err
}

// An importView is a store.Import, with the API's names.
type importView struct {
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
func (v importView) Taken() int { return v.Added + v.Known }

type importDetail struct {
	importView
	Skips []skipView `json:"skips"`
	// Backlog is at the host that will be the last to fetch the import's feeds.
	Backlog *backlogView `json:"backlog,omitempty"`
}

// A backlogView is a store.Backlog, with the API's names.
type backlogView struct {
	Host  string    `json:"host"`
	Feeds int       `json:"feeds"`
	Done  time.Time `json:"done"`
}

type skipView struct {
	Line  int    `json:"line"`
	Name  string `json:"name,omitempty"`
	Cause string `json:"cause"`
}

// listImports returns the newest first.
func (s *Server) listImports(ctx context.Context) ([]importView, error) {
	jobs := []importView{}
	for job, err := range s.store.Imports.All(ctx) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, importView(job))
	}
	slices.SortFunc(jobs, func(a, b importView) int { return b.Began.Compare(a.Began) })
	return jobs, nil
}

func (s *Server) describeImport(ctx context.Context, id string) (importDetail, error) {
	job, err := s.store.Imports.Get(ctx, id)
	if err != nil {
		return importDetail{}, err
	}
	detail := importDetail{importView: importView(job), Skips: []skipView{}}
	if backlog, err := s.store.Imports.ImportBacklog(ctx, id, s.config.HostGap); err != nil {
		return detail, err
	} else if backlog.Feeds > 0 {
		detail.Backlog = new(backlogView(backlog))
	}
	skips, err := s.store.Imports.ImportSkips(ctx, id)
	for _, skip := range skips {
		detail.Skips = append(detail.Skips, skipView(skip))
	}
	return detail, err
}

// beginImport returns once the list is stored: a kill after that only delays it.
func (s *Server) beginImport(ctx context.Context, plan importPlan) (id string, _ error) {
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

// runningImport returns an import that has not finished, or nil if there is none.
func (s *Server) runningImport(ctx context.Context) (*importView, error) {
	jobs, err := s.listImports(ctx)
	if i := slices.IndexFunc(jobs, func(job importView) bool { return job.Finished.IsZero() }); i >= 0 {
		return &jobs[i], nil
	}
	return nil, err
}

func (s *Server) postImport(w http.ResponseWriter, r *http.Request) error {
	raw, err := readUpload(w, r)
	if err != nil {
		return err
	}
	plan, err := s.planImport(r, raw)
	if err != nil {
		return err
	}
	id, err := s.beginImport(r.Context(), plan)
	if err != nil {
		return err
	}
	detail, err := s.describeImport(r.Context(), id)
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.prefix()+"/api/v1/imports/"+id)
	return writeJSON(w, http.StatusAccepted, detail)
}

func (s *Server) getImports(w http.ResponseWriter, r *http.Request) error {
	jobs, err := s.listImports(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, struct {
		Imports []importView `json:"imports"`
	}{jobs})
}

func (s *Server) getImport(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.describeImport(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, detail)
}
