package web

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

const (
	// addPatience covers a site's address tried as a feed, then as a page, and
	// then its feed. It is less than the minute that front servers wait.
	addPatience = 50 * time.Second
	maxPageSize = 4 << 20
)

// enrolment checks a request to add a feed. Existing is set instead if the address is one of ours.
func (s *Server) enrolment(r *http.Request, typed string, change edit) (e catalog.Enrolment, existing *feeds.Feed, _ error) {
	if strings.TrimSpace(typed) == "" {
		return e, nil, atField("url", invalid("the url is missing"))
	}
	t, err := s.resolve(r, typed)
	if err != nil {
		return e, nil, atField("url", err)
	}
	if t.feedID != "" {
		feed, err := s.feedByID(r.Context(), t.feedID)
		if errors.Is(err, db.ErrNotFound) {
			return e, nil, atField("url", invalid("it is an address of this feedweir, but no feed has it any more"))
		} else if err != nil {
			return e, nil, err
		}
		existing = &feed
	}
	e.Address.URL, e.Settings.Request.PlainHeaders = t.address.URL, true
	return e, existing, s.applyEdit(&e.Settings, func(view *settingsView) error {
		err := change(view)
		if t.address.Username != "" || t.address.Password != "" {
			view.Username, view.Password = t.address.Username, t.address.Password
		}
		return err
	})
}

type addRequest struct {
	URL string `json:"url"`
	settingsView
}

func (s *Server) readAddRequest(w http.ResponseWriter, r *http.Request) (e catalog.Enrolment, existing *feeds.Feed, _ error) {
	request, err := readJSON[addRequest](w, r)
	if err != nil {
		return e, nil, err
	}
	return s.enrolment(r, request.URL, func(view *settingsView) error {
		*view = request.settingsView
		return nil
	})
}

func (s *Server) postFeed(w http.ResponseWriter, r *http.Request) error {
	e, existing, err := s.readAddRequest(w, r)
	if err != nil {
		return err
	} else if existing != nil {
		return s.writeFeed(w, r, http.StatusOK, existing)
	}
	e.Kept = true
	feed, created, err := s.store.Feeds.Enrol(r.Context(), e)
	if err != nil {
		return err
	} else if !created {
		if feed, err = s.feedByID(r.Context(), feed.ID); err != nil {
			return err
		}
		return s.writeFeed(w, r, http.StatusOK, &feed)
	}
	w.Header().Set("Location", s.prefix()+"/api/v1/feeds/"+feed.ID)
	return s.writeFeed(w, r, http.StatusCreated, &feed)
}

func (s *Server) discover(ctx context.Context, e catalog.Enrolment) ([]document.Candidate, error) {
	inherited, err := s.store.Feeds.HostSettings(ctx, feeds.HostOf(e.Address.URL))
	if err != nil {
		return nil, err
	}
	asFeed := feeds.Feed{Settings: e.Settings, Inherited: inherited}
	content, source, err := s.parts.Poller.FetchPage(ctx, e.Address.URL, asFeed.Effective().Request, maxPageSize)
	if err != nil {
		return nil, err
	}
	if feed, err := document.Parse(content, source); err == nil {
		return []document.Candidate{{URL: e.Address.URL, Title: feed.Title}}, nil
	}
	return document.FindFeeds(content, source), nil
}

func (s *Server) postDiscover(w http.ResponseWriter, r *http.Request) error {
	e, existing, err := s.readAddRequest(w, r)
	if err != nil {
		return err
	} else if existing != nil {
		return invalid("it is an address of this feedweir")
	}
	ctx, cancel := withPatience(w, r)
	defer cancel()
	found, err := s.discover(ctx, e)
	if err != nil {
		return tooSlow(ctx, err)
	}
	return writeJSON(w, http.StatusOK, struct {
		Feeds []document.Candidate `json:"feeds"`
	}{append([]document.Candidate{}, found...)})
}

func withPatience(w http.ResponseWriter, r *http.Request) (context.Context, context.CancelFunc) {
	allowTime(w, 2*addPatience)
	return context.WithTimeout(r.Context(), addPatience)
}

func tooSlow(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &feeds.Failure{Cause: feeds.CauseTimeout, Message: "the publisher took too long to answer"}
	}
	return err
}
