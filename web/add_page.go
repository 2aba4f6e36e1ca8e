package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store"
	"feedweir/web/internal/mask"
)

// tryFeed keeps a feed if it can be fetched. That fetch is its first poll, so it costs one GET.
func (s *Server) tryFeed(ctx context.Context, e store.Enrolment) (feed store.Feed, known bool, _ error) {
	// A reader's failed attempt has neither the operator's settings nor a back-off that concerns them.
	if stray, err := s.store.Find(ctx, e.Address); err == nil && stray.Stray() {
		if err := s.store.Remove(ctx, stray.ID); err != nil {
			return feed, false, err
		}
	}
	e.Waiting = true
	before, created, err := s.store.Enrol(ctx, e)
	if err != nil || before.Kept {
		return before, true, err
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
	e, existing, err := s.enrolment(r, address, func(*settingsView) error { return nil })
	if err != nil {
		return feed, false, err
	} else if existing != nil {
		return *existing, true, nil
	}
	// A page must not be able to send the site's credentials elsewhere.
	if given := site.Settings.Request; !given.Private() || originOf(e.Address.URL) != originOf(site.Address.URL) {
		own := e.Settings.Request
		site.Settings.Request = store.Request{Username: own.Username, Password: own.Password, UserAgent: given.UserAgent, HTTP1: given.HTTP1, Proxy: given.Proxy}
	}
	e.Settings = site.Settings
	return s.tryFeed(r.Context(), e)
}

// originOf returns a URL's scheme and host in their normal form.
func originOf(address string) string {
	scheme, _, _ := strings.Cut(address, ":")
	return strings.ToLower(scheme) + "://" + store.HostOf(address)
}
