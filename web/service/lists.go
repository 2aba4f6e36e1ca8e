package service

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/lists"
)

// ListService keeps feeds enrolled as lists of them say.
type ListService struct {
	*Service
	files map[string]*listFile // by the list's name
}

// A List is a list that stays in force, and what came of reading it.
type List struct {
	Name string `json:"name" doc:"Also the folder that its feeds are in."`
	URL  string `json:"url,omitempty" doc:"Without its user name and password. A list that is a file has none."`
	File string `json:"file,omitempty" doc:"Its path, if this node was started with it."`

	Busy      bool      `json:"busy" doc:"It is about to be read, or is being applied."`
	Checked   time.Time `json:"checked,omitzero"`
	NextFetch time.Time `json:"next_fetch,omitzero"`
	Problem   string    `json:"problem,omitempty" doc:"Why the last reading changed nothing."`

	Applied time.Time    `json:"applied,omitzero"`
	Feeds   int          `json:"feeds"`
	Added   int          `json:"added" doc:"The feeds that its last version brought to feedweir."`
	Left    int          `json:"left" doc:"The feeds that its last version took out of its folder."`
	Skipped int          `json:"skipped"`
	Skips   []ImportSkip `json:"skips" doc:"The first 100."`
}

func (s *ListService) describe(stored *lists.List) List {
	list := List{
		Name: stored.Name, Busy: stored.Busy() || stored.Wanted, Checked: stored.Checked, NextFetch: stored.NextFetch, Problem: stored.Problem,
		Applied: stored.Applied, Feeds: stored.Feeds, Added: stored.Added, Left: stored.Left, Skipped: stored.Skipped, Skips: []ImportSkip{},
	}
	if address, err := feeds.ParseAddress(stored.URL); err == nil {
		list.URL = address.URL
	}
	if file := s.files[stored.Name]; file != nil {
		list.File = file.path
	}
	for _, skip := range stored.Skips {
		list.Skips = append(list.Skips, ImportSkip(skip))
	}
	return list
}

// All returns every list, in the order of their names.
func (s *ListService) All(ctx context.Context) ([]List, error) {
	all := []List{}
	for stored, err := range s.store.Lists.All(ctx) {
		if err != nil {
			return nil, err
		}
		all = append(all, s.describe(&stored))
	}
	return all, nil
}

// Get returns one list.
func (s *ListService) Get(ctx context.Context, name string) (List, error) {
	stored, err := s.store.Lists.Get(ctx, name)
	return s.describe(&stored), err
}

// Put makes a list or changes its URL. It is fetched in the background.
func (s *ListService) Put(ctx context.Context, name, typedURL string) (_ List, created bool, _ error) {
	if err := lists.CheckName(name); err != nil {
		return List{}, false, AtField("name", Invalid("%s", err))
	}
	if err := s.refuseFile(name); err != nil {
		return List{}, false, AtField("name", err)
	}
	address, err := feeds.ParseAddress(typedURL)
	if err != nil {
		return List{}, false, AtField("url", err)
	}
	whole := address.URL
	if address.Username != "" || address.Password != "" {
		whole = strings.Replace(whole, "://", "://"+url.UserPassword(address.Username, address.Password).String()+"@", 1)
	} else if known, err := s.store.Lists.Get(ctx, name); err == nil && s.describe(&known).URL == whole {
		whole = known.URL // a URL that is sent back as it was shown keeps its login
	}
	stored, created, err := s.store.Lists.Put(ctx, name, whole)
	return s.describe(&stored), created, err
}

func (s *ListService) refuseFile(name string) error {
	if s.files[name] != nil {
		return &Problem{Status: http.StatusConflict, Detail: "that list is given by --list; start without it first"}
	}
	return nil
}

// Remove ends a list. Its feeds stay, but leave its folder.
func (s *ListService) Remove(ctx context.Context, name string) error {
	if err := s.refuseFile(name); err != nil {
		return err
	}
	return s.store.Lists.Delete(ctx, name)
}

// Fetch has a list read again soon.
func (s *ListService) Fetch(ctx context.Context, name string) error {
	if file := s.files[name]; file != nil {
		return s.readFile(ctx, file, true)
	}
	stored, err := s.store.Lists.Get(ctx, name)
	if err != nil {
		return err
	} else if stored.URL == "" {
		return &Problem{Status: http.StatusConflict, Detail: "that list is a file, which this node was not started with"}
	}
	return s.store.Lists.RequestFetch(ctx, name)
}

func (s *ListService) warnings(ctx context.Context) (warnings []string, _ error) {
	all, err := s.All(ctx)
	for _, list := range all {
		if list.Problem != "" {
			warnings = append(warnings, "The list “"+list.Name+"” cannot be used: "+list.Problem+".")
		}
	}
	return warnings, err
}
