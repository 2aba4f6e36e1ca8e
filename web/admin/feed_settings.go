package admin

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

// formEdit writes a whole form over a feed's settings.
func formEdit(form url.Values) service.Edit {
	return func(view *service.Settings) error {
		typed, err := decodeForm[service.Settings](form)
		typed.Paused = view.Paused // it has a button instead of a field
		// Names that hold the joint would not survive being read back.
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
	feed, err := s.service.Feeds.Configure(r.Context(), before.ID, func(view *service.Settings) error {
		typed = overlay(encodeForm(*view), r.PostForm, "folders", "headers")
		return formEdit(typed)(view)
	})
	if service.ProblemOf(err) != nil {
		return s.showFeed(w, r, s.blameSetting(err, before.Settings, typed))
	} else if err != nil {
		return err
	}
	if r.PostForm.Has("trust") && !feed.Settings.Paused {
		return s.followFetch(w, r, feed.ID, afterTrust)
	}
	return s.redirect(w, r, "/admin/feeds/"+feed.ID, "Saved.")
}
