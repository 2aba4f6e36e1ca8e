package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store"
	"feedweir/web/internal/opml"
)

const (
	// importPatience lets a short list be answered with its result.
	importPatience = 750 * time.Millisecond
	importRetry    = 5 * time.Second
	uploadTime     = 2 * time.Minute
	skipsOnPage    = 1000
)

// Run works on imports, this node's and those that others left, until the context ends.
func (s *Server) Run(ctx context.Context) {
	wake, stop := s.store.Wakeups(store.TopicImports)
	defer stop()
	for failing := false; ; {
		var retry <-chan time.Time
		err := s.finishImports(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			s.log.Error("an import is held up", "error", err)
		}
		if failing = err != nil; failing {
			retry = time.After(importRetry)
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) finishImports(ctx context.Context) error {
	jobs, err := s.listImports(ctx)
	for _, job := range slices.Backward(jobs) {
		if job.Finished.IsZero() {
			err = errors.Join(err, s.store.FinishImport(ctx, job.ID))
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

type importDetail struct {
	importView
	Skips []skipView `json:"skips"`
}

type skipView struct {
	Line  int    `json:"line"`
	Name  string `json:"name,omitempty"`
	Cause string `json:"cause"`
}

// listImports returns the newest first.
func (s *Server) listImports(ctx context.Context) ([]importView, error) {
	jobs := []importView{}
	for job, err := range s.store.Imports(ctx) {
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, importView(job))
	}
	slices.SortFunc(jobs, func(a, b importView) int { return b.Began.Compare(a.Began) })
	return jobs, nil
}

func (s *Server) describeImport(ctx context.Context, id string) (importDetail, error) {
	job, err := s.store.Import(ctx, id)
	if err != nil {
		return importDetail{}, err
	}
	detail := importDetail{importView(job), []skipView{}}
	skips, err := s.store.ImportSkips(ctx, id)
	for _, skip := range skips {
		detail.Skips = append(detail.Skips, skipView(skip))
	}
	return detail, err
}

// beginImport returns once the list is stored: a kill after that only delays it.
func (s *Server) beginImport(w http.ResponseWriter, r *http.Request) (id string, _ error) {
	allowTime(w, uploadTime)
	raw, err := readUpload(w, r)
	if err != nil {
		return "", err
	}
	entries, err := opml.Read(raw)
	if err != nil {
		return "", invalid("%s", err)
	}
	plan, err := s.planImport(r, entries)
	if err != nil {
		return "", err
	}
	wake, stop := s.store.Wakeups(store.TopicImports)
	defer stop()
	job, err := s.store.BeginImport(r.Context(), plan.items, plan.skips)
	if err != nil {
		return "", err
	}
	s.log.Info("importing a list", "feeds", len(plan.items), "skipped", len(plan.skips))
	for giveUp := time.After(importPatience); ; {
		select {
		case <-giveUp:
			return job.ID, nil
		case <-wake:
			if now, err := s.store.Import(r.Context(), job.ID); err != nil || !now.Finished.IsZero() {
				return job.ID, nil
			}
		}
	}
}

func (s *Server) postImport(w http.ResponseWriter, r *http.Request) error {
	id, err := s.beginImport(w, r)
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

func (s *Server) importsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showImports(w, r, nil)
}

func (s *Server) showImports(w http.ResponseWriter, r *http.Request, p *problem) error {
	jobs, err := s.listImports(r.Context())
	if err != nil {
		return err
	}
	return s.render(w, r, "imports", page{Title: "Import and export", Section: "imports", Problem: p, Body: jobs})
}

func (s *Server) submitImport(w http.ResponseWriter, r *http.Request) error {
	id, err := s.beginImport(w, r)
	if p := problemOf(err); p != nil {
		return s.showImports(w, r, p)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/imports/"+id, "")
}

func (s *Server) importPage(w http.ResponseWriter, r *http.Request) error {
	detail, err := s.describeImport(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	counts, err := s.states.get(r.Context())
	if err != nil {
		return err
	}
	detail.Skips = detail.Skips[:min(len(detail.Skips), skipsOnPage)]
	// A page that keeps loading would be hard to read skipped lines from.
	busy := detail.Finished.IsZero() || (counts[store.StatePending] > 0 && len(detail.Skips) == 0)
	return s.render(w, r, "import", page{Title: "Import", Section: "imports", Busy: busy, Body: struct {
		importDetail
		Counts stateCounts
	}{detail, counts}})
}
