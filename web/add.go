package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feedweir/store"
	"feedweir/store/document"
	"feedweir/web/internal/discover"
	"feedweir/web/internal/mask"
)

const (
	// addPatience covers a site's address tried as a feed, then as a page, and
	// then its feed. It is less than the minute that front servers wait.
	addPatience = 50 * time.Second
	maxPageSize = 4 << 20
)

// enrolment checks a request to add a feed. Existing is set instead if the address is one of ours.
func (s *Server) enrolment(r *http.Request, typed string, change edit) (e store.Enrolment, existing *store.Feed, _ error) {
	if strings.TrimSpace(typed) == "" {
		return e, nil, invalid("the url is missing")
	}
	t, err := s.resolve(r, typed)
	if err != nil {
		return e, nil, err
	}
	if t.feedID != "" {
		feed, err := s.store.Feed(r.Context(), t.feedID)
		if errors.Is(err, store.ErrNotFound) {
			err = invalid("it is an address of this feedweir, but no feed has it any more")
		}
		return e, &feed, err
	}
	e.Address.URL = t.address.URL
	return e, nil, s.applyEdit(&e.Settings, func(view *settingsView) error {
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

func (s *Server) readAddRequest(w http.ResponseWriter, r *http.Request) (e store.Enrolment, existing *store.Feed, _ error) {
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
	feed, created, err := s.store.Enrol(r.Context(), e)
	if err != nil {
		return err
	} else if !created {
		return s.writeFeed(w, r, http.StatusOK, &feed)
	}
	w.Header().Set("Location", s.prefix()+"/api/v1/feeds/"+feed.ID)
	return s.writeFeed(w, r, http.StatusCreated, &feed)
}

func (s *Server) discover(ctx context.Context, e store.Enrolment) ([]discover.Candidate, error) {
	content, source, err := s.parts.Poller.FetchPage(ctx, e.Address.URL, e.Settings.Request, maxPageSize)
	if err != nil {
		return nil, err
	}
	if feed, err := document.Parse(content, source); err == nil {
		return []discover.Candidate{{URL: e.Address.URL, Title: feed.Title}}, nil
	}
	return discover.Feeds(content, source), nil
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
		Feeds []discover.Candidate `json:"feeds"`
	}{append([]discover.Candidate{}, found...)})
}

func withPatience(w http.ResponseWriter, r *http.Request) (context.Context, context.CancelFunc) {
	allowTime(w, 2*addPatience)
	return context.WithTimeout(r.Context(), addPatience)
}

func tooSlow(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &store.Failure{Cause: store.CauseTimeout, Message: "the publisher took too long to answer"}
	}
	return err
}

// tryFeed keeps a feed if it can be fetched. That fetch is its first poll, so it costs one GET.
func (s *Server) tryFeed(ctx context.Context, e store.Enrolment) (feed store.Feed, known bool, _ error) {
	e.Waiting = true
	before, created, err := s.store.Enrol(ctx, e)
	if err != nil || before.Kept {
		return before, true, err
	}
	if before.Stray() {
		// The operator does not wait out a back-off that is meant for readers.
		if _, err := s.parts.Poller.FetchNow(ctx, before.ID); err != nil {
			return before, false, err
		}
	}
	if _, err := s.store.AwaitCopy(ctx, before.ID, addPatience); err != nil {
		if _, failed := errors.AsType[*store.Failure](err); failed && created {
			// Whoever typed the address is told why, so there is no stray to remember.
			err = errors.Join(err, s.store.Remove(ctx, before.ID))
		}
		return before, false, err
	}
	e.Kept = true
	if feed, _, err = s.store.Enrol(ctx, e); err != nil || created {
		return feed, false, err
	}
	feed, err = s.parts.Poller.Configure(ctx, feed.ID, func(settings *store.Settings) error {
		settings.Title, settings.Folders = e.Settings.Title, e.Settings.Folders
		return nil
	})
	return feed, before.HasCopy(), err
}

