package web

import (
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/feeds/bulk"
)

// A patchView is a store.Patch, with the API's names. What is left out stays as each feed has it.
type patchView struct {
	Strategy     *string   `json:"strategy"`
	Urgent       *bool     `json:"urgent"`
	MinInterval  *interval `json:"min_interval"`
	MaxInterval  *interval `json:"max_interval"`
	Paused       *bool     `json:"paused"`
	UserAgent    *string   `json:"user_agent"`
	HTTP1        *bool     `json:"http1"`
	Proxy        *string   `json:"proxy"`
	AddFolder    []string  `json:"add_folder"`
	RemoveFolder []string  `json:"remove_folder"`
}

// checkPatch refuses what would be wrong for any feed.
func (s *Server) checkPatch(v patchView) (bulk.Patch, error) {
	patch := bulk.Patch{
		Strategy: v.Strategy, Urgent: v.Urgent, MinInterval: (*time.Duration)(v.MinInterval), MaxInterval: (*time.Duration)(v.MaxInterval),
		Paused: v.Paused, UserAgent: v.UserAgent, HTTP1: v.HTTP1, Proxy: v.Proxy, AddFolder: v.AddFolder, RemoveFolder: v.RemoveFolder,
	}
	if patch.Empty() {
		return patch, invalid("no change is given")
	}
	var blank feeds.Settings
	patch.Apply(&blank)
	return patch, s.checkSettings(blank)
}

// A bulkView is a store.BulkChange, with the API's names.
type bulkView struct {
	ID        string    `json:"id"`
	Began     time.Time `json:"began"`
	Finished  time.Time `json:"finished,omitzero"`
	Items     int       `json:"feeds"`
	Done      int       `json:"done"`
	Changed   int       `json:"changed"`
	Unchanged int       `json:"unchanged"`
	Skipped   int       `json:"skipped"`
	// Skips are the first few.
	Skips []bulkSkipView `json:"skips"`
}

type bulkSkipView struct {
	FeedID string `json:"feed_id"`
	Cause  string `json:"cause"`
}

func (s *Server) describeBulk(ctx context.Context, id string) (bulkView, error) {
	job, err := s.store.Bulk.BulkChange(ctx, id)
	view := bulkView{job.ID, job.Began, job.Finished, job.Items, job.Done, job.Changed, job.Done - job.Changed - job.Skipped, job.Skipped, []bulkSkipView{}}
	for _, skip := range job.Skips {
		view.Skips = append(view.Skips, bulkSkipView(skip))
	}
	return view, err
}

// matchingIDs returns the feeds of every page of a list.
func (s *Server) matchingIDs(ctx context.Context, query url.Values) (ids []string, _ error) {
	q, err := readFeedQuery(query)
	if err != nil {
		return nil, err
	}
	q.Sort = "title" // any will do, and this is the cheapest
	found, err := s.findFeeds(ctx, &q, math.MaxInt)
	return found.first, err
}

// beginBulk returns once the change is stored: a kill after that only delays it.
func (s *Server) beginBulk(ctx context.Context, ids []string, patch bulk.Patch) (id string, _ error) {
	if _, err := s.upkeeper(); err != nil {
		return "", err
	}
	job, err := s.store.Bulk.BeginBulkChange(ctx, ids, patch)
	if err != nil {
		return "", err
	}
	s.log.Info("changing feeds in bulk", "feeds", len(ids))
	s.awaitJob(bulk.Topic, func() bool {
		now, err := s.store.Bulk.BulkChange(ctx, job.ID)
		return err != nil || !now.Finished.IsZero()
	})
	return job.ID, nil
}

func (s *Server) finishBulkChanges(ctx context.Context) error {
	poller, able := s.parts.Poller.(upkeeper)
	if !able {
		return nil // nor can it have begun one
	}
	return s.store.Bulk.FinishBulkChanges(ctx, bulk.Rules{Check: s.checkSettings, Planner: poller.Plan})
}

// checkSelection is strict, as a misspelt or empty filter would change every feed.
func checkSelection(query url.Values) error {
	filters := []string{"q", "state", "folder", "host"}
	for name := range query {
		if name != "all" && !slices.Contains(filters, name) {
			return invalid("%.40q chooses no feeds; use one of %v", name, filters)
		}
	}
	if !asked(query, "all") && !slices.ContainsFunc(filters, func(name string) bool { return len(lines(query.Get(name))) > 0 }) {
		return invalid("choose the feeds by one of %v, or write ?all", filters)
	}
	return nil
}

func (s *Server) patchFeeds(w http.ResponseWriter, r *http.Request) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return unreadable(err)
	}
	view, err := readJSON[patchView](w, r)
	if err != nil {
		return err
	}
	patch, err := s.checkPatch(view)
	if err := errors.Join(err, checkSelection(query)); err != nil {
		return err
	}
	ids, err := s.matchingIDs(r.Context(), query)
	if err != nil {
		return err
	}
	id, err := s.beginBulk(r.Context(), ids, patch)
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.prefix()+"/api/v1/bulk/"+id)
	return s.writeBulk(w, r, http.StatusAccepted, id)
}

func (s *Server) getBulk(w http.ResponseWriter, r *http.Request) error {
	return s.writeBulk(w, r, http.StatusOK, mux.Vars(r)["id"])
}

func (s *Server) writeBulk(w http.ResponseWriter, r *http.Request, status int, id string) error {
	view, err := s.describeBulk(r.Context(), id)
	if err != nil {
		return err
	}
	return writeJSON(w, status, view)
}
