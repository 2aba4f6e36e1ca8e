package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/internal/mask"
)

// An addForm is the page for adding a feed.
type addForm struct {
	settingsForm
	// Choices are the feeds that the site at the typed address names.
	Choices []choice
	// Twins have the same address, and other credentials than were typed.
	Twins []feedSummary
	// Failure is set if the address is usable, so it can be added in the hope that it will work.
	Failure *failureView
}

type choice struct{ URL, Title string }

// Shown returns the address without its secrets.
func (c choice) Shown() string { return mask.URL(c.URL) }

func choicesOf(found []document.Candidate) (choices []choice) {
	for _, candidate := range found {
		choices = append(choices, choice{strings.ReplaceAll(candidate.URL, " ", "%20"), cmp.Or(candidate.Title, "Untitled feed")})
	}
	return choices
}

// errAsk says that the form has a question for the operator.
var errAsk = errors.New("the operator must choose")

// An addition is the feed that the form led to.
type addition struct {
	feed feeds.Feed
	// known says that it was here before, and amended that it took what was typed.
	known, amended bool
}

func (s *Server) addPage(w http.ResponseWriter, r *http.Request) error {
	form := addForm{settingsForm: s.settingsForm(url.Values{"url": {r.URL.Query().Get("url")}}, nil)}
	return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Body: form})
}

func (s *Server) submitAdd(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := withPatience(w, r)
	defer cancel()
	trustOffered(r.PostForm)
	form := addForm{Choices: choicesIn(r.PostForm)}
	added, err := s.addFromForm(r.WithContext(ctx), &form)
	err = tooSlow(ctx, err)
	path := "/admin/feeds/" + added.feed.ID
	switch p := problemOf(err); {
	case p != nil || errors.Is(err, errAsk):
		form.Failure, form.settingsForm = failureOfTry(err, p), s.settingsForm(r.PostForm, err)
		return s.render(w, r, "add", page{Title: "Add a feed", Section: "feeds", Problem: p, Asks: true, Body: form})
	case err != nil:
		return err
	case added.amended:
		return s.redirect(w, r, path, "This feed was here already. It now has the settings that you typed.")
	case added.known:
		return s.redirect(w, r, path, "This feed was here already.")
	case !added.feed.HasCopy():
		return s.redirectWith(w, r, path, notice{toneWarn, "Added, though it has not worked yet. It will be tried again."})
	default:
		return s.redirect(w, r, path, "Added. Give its proxy address to your reader.")
	}
}

// choicesIn returns the feeds that the form has offered, unless another site was typed since.
func choicesIn(form url.Values) (choices []choice) {
	if form.Get("site") != form.Get("url") {
		form.Del("choice")
		return nil
	}
	for _, offer := range form["offered"] {
		address, title, _ := strings.Cut(offer, " ")
		choices = append(choices, choice{address, title})
	}
	return choices
}

// addFromForm fills in the form's choices or twins if it returns errAsk.
func (s *Server) addFromForm(r *http.Request, form *addForm) (addition, error) {
	site, existing, err := s.enrolment(r, r.PostForm.Get("url"), formEdit(r.PostForm))
	if err != nil {
		return addition{}, s.blameSetting(err, feeds.Settings{}, r.PostForm)
	} else if existing != nil {
		return s.amend(r.Context(), existing.ID, site.Settings)
	}
	if chosen := r.PostForm.Get("choice"); chosen != "" {
		return s.addFound(r, form, site, chosen)
	}
	added, err := s.addFeed(r, form, site)
	failure, failed := errors.AsType[*feeds.Failure](err)
	if !failed || failure.Cause != feeds.CauseNotFeed {
		return added, err
	}
	found, err := s.discover(r.Context(), site)
	if err != nil {
		return added, err
	}
	form.Choices = choicesOf(found)
	if len(found) == 0 {
		return added, &feeds.Failure{Cause: failure.Cause, Message: failure.Message + ", and it names no feed"}
	}
	r.PostForm.Set("choice", form.Choices[0].URL)
	if len(found) > 1 {
		return added, errAsk
	}
	return s.addFound(r, form, site, found[0].URL)
}

// addFound adds a feed that a site's page named.
func (s *Server) addFound(r *http.Request, form *addForm, site catalog.Enrolment, address string) (addition, error) {
	e, existing, err := s.enrolment(r, address, func(*settingsView) error { return nil })
	if err != nil {
		return addition{}, err
	}
	// A page must not be able to send the site's credentials elsewhere.
	if given := site.Settings.Request; !given.Private() || originOf(e.Address.URL) != originOf(site.Address.URL) {
		own := e.Settings.Request
		site.Settings.Request = given.Anonymous()
		site.Settings.Request.Username, site.Settings.Request.Password = own.Username, own.Password
	}
	if e.Settings = site.Settings; existing != nil {
		return s.amend(r.Context(), existing.ID, e.Settings)
	}
	return s.addFeed(r, form, e)
}

// addFeed adds the feed at an address, in the way that the form has chosen.
func (s *Server) addFeed(r *http.Request, form *addForm, e catalog.Enrolment) (addition, error) {
	twins, err := s.twinsOf(r.Context(), e)
	if err != nil {
		return addition{}, err
	}
	for _, twin := range twins {
		if twin.ID == r.PostForm.Get("twin") {
			return s.amend(r.Context(), twin.ID, e.Settings)
		}
		form.Twins = append(form.Twins, s.summarise(r, &twin))
	}
	if len(twins) > 0 && r.PostForm.Get("twin") != "none" {
		r.PostForm.Set("twin", twins[0].ID)
		return addition{}, errAsk
	}
	if r.PostForm.Has("anyway") {
		return s.keepFeed(r.Context(), e)
	}
	return s.tryFeed(r.Context(), e)
}

// originOf returns a URL's scheme and host in their normal form.
func originOf(address string) string {
	scheme, _, _ := strings.Cut(address, ":")
	return strings.ToLower(scheme) + "://" + feeds.HostOf(address)
}