// An addForm is the page for adding a feed.
type addForm struct {
	settingsForm
	Choices []choice
	// Failed says that the address is usable, so it can be added in the hope that it will work.
	Failed bool
}

type choice struct{ URL, Title, Shown string }

func (s *Server) addPage(w http.ResponseWriter, r *http.Request) error {
	form := addForm{settingsForm: s.settingsForm(url.Values{"url": {r.URL.Query().Get("url")}})}
	return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Body: form})
}

func (s *Server) submitAdd(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	ctx, cancel := withPatience(w, r)
	defer cancel()
	form := addForm{settingsForm: s.settingsForm(r.PostForm)}
	feed, known, err := s.addFromForm(r.WithContext(ctx), &form)
	err = tooSlow(ctx, err)
	switch p := problemOf(err); {
	case p != nil || len(form.Choices) > 0:
		if _, form.Failed = errors.AsType[*store.Failure](err); form.Failed {
			p.status = http.StatusUnprocessableEntity // front servers replace a 502 with a page of their own
		}
		return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Problem: p, Body: form})
	case err != nil:
		return err
	case known:
		return s.redirect(w, r, "/admin/feeds/"+feed.ID, "This feed was here already.")
	default:
		return s.redirect(w, r, "/admin/feeds/"+feed.ID, "Added. Give its proxy address to your reader.")
	}
}

// addFromForm adds a feed, unless it fills in the form's choices.
func (s *Server) addFromForm(r *http.Request, form *addForm) (feed store.Feed, known bool, _ error) {
	e, existing, err := s.enrolment(r, form.Form.Get("url"), formEdit(form.Form))
	if err != nil {
		return feed, false, err
	} else if existing != nil {
		return *existing, true, nil
	}
	if chosen := form.Form.Get("choice"); chosen != "" {
		return s.addFound(r, e, chosen)
	}
	if form.Form.Has("anyway") {
		e.Kept = true
		feed, created, err := s.store.Enrol(r.Context(), e)
		return feed, !created, err
	}
	feed, known, err = s.tryFeed(r.Context(), e)
	failure, failed := errors.AsType[*store.Failure](err)
	if !failed || failure.Cause != store.CauseNotFeed {
		return feed, known, err
	}
	found, err := s.discover(r.Context(), e)
	switch {
	case err != nil:
		return feed, false, err
	case len(found) == 0:
		return feed, false, &store.Failure{Cause: failure.Cause, Message: failure.Message + ", and it names no feed"}
	case len(found) == 1:
		return s.addFound(r, e, found[0].URL)
	}
	for _, candidate := range found {
		form.Choices = append(form.Choices, choice{candidate.URL, cmp.Or(candidate.Title, "Untitled feed"), mask.URL(candidate.URL)})
	}
	return feed, false, nil
}

// addFound adds a feed that a site's page named.
func (s *Server) addFound(r *http.Request, site store.Enrolment, address string) (feed store.Feed, known bool, _ error) {
	view := viewSettings(site.Settings)
	e, existing, err := s.enrolment(r, address, func(blank *settingsView) error {
		blank.Title, blank.Folders, blank.UserAgent, blank.HTTP1 = view.Title, view.Folders, view.UserAgent, view.HTTP1
		return nil
	})
	if err != nil {
		return feed, false, err
	} else if existing != nil {
		return *existing, true, nil
	}
	e.Settings.Request.Proxy = site.Settings.Request.Proxy
	// A page must not be able to send the site's credentials elsewhere.
	if site.Settings.Request.Private() && originOf(e.Address.URL) == originOf(site.Address.URL) {
		e.Settings.Request = site.Settings.Request
	}
	return s.tryFeed(r.Context(), e)
}

// originOf returns a URL's scheme and host in their normal form.
func originOf(address string) string {
	scheme, _, _ := strings.Cut(address, ":")
	return strings.ToLower(scheme) + "://" + store.HostOf(address)
}
