package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

const folderJoint = listing.FolderJoint

func folderName(folder []string) string { return strings.Join(folder, folderJoint) }

// FolderNames lists the folders that the feed is in.
func (v settingsView) FolderNames() (names []string) {
	for _, folder := range v.Folders {
		if len(folder) > 0 {
			names = append(names, folderName(folder))
		}
	}
	return names
}

// textFields are the settings that a form holds just as they are.
func (v *settingsView) textFields() map[string]*string {
	return map[string]*string{
		"title": &v.Title, "strategy": &v.Strategy, "username": &v.Username, "password": &v.Password,
		"bearer": &v.Bearer, "cookie": &v.Cookie, "user_agent": &v.UserAgent, "proxy": &v.Proxy, "charset": &v.Charset,
		"certificate": &v.Certificate,
	}
}

func (v *settingsView) form() url.Values {
	var headers []string
	for _, header := range v.Headers {
		headers = append(headers, header.Name+": "+header.Value)
	}
	form := url.Values{
		"folders": {strings.Join(v.FolderNames(), "\n")}, "headers": {strings.Join(headers, "\n")},
		"min_interval": {v.MinInterval.Words()}, "max_interval": {v.MaxInterval.Words()},
	}
	for name, value := range v.textFields() {
		form.Set(name, *value)
	}
	for name, ticked := range map[string]bool{"urgent": v.Urgent, "http1": v.HTTP1} {
		if ticked {
			form.Set(name, "on")
		}
	}
	return form
}

// formEdit is the inverse of settingsView.form.
func formEdit(form url.Values) edit {
	return func(v *settingsView) error {
		for name, value := range v.textFields() {
			if *value = form.Get(name); name != "password" {
				*value = strings.TrimSpace(*value)
			}
		}
		v.Urgent, v.HTTP1 = form.Has("urgent"), form.Has("http1")
		// Names that hold the joint would not survive being read back.
		if typed := lines(form.Get("folders")); !slices.Equal(typed, v.FolderNames()) {
			v.Folders = nil
			for _, line := range typed {
				v.Folders = append(v.Folders, strings.Split(line, folderJoint))
			}
		}
		v.Headers = nil
		for i, line := range lines(form.Get("headers")) {
			name, value, ok := strings.Cut(line, ":")
			if !ok {
				return invalid("extra header %d has no colon; write it like X-Api-Key: abc", i+1)
			}
			v.Headers = append(v.Headers, headerView{strings.TrimSpace(name), strings.TrimSpace(value)})
		}
		return cmp.Or(
			v.MinInterval.UnmarshalText([]byte(form.Get("min_interval"))),
			v.MaxInterval.UnmarshalText([]byte(form.Get("max_interval"))))
	}
}

// A settingsForm is what the templates need to show the fields of a feed's settings.
type settingsForm struct {
	Form                   formView
	Strategies             []string // the default first
	DefaultMin, DefaultMax interval
}

func (s *Server) settingsForm(form url.Values, refusal error) settingsForm {
	return settingsForm{viewForm(form, refusal), s.parts.Poller.Strategies(), interval(s.config.MinInterval), interval(s.config.MaxInterval)}
}

// Difficult reports whether any field for a private or difficult feed is filled in.
func (f settingsForm) Difficult() bool {
	fields := []string{"username", "password", "bearer", "cookie", "headers", "user_agent", "http1", "proxy", "charset", "certificate"}
	return slices.ContainsFunc(fields, func(name string) bool { return f.Form.Get(name) != "" || f.Form.Wrong == name })
}

// blameSetting finds the field whose change to some settings caused an error.
func (s *Server) blameSetting(err error, settings feeds.Settings, typed url.Values) error {
	was := viewSettings(settings)
	return blame(err, was.form(), typed, func(trial url.Values) error {
		changed := settings
		return s.applyEdit(&changed, formEdit(trial))
	})
}

func (s *Server) submitSettings(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	trustOffered(r.PostForm)
	feed, err = s.parts.Poller.Configure(r.Context(), feed.ID, func(settings *feeds.Settings) error {
		before, shown := *settings, viewSettings(*settings)
		typed := overlay(shown.form(), r.PostForm, "folders", "headers")
		return s.blameSetting(s.applyEdit(settings, formEdit(typed)), before, typed)
	})
	if problemOf(err) != nil {
		return s.showFeed(w, r, err)
	} else if err != nil {
		return err
	}
	if r.PostForm.Has("trust") && !feed.Settings.Paused {
		return s.followFetch(w, r, feed.ID, afterTrust)
	}
	return s.redirect(w, r, "/admin/feeds/"+feed.ID, "Saved.")
}
