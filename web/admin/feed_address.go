package admin

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/service"
)

// An addressForm is the page for changing a feed's address.
type addressForm struct {
	Feed service.FeedSummary
	Form formView
	// Choices are the feeds that the site at the typed address names.
	Choices []service.Choice
	// Other has the typed address already.
	Other *service.FeedSummary
	// Failure is why the typed address gave no feed. It can be taken all the same.
	Failure *service.Failure
	// Former lists where the feed was before, the latest first.
	Former []string
	// LacksIDs says that readers may take old entries for new ones afterwards.
	LacksIDs bool
}

func (s feedPages) addressPage(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Feeds.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.showAddress(w, r, &feed, addressForm{Form: viewForm(url.Values{"url": {feed.URL}}, nil)}, nil)
}

func (s feedPages) showAddress(w http.ResponseWriter, r *http.Request, feed *feeds.Feed, form addressForm, p *service.Problem) error {
	form.Feed = s.service.Feeds.Summarise(r.Context(), feed)
	form.LacksIDs = feed.Edition.LacksIDs
	for _, address := range slices.Backward(feed.Former) {
		form.Former = append(form.Former, address)
	}
	return s.render(w, r, "address", page{Title: "Change the address", Section: "feeds", Problem: p, Asks: true, Body: form})
}

func (s feedPages) submitAddress(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Feeds.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	trustOffered(r.PostForm)
	try := attemptIn(r.PostForm)
	err = s.service.Feeds.TryAddress(r.Context(), &feed, &try, r.PostForm.Get("certificate"))
	offerAnswers(r.PostForm, try)
	if try.Cutoff != nil {
		return s.askPrivate(w, r, try.Cutoff)
	}
	if err == nil {
		_, err = s.replaceIfAsked(r, feed.ID)
	}
	form := addressForm{Choices: try.Choices}
	p := service.ProblemOf(err)
	switch {
	case err == nil && feed.Settings.Paused:
		return s.redirect(w, r, "/admin/feeds/"+feed.ID, "The address is changed. The feed is still paused.")
	case err == nil:
		return s.followFetch(w, r, feed.ID, afterMove)
	case p == nil && !errors.Is(err, service.ErrAsk):
		return err
	}
	if duplicate, ok := errors.AsType[*catalog.DuplicateError](err); ok {
		if other, err := s.service.Feeds.Get(r.Context(), duplicate.FeedID); err == nil {
			form.Other = new(s.service.Feeds.Summarise(r.Context(), &other))
		}
	}
	form.Failure = failureOfTry(err, p)
	form.Form = viewForm(r.PostForm, service.AtField("url", err))
	return s.showAddress(w, r, &feed, form, p)
}
