package admin

import (
	"errors"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store/feeds"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type addPages struct{ *Site }

func (s addPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/add", s.addPage),
		s.route("POST /admin/add", s.submitAdd),
	}
}

// An addForm is the page for adding a feed.
type addForm struct {
	settingsForm
	// Choices are the feeds that the site at the typed address names.
	Choices []service.Choice
	// Twins have the same address, and other credentials than were typed.
	Twins []service.FeedSummary
	// Failure is set if the address is usable, so it can be added in the hope that it will work.
	Failure *service.Failure
}

func (s addPages) addPage(w http.ResponseWriter, r *http.Request) error {
	form := addForm{settingsForm: s.settingsForm(url.Values{"url": {r.URL.Query().Get("url")}}, nil)}
	return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Body: form})
}

func (s addPages) submitAdd(w http.ResponseWriter, r *http.Request) error {
	trustOffered(r.PostForm)
	try := attemptIn(r.PostForm)
	added, err := s.service.Add.Try(r.Context(), &try, formEdit(r.PostForm))
	err = s.blameSetting(err, feeds.Settings{}, r.PostForm)
	offerAnswers(r.PostForm, try)
	switch p := service.ProblemOf(err); {
	case try.Cutoff != nil:
		return s.askPrivate(w, r, try.Cutoff)
	case p != nil || errors.Is(err, service.ErrAsk):
		form := addForm{Choices: try.Choices, Twins: try.Twins, Failure: failureOfTry(err, p)}
		if wantsLogin(form.Failure) {
			err = service.AtField("username", err)
		}
		form.settingsForm = s.settingsForm(r.PostForm, err)
		return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Problem: p, Asks: true, Body: form})
	case err != nil:
		return err
	}
	replaced, err := s.replaceIfAsked(r, added.Feed.ID)
	if err != nil {
		return err
	}
	told := noticeOfAddition(&added)
	told.Text += replaced
	if added.Withheld != "" {
		told = notice{toneWarn, told.Text + " " + words.Sentence(added.Withheld)}
	}
	return s.redirectWith(w, r, "/admin/feeds/"+added.Feed.ID, told)
}

func noticeOfAddition(added *service.Addition) notice {
	switch {
	case added.Amended:
		return notice{toneGood, "This feed was here already. It now has the settings that you typed."}
	case added.Known:
		return notice{toneGood, "This feed was here already."}
	case !added.Feed.HasCopy():
		return notice{toneWarn, "Added, though it has not worked yet. It will be tried again."}
	default:
		return notice{toneGood, "Added. Give its proxy address to your reader."}
	}
}

// choicesIn returns the feeds that the form has offered, unless another site was typed since.
func choicesIn(form url.Values) (choices []service.Choice) {
	if form.Get("site") != form.Get("url") {
		form.Del("choice")
		return nil
	}
	for _, offer := range form["offered"] {
		address, title, _ := strings.Cut(offer, " ")
		choices = append(choices, service.Choice{URL: address, Title: title})
	}
	return choices
}

func attemptIn(form url.Values) service.Attempt {
	choices := choicesIn(form)
	return service.Attempt{URL: form.Get("url"), Anyway: form.Has("anyway"), Choices: choices, Choice: form.Get("choice"), Twin: form.Get("twin"), Confirmed: form.Has("confirmed")}
}

// offerAnswers ticks the answers that an attempt suggests.
func offerAnswers(form url.Values, try service.Attempt) {
	form.Set("choice", try.Choice)
	form.Set("twin", try.Twin)
}
