package service

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/views"
	"feedweir/store/views/query"
	"feedweir/web/internal/words"
)

// ViewService makes, previews and changes views.
type ViewService struct {
	*Service
	putting sync.Mutex // keeps two Puts of one name from making two views
}

// A ViewDefinition says what a view is made of.
type ViewDefinition struct {
	Name     string       `json:"name" doc:"If empty, that of its first folder or its only feed."`
	Feeds    []string     `json:"feeds" doc:"Ids. In a request, the address of a known feed also serves. A private feed is a source only if it is named here."`
	Folders  []FolderPath `json:"folders" doc:"Each is a path of names, and takes in the folders under it."`
	AllFeeds bool         `json:"all_feeds" doc:"Takes every feed, but for private ones and those that only a key brought."`
	Query    string       `json:"query" doc:"Empty keeps every entry."`
	Dedupe   bool         `json:"dedupe" doc:"Drop an entry whose link has been seen before."`
	Limit    int          `json:"limit" doc:"The most entries in the document. Zero is all of a single feed's, and 500 of a merge."`
	Redirect
}

// A FolderPath is the names that lead to a folder. It may also be given as one text, like "News / Local".
type FolderPath []string

// UnmarshalJSON takes a text or a list.
func (f *FolderPath) UnmarshalJSON(text []byte) error {
	var name string
	if json.Unmarshal(text, &name) == nil {
		*f = feeds.ParseFolder(name)
		return nil
	}
	return json.Unmarshal(text, (*[]string)(f))
}

func (f FolderPath) String() string { return feeds.FormatFolder(f) }

// definitionOf also takes the view's record as a feed, which has its redirect.
func definitionOf(view *views.View, feed *feeds.Feed) ViewDefinition {
	d := ViewDefinition{
		Name: view.Name, Feeds: append([]string{}, view.Feeds...), Folders: []FolderPath{}, AllFeeds: view.AllFeeds,
		Query: view.Query, Dedupe: view.Dedupe, Limit: view.Limit, Redirect: RedirectOf(feed.Settings),
	}
	for _, folder := range view.Folders {
		d.Folders = append(d.Folders, slices.Clone(folder))
	}
	return d
}

// define is the inverse of definitionOf, but for the redirect. The store checks the result.
func (s *ViewService) define(ctx context.Context, view *views.View, d *ViewDefinition) error {
	if len(d.Feeds) > views.MaxSources {
		return AtField("feeds", Invalid("a view may have %s at most", words.Count(views.MaxSources, "source")))
	}
	view.Name = d.Name
	view.Feeds = nil
	view.Folders = nil
	view.AllFeeds = d.AllFeeds
	view.Query = d.Query
	view.Dedupe = d.Dedupe
	view.Limit = d.Limit
	for _, folder := range d.Folders {
		if err := checkDepth(folder); err != nil {
			return AtField("folders", err)
		}
		for i := range folder {
			folder[i] = tidyName(folder[i])
		}
		view.Folders = append(view.Folders, folder)
	}
	for _, named := range d.Feeds {
		id, err := s.sourceID(ctx, strings.TrimSpace(named))
		if err != nil {
			return AtField("feeds", err)
		}
		view.Feeds = append(view.Feeds, id)
	}
	return nil
}

// sourceID lets a feed be named by its address, here or at its publisher, as well as by its id.
func (s *ViewService) sourceID(ctx context.Context, named string) (string, error) {
	if !strings.ContainsAny(named, "./:") {
		return named, nil
	}
	t, err := s.resolve(ctx, named)
	if err != nil || t.feedID != "" {
		return t.feedID, err
	}
	feed, err := s.store.Feeds.Find(ctx, t.address)
	if errors.Is(err, db.ErrNotFound) {
		err = Invalid("no feed has the address %s; add it first", t.address.URL)
	}
	return feed.ID, err
}

// A QueryProblem is a problem that also says where in the query it lies.
type QueryProblem struct {
	*Problem
	Position int
}

func (p QueryProblem) Unwrap() error { return p.Problem }

// ViewProblem makes the store's refusal of a view or a query fit to show.
func ViewProblem(err error) error {
	if wrong, ok := errors.AsType[*query.Error](err); ok {
		return AtField("query", QueryProblem{&Problem{Status: http.StatusBadRequest, Detail: wrong.Error()}, wrong.Position})
	}
	if wrong, ok := errors.AsType[*views.Error](err); ok {
		return AtField(wrong.Field, Invalid("%s", wrong))
	}
	return err
}

