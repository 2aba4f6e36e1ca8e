package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/internal/mask"
)

// newAddress reads what was typed as a feed's new address. One that we showed with its secrets hidden gets them back.
func (s *Server) newAddress(r *http.Request, feed *feeds.Feed, typed string) (feeds.Address, error) {
	known := slices.Concat([]string{feed.URL}, feed.Search.Found, feed.Former)
	typed = strings.TrimSpace(typed)
	if i := slices.IndexFunc(known, func(address string) bool { return mask.URL(address) == typed }); i >= 0 {
		typed = known[i]
	} else if strings.Contains(typed, mask.Hidden) {
		return feeds.Address{}, invalid("the address has changed, so type what %s hides in it again", mask.Hidden)
	}
	t, err := s.resolve(r, typed)
	switch {
	case err != nil || t.feedID == "":
		return t.address, err
	case t.feedID == feed.ID || slices.Contains(feed.Merged, t.feedID):
		return t.address, invalid("that is this feed's address at this feedweir, which would then poll itself")
	default:
		return t.address, errors.Join(invalid("that is an address of this feedweir; merge the two feeds instead"), &catalog.DuplicateError{FeedID: t.feedID})
	}
}

// moveFeed gives a feed a new address, and with it a change of its settings.
func (s *Server) moveFeed(r *http.Request, id string, to feeds.Address, change edit) (feeds.Feed, error) {
	poller, err := s.upkeeper()
	if err != nil {
		return feeds.Feed{}, err
	}
	feed, err := poller.ChangeAddress(r.Context(), id, to, func(settings *feeds.Settings) error { return s.applyEdit(settings, change) })
	if err == nil {
		s.log.Info("the operator changed a feed's address", "feed", feeds.LogID(feed.ID), "host", feed.Host())
	}
	return feed, err
}

// An addressForm is the page for changing a feed's address.
type addressForm struct {
	Feed feedSummary
	Form formView
	// Choices are the feeds that the site at the typed address names.
	Choices []choice
	// Other has the typed address already.
	Other *feedSummary
	// Failure is why the typed address gave no feed. It can be taken all the same.
	Failure *failureView
	// Former lists where the feed was before, the latest first.
	Former []string
}

func (s *Server) addressPage(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.showAddress(w, r, &feed, addressForm{Form: viewForm(url.Values{"url": {mask.URL(feed.URL)}}, nil)}, nil)
}

func (s *Server) showAddress(w http.ResponseWriter, r *http.Request, feed *feeds.Feed, form addressForm, p *problem) error {
	form.Feed = s.summarise(r, feed)
	for _, address := range slices.Backward(feed.Former) {
		form.Former = append(form.Former, mask.URL(address))
	}
	return s.render(w, r, "address", page{Title: "Change the address", Section: "feeds", Problem: p, Asks: true, Body: form})
}

func (s *Server) submitAddress(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	ctx, cancel := withPatience(w, r)
	defer cancel()
	trustOffered(r.PostForm)
	form := addressForm{Choices: choicesIn(r.PostForm)}
	err = tooSlow(ctx, s.moveFromForm(r.WithContext(ctx), &feed, &form))
	p := problemOf(err)
	switch {
	case err == nil && feed.Settings.Paused:
		return s.redirect(w, r, "/admin/feeds/"+feed.ID, "The address is changed. The feed is still paused.")
	case err == nil:
		return s.followFetch(w, r, feed.ID, afterMove)
	case p == nil && !errors.Is(err, errAsk):
		return err
	}
	if duplicate, ok := errors.AsType[*catalog.DuplicateError](err); ok {
		if other, err := s.feedByID(r.Context(), duplicate.FeedID); err == nil {
			form.Other = new(s.summarise(r, &other))
		}
	}
	form.Failure, form.Form = failureOfTry(err, p), viewForm(r.PostForm, atField("url", err))
	return s.showAddress(w, r, &feed, form, p)
}

// moveFromForm looks at the new address first, as a slip would put another feed's
// entries before this one's readers. It fills in the form's choices if it returns errAsk.
func (s *Server) moveFromForm(r *http.Request, feed *feeds.Feed, form *addressForm) error {
	to, err := s.newAddress(r, feed, cmp.Or(r.PostForm.Get("choice"), r.PostForm.Get("url")))
	if err != nil {
		return err
	} else if to == (feeds.Address{URL: feed.URL}) {
		return invalid("the feed has that address already")
	}
	trust := func(view *settingsView) error {
		view.Certificate = cmp.Or(r.PostForm.Get("certificate"), view.Certificate)
		return nil
	}
	trial := catalog.Enrolment{Address: to, Settings: feed.Settings}
	if err := s.applyEdit(&trial.Settings, trust); err != nil {
		return err
	}
	if request := &trial.Settings.Request; to.Username != "" || to.Password != "" {
		request.Username, request.Password = to.Username, to.Password
	}
	if !r.PostForm.Has("anyway") {
		found, err := s.discover(r.Context(), trial)
		switch {
		case err != nil:
			return err
		case len(found) == 0:
			return &feeds.Failure{Cause: feeds.CauseNotFeed, Message: "it is not a feed, and names none"}
		case found[0].URL != to.URL:
			form.Choices = choicesOf(found)
			r.PostForm.Set("choice", form.Choices[0].URL)
			return errAsk
		}
	}
	_, err = s.moveFeed(r, feed.ID, to, trust)
	return err
}
