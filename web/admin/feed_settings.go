package admin

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

// formEdit writes a whole form over a feed's settings.
func formEdit(form url.Values) service.Edit {
	return func(view *service.Settings) error {
		typed, err := decodeForm[service.Settings](form)
		// These have forms of their own.
		typed.Paused = view.Paused
		typed.Redirect = view.Redirect
		// Reading the field back would tidy folders that were not touched.
		if slices.Equal(typed.FolderNames(), view.FolderNames()) {
			typed.Folders = view.Folders
		}
		*view = typed
		return err
	}
}

// A settingsForm is what the templates need to show the fields of a feed's settings.
type settingsForm struct {
	Form                   formView
	Strategies             []string // the default first
	DefaultMin, DefaultMax service.Interval
}

func (s *Site) settingsForm(form url.Values, refusal error) settingsForm {
	return settingsForm{viewForm(form, refusal), s.service.Feeds.Strategies(), service.Interval(s.service.Config.MinInterval), service.Interval(s.service.Config.MaxInterval)}
}

// Difficult reports whether any field for a private or difficult feed is filled in.
func (f settingsForm) Difficult() bool {
	for name := range encodeForm(service.RequestSettings{}) {
		if f.Form.Get(name) != "" || f.Form.Wrong == name {
			return true
		}
	}
	return false
}

// blameSetting finds the field whose change to some settings caused an error.
func (s *Site) blameSetting(err error, settings feeds.Settings, typed url.Values) error {
	return blame(err, encodeForm(service.SettingsOf(settings)), typed, func(trial url.Values) error {
		return s.service.Feeds.TryEdit(settings, formEdit(trial))
	})
}

func (s feedPages) submitSettings(w http.ResponseWriter, r *http.Request) error {
	before, err := s.service.Feeds.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	trustOffered(r.PostForm)
	var typed url.Values
	edit := func(view *service.Settings) error {
		typed = overlay(encodeForm(*view), r.PostForm, "folders", "headers")
		return formEdit(typed)(view)
	}
	// An edit that fails here is refused below.
	if next, err := s.service.Feeds.Edited(&before, edit); err == nil {
		if asked, err := s.askAboutHistory(w, r, &before, next); asked || err != nil {
			return err
		}
		if asked, err := s.askAboutAccess(w, r, &before, next); asked || err != nil {
			return err
		}
	}
	feed, err := s.service.Feeds.Configure(r.Context(), before.ID, edit)
	if service.ProblemOf(err) != nil {
		return s.showFeed(w, r, s.blameSetting(err, before.Settings, typed))
	} else if err != nil {
		return err
	}
	replaced, err := s.replaceIfAsked(r, feed.ID)
	if err != nil {
		return err
	}
	if r.PostForm.Has("trust") && !feed.Settings.Paused {
		return s.followFetch(w, r, feed.ID, afterTrust)
	}
	return s.redirect(w, r, "/admin/feeds/"+feed.ID, "Saved."+replaced)
}

// askAboutHistory asks before a retention that may be shorter than the last. The field
// "history" carries the answer on, as askAboutAccess may have a question too.
func (s feedPages) askAboutHistory(w http.ResponseWriter, r *http.Request, feed *feeds.Feed, next feeds.Settings) (asked bool, _ error) {
	form := r.PostForm
	if form.Get("history") == "asked" && form.Has("confirmed") {
		form.Set("history", "agreed")
		form.Del("confirmed")
	}
	old := feed.Settings.Retention
	keepsAll := next.Retention != nil && (*next.Retention == feeds.Forever || (old != nil && *next.Retention >= *old))
	if keepsAll || (old == nil && next.Retention == nil) || !feed.HasCopy() || form.Get("history") == "agreed" {
		return false, nil
	}
	form.Set("history", "asked")
	form.Del("confirmed")
	limit := cmp.Or(service.SettingsOf(next).Retention, "--retention")
	q := question{Button: "Limit it", Back: "/admin/feeds/" + feed.ID}
	q.Consequence = "Any entries that are older than " + limit + " allows are deleted from its history and its views’. This cannot be undone."
	_, err := s.confirmed(w, r, page{Title: "Limit the history of “" + service.TitleOf(feed) + "”?", Section: "feeds"}, q)
	return true, err
}

// askAboutAccess asks before settings that cut readers off, publish a private feed, or replace good credentials with bad ones.
func (s feedPages) askAboutAccess(w http.ResponseWriter, r *http.Request, feed *feeds.Feed, next feeds.Settings) (asked bool, _ error) {
	if r.PostForm.Has("confirmed") {
		return false, nil
	}
	ask := func(title, consequence, button string) (bool, error) {
		q := question{Consequence: consequence, Button: button, Back: "/admin/feeds/" + feed.ID}
		_, err := s.confirmed(w, r, page{Title: title, Section: "feeds"}, q)
		return true, err
	}
	if feed.Private() && !next.Private && feed.HasCopy() {
		return ask("Make “"+service.TitleOf(feed)+"” public?", "Its entries and history, with any token in them, go to every reader that asks for its URL, "+
			"and to the keys, views and webhooks that take its folders or all feeds.", "Make it public")
	}
	cutoff, err := s.service.Sharing.CutoffBy(r.Context(), feed, next)
	if err != nil {
		return false, err
	}
	if cutoff != nil {
		return true, s.askPrivate(w, r, cutoff)
	}
	err = s.service.Feeds.TryCredentials(r.Context(), feed, next)
	if failure, failed := errors.AsType[*feeds.Failure](err); failed {
		return ask("Replace credentials that work?", "The new ones were tried, and failed. "+words.Sentence(failure.Message)+" The old ones cannot be had back.", "Replace them anyway")
	}
	return false, err
}
