package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/views"
	"feedweir/store/views/query"
	"feedweir/web/internal/mask"
)

// A viewDefinition is a store.View, with the API's names.
type viewDefinition struct {
	Name    string       `json:"name"`
	Feeds   []string     `json:"feeds"`
	Folders []folderPath `json:"folders"`
	Query   string       `json:"query"`
	Dedupe  bool         `json:"dedupe"`
	Limit   int          `json:"limit"`
}

// A folderPath is the names that lead to a folder. It may also be given as one text, like "News / Local".
type folderPath []string

func (f *folderPath) UnmarshalJSON(text []byte) error {
	var name string
	if json.Unmarshal(text, &name) == nil {
		*f = strings.Split(name, folderJoint)
		return nil
	}
	return json.Unmarshal(text, (*[]string)(f))
}

func (f folderPath) String() string { return folderName(f) }

func definitionOf(view *views.View) viewDefinition {
	d := viewDefinition{mask.Text(view.Name), append([]string{}, view.Feeds...), []folderPath{}, view.Query, view.Dedupe, view.Limit}
	for _, folder := range view.Folders {
		d.Folders = append(d.Folders, slices.Clone(folder))
	}
	return d
}

// define is the inverse of definitionOf. The store checks the result.
func (s *Server) define(r *http.Request, view *views.View, d *viewDefinition) error {
	if len(d.Feeds) > views.MaxSources {
		return atField("feeds", invalid("a view may have %s at most", count(views.MaxSources, "source")))
	}
	if d.Name != mask.Text(view.Name) {
		view.Name = d.Name
	}
	view.Feeds, view.Folders, view.Query, view.Dedupe, view.Limit = nil, nil, d.Query, d.Dedupe, d.Limit
	for _, folder := range d.Folders {
		for i := range folder {
			folder[i] = tidyName(folder[i])
		}
		view.Folders = append(view.Folders, folder)
	}
	for _, named := range d.Feeds {
		id, err := s.sourceID(r, strings.TrimSpace(named))
		if err != nil {
			return atField("feeds", err)
		}
		view.Feeds = append(view.Feeds, id)
	}
	return nil
}

// sourceID lets a feed be named by its address, here or at its publisher, as well as by its id.
func (s *Server) sourceID(r *http.Request, named string) (string, error) {
	if !strings.ContainsAny(named, "./:") {
		return named, nil
	}
	t, err := s.resolve(r, named)
	if err != nil || t.feedID != "" {
		return t.feedID, err
	}
	feed, err := s.store.Feeds.Find(r.Context(), t.address)
	if errors.Is(err, db.ErrNotFound) {
		err = invalid("no feed has the address %s; add it first", mask.URL(t.address.URL))
	}
	return feed.ID, err
}

// A queryProblem is a problem that also says where in the query it lies.
type queryProblem struct {
	*problem
	position int
}

func (p queryProblem) Unwrap() error { return p.problem }

// viewProblem makes the store's refusal of a view or a query fit to show.
func viewProblem(err error) error {
	if wrong, ok := errors.AsType[*query.Error](err); ok {
		return atField("query", queryProblem{&problem{http.StatusBadRequest, wrong.Error()}, wrong.Position})
	}
	if wrong, ok := errors.AsType[*views.Error](err); ok {
		return atField(wrong.Field, invalid("%s", wrong))
	}
	return err
}

func (s *Server) createView(r *http.Request, d *viewDefinition) (view views.View, err error) {
	if err = s.define(r, &view, d); err == nil {
		view, err = s.store.Views.Create(r.Context(), view)
	}
	return view, viewProblem(err)
}

func (s *Server) changeView(r *http.Request, change func(*viewDefinition) error) (views.View, error) {
	view, err := s.store.Views.ChangeView(r.Context(), mux.Vars(r)["id"], func(view *views.View) error {
		d := definitionOf(view)
		if err := change(&d); err != nil {
			return err
		}
		return s.define(r, view, &d)
	})
	return view, viewProblem(err)
}

func (s *Server) removeView(ctx context.Context, id string) error {
	if !feeds.IsView(id) {
		return db.ErrNotFound
	}
	err := s.store.Remove(ctx, id)
	if err == nil {
		s.log.Info("the operator removed a view", "view", feeds.LogID(id))
	}
	return err
}

// A viewSummary is all that is shown of a view.
type viewSummary struct {
	ID string `json:"id"`
	viewDefinition
	ProxyURL    string    `json:"proxy_url"`
	Private     bool      `json:"private"`
	Format      string    `json:"format"`
	Sources     int       `json:"sources"`
	Entries     int       `json:"entries"`
	Readers     int       `json:"readers"`
	Subscribers int       `json:"subscribers"`
	Added       time.Time `json:"added"`
	LastNew     time.Time `json:"last_new,omitzero"`
}

func (s *Server) summariseView(r *http.Request, view *views.View) (viewSummary, error) {
	feed, err := s.store.Feeds.Get(r.Context(), view.ID)
	if err != nil {
		return viewSummary{}, err
	}
	sources, err := s.store.Views.ViewSources(r.Context(), view.ID)
	return viewSummary{
		ID: view.ID, viewDefinition: definitionOf(view), ProxyURL: s.base(r) + "/f/" + view.ID, Private: feed.Settings.Request.Private(),
		Format: feed.Edition.Format.String(), Sources: len(sources), Entries: feed.Edition.Entries,
		Readers: feed.Audience.Count(), Subscribers: feed.Push.Subscribers, Added: feed.Added, LastNew: feed.Edition.LastNew,
	}, err
}

func (s *Server) writeView(w http.ResponseWriter, r *http.Request, status int, view *views.View) error {
	summary, err := s.summariseView(r, view)
	if err != nil {
		return err
	}
	return writeJSON(w, status, summary)
}

func (s *Server) getView(w http.ResponseWriter, r *http.Request) error {
	view, err := s.store.Views.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.writeView(w, r, http.StatusOK, &view)
}

func (s *Server) postView(w http.ResponseWriter, r *http.Request) error {
	d, err := readJSON[viewDefinition](w, r)
	if err != nil {
		return err
	}
	allowTime(w, formTime)
	view, err := s.createView(r, &d)
	if err != nil {
		return err
	}
	w.Header().Set("Location", s.prefix()+"/api/v1/views/"+view.ID)
	return s.writeView(w, r, http.StatusCreated, &view)
}

func (s *Server) patchView(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	allowTime(w, formTime)
	view, err := s.changeView(r, func(d *viewDefinition) error { return decodeJSON(body, d) })
	if err != nil {
		return err
	}
	return s.writeView(w, r, http.StatusOK, &view)
}

func (s *Server) postRefill(w http.ResponseWriter, r *http.Request) error {
	allowTime(w, formTime)
	if err := s.store.Views.RefillView(r.Context(), mux.Vars(r)["id"]); err != nil {
		return err
	}
	return s.getView(w, r)
}

func (s *Server) deleteView(w http.ResponseWriter, r *http.Request) error {
	err := s.removeView(r.Context(), mux.Vars(r)["id"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