// Create stores a new view.
func (s *ViewService) Create(ctx context.Context, d *ViewDefinition) (views.View, error) {
	var view views.View
	if err := s.define(ctx, &view, d); err != nil {
		return view, err
	}
	if err := s.Sharing.CheckRedirect(ctx, &feeds.Feed{}, d.Redirect); err != nil {
		return view, err
	}
	view, err := s.store.Views.Create(ctx, view)
	if err != nil {
		return view, ViewProblem(err)
	}
	return view, s.Sharing.SetRedirect(ctx, view.ID, d.Redirect)
}

// Change writes a change over a view's definition.
func (s *ViewService) Change(ctx context.Context, id string, change func(*ViewDefinition) error) (views.View, error) {
	feed, err := s.store.Feeds.Get(ctx, id)
	if err != nil {
		return views.View{}, err
	}
	var d ViewDefinition
	view, err := s.store.Views.ChangeView(ctx, id, func(view *views.View) error {
		d = definitionOf(view, &feed)
		if err := change(&d); err != nil {
			return err
		}
		if err := s.Sharing.CheckRedirect(ctx, &feed, d.Redirect); err != nil {
			return err
		}
		return s.define(ctx, view, &d)
	})
	if err != nil || d.Redirect == RedirectOf(feed.Settings) {
		return view, ViewProblem(err)
	}
	return view, s.Sharing.SetRedirect(ctx, id, d.Redirect)
}

// Put makes the view with a definition's name, or replaces that one's definition.
func (s *ViewService) Put(ctx context.Context, d *ViewDefinition) (view views.View, created bool, _ error) {
	s.putting.Lock()
	defer s.putting.Unlock()
	name := strings.TrimSpace(d.Name)
	if name == "" {
		return view, false, Invalid("the name is empty")
	}
	var ids []string
	for stored, err := range s.store.Views.All(ctx) {
		if err != nil {
			return view, false, err
		}
		if stored.Name == name {
			ids = append(ids, stored.ID)
		}
	}
	switch len(ids) {
	case 0:
		view, err := s.Create(ctx, d)
		return view, true, err
	case 1:
		view, err := s.Change(ctx, ids[0], func(stored *ViewDefinition) error {
			*stored = *d
			return nil
		})
		return view, false, err
	default:
		return view, false, &Problem{Status: http.StatusConflict, Detail: words.Count(len(ids), "view") + " have that name; rename all but one"}
	}
}

// Remove removes a view, but not its sources.
func (s *ViewService) Remove(ctx context.Context, id string) error {
	if !feeds.IsView(id) {
		return db.ErrNotFound
	}
	err := s.store.Remove(ctx, id)
	if err == nil {
		s.log.Info("the operator removed a view", "view", feeds.LogID(id))
	}
	return err
}

// A View is all that is shown of a view.
type View struct {
	ID string `json:"id"`
	ViewDefinition
	ProxyURL    string    `json:"proxy_url"`
	Private     bool      `json:"private" doc:"One of its sources is, or once was."`
	Format      string    `json:"format"`
	Sources     int       `json:"sources" doc:"The feeds that it follows now."`
	Entries     int       `json:"entries"`
	Readers     int       `json:"readers"`
	Subscribers int       `json:"subscribers" doc:"At our hub."`
	Added       time.Time `json:"added"`
	LastNew     time.Time `json:"last_new,omitzero"`
	SourceTroubles
}

// Describe returns all that is shown of a view.
func (s *ViewService) Describe(ctx context.Context, view *views.View) (View, error) {
	feed, err := s.store.Feeds.Get(ctx, view.ID)
	if err != nil {
		return View{}, err
	}
	sources, err := s.store.Views.ViewSources(ctx, view.ID)
	if err != nil {
		return View{}, err
	}
	troubles, err := s.troublesOf(ctx, view.ID, sources)
	return View{
		ID: view.ID, ViewDefinition: definitionOf(view, &feed), ProxyURL: s.Base(ctx) + "/f/" + feed.OperatorAddress(), Private: feed.Private(),
		Format: feed.Edition.Format.String(), Sources: len(sources), Entries: feed.Edition.Entries,
		Readers: feed.Audience.Count(), Subscribers: feed.Push.Subscribers, Added: feed.Added, LastNew: feed.Edition.LastNew,
		SourceTroubles: troubles,
	}, err
}

// Get returns all that is shown of a view.
func (s *ViewService) Get(ctx context.Context, id string) (View, error) {
	view, err := s.store.Views.Get(ctx, id)
	if err != nil {
		return View{}, err
	}
	return s.Describe(ctx, &view)
}

// Refill brings in the sources' current entries that an earlier query or limit left out.
func (s *ViewService) Refill(ctx context.Context, id string) error {
	return s.store.Views.RefillView(ctx, id)
}
