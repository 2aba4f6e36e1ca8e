package web

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/web/internal/mask"
)

const maxHostGap = time.Hour

// A hostSettingsView is a host's gap, and what its feeds inherit. A change is written over it.
type hostSettingsView struct {
	Gap         interval `json:"gap"`
	MinInterval interval `json:"min_interval"`
	MaxInterval interval `json:"max_interval"`
	UserAgent   string   `json:"user_agent"`
	Proxy       string   `json:"proxy"`
	HTTP1       bool     `json:"http1"`
}

func viewHostSettings(gap time.Duration, s feeds.HostSettings) hostSettingsView {
	return hostSettingsView{interval(gap), interval(s.MinInterval), interval(s.MaxInterval), s.UserAgent, mask.URL(s.Proxy), s.HTTP1}
}

// Inheritable reports whether the host has any setting for its feeds.
func (v hostSettingsView) Inheritable() bool { return v != hostSettingsView{Gap: v.Gap} }

// applyHostSettings is the inverse of viewHostSettings.
func (s *Server) applyHostSettings(v hostSettingsView, settings *feeds.HostSettings) error {
	proxy, err := unmaskProxy(v.Proxy, settings.Proxy)
	if err != nil {
		return err
	} else if time.Duration(v.Gap) > maxHostGap {
		return invalid("a host's gap may be at most an hour")
	}
	*settings = feeds.HostSettings{
		MinInterval: time.Duration(v.MinInterval), MaxInterval: time.Duration(v.MaxInterval), UserAgent: v.UserAgent, Proxy: proxy, HTTP1: v.HTTP1,
	}
	poller, err := s.upkeeper()
	if err != nil {
		return err
	} else if err := poller.CheckHostSettings(*settings); err != nil {
		return invalid("%s", err)
	}
	return nil
}

func (v *hostSettingsView) form() url.Values {
	form := url.Values{
		"gap": {v.Gap.Words()}, "min_interval": {v.MinInterval.Words()}, "max_interval": {v.MaxInterval.Words()},
		"user_agent": {v.UserAgent}, "proxy": {v.Proxy},
	}
	if v.HTTP1 {
		form.Set("http1", "on")
	}
	return form
}

// read is the inverse of form.
func (v *hostSettingsView) read(form url.Values) error {
	v.UserAgent, v.Proxy, v.HTTP1 = strings.TrimSpace(form.Get("user_agent")), strings.TrimSpace(form.Get("proxy")), form.Has("http1")
	return cmp.Or(v.Gap.UnmarshalText([]byte(form.Get("gap"))),
		v.MinInterval.UnmarshalText([]byte(form.Get("min_interval"))), v.MaxInterval.UnmarshalText([]byte(form.Get("max_interval"))))
}

// configureHost also takes a host with no feed yet, so that it can be set up before an import.
// It leaves the gap alone unless that was named, as setting it also ends a slowdown.
func (s *Server) configureHost(ctx context.Context, name string, gapNamed bool, change func(*hostSettingsView, feeds.HostSettings) error) error {
	poller, err := s.upkeeper()
	if err != nil {
		return err
	}
	host, err := s.describeHost(ctx, name)
	if err != nil {
		return err
	}
	var view hostSettingsView
	_, err = poller.ConfigureHost(ctx, name, func(settings *feeds.HostSettings) error {
		view = viewHostSettings(time.Duration(host.Gap), *settings)
		if err := change(&view, *settings); err != nil {
			return err
		}
		return s.applyHostSettings(view, settings)
	})
	if err != nil || (!gapNamed && view.Gap == host.Gap) {
		return err
	}
	return s.store.Hosts.SetHostGap(ctx, name, time.Duration(view.Gap))
}

func (s *Server) patchHost(w http.ResponseWriter, r *http.Request) error {
	name, err := hostName(mux.Vars(r)["name"])
	if err != nil {
		return err
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	var given members
	if err := decodeJSON(body, &given); err != nil {
		return err
	} else if len(given) == 0 {
		return invalid(`no gap or other setting is given; "" means the default`)
	}
	allowTime(w, formTime)
	err = s.configureHost(r.Context(), name, given["gap"] != nil, func(view *hostSettingsView, _ feeds.HostSettings) error { return decodeJSON(body, view) })
	if err != nil {
		return err
	}
	return s.writeHost(w, r, name)
}

func (s *Server) hostPage(w http.ResponseWriter, r *http.Request) error {
	return s.showHost(w, r, mux.Vars(r)["name"], nil)
}

// showHost shows the settings as they were typed, if they were refused.
func (s *Server) showHost(w http.ResponseWriter, r *http.Request, typed string, refusal error) error {
	name, err := hostName(typed)
	if err != nil {
		return err
	}
	host, err := s.describeHost(r.Context(), name)
	if err != nil {
		return err
	}
	form := host.form()
	if refusal != nil {
		form = r.PostForm
	}
	return s.render(w, r, "host", page{Title: name, Section: "hosts", Problem: problemOf(refusal), Body: struct {
		hostView
		settingsForm
		DefaultGap interval
	}{host, s.settingsForm(form, refusal), interval(s.config.HostGap)}})
}

func (s *Server) submitHost(w http.ResponseWriter, r *http.Request) error {
	name, err := hostName(r.PostForm.Get("name"))
	if err != nil {
		return err
	}
	err = s.configureHost(r.Context(), name, false, func(view *hostSettingsView, stored feeds.HostSettings) error {
		was, typed := view.form(), view.form()
		maps.Copy(typed, r.PostForm) // a form that does not say what it showed changes what it names
		if r.PostForm.Has(shownField) {
			typed = overlay(was, r.PostForm)
		}
		try := func(form url.Values) error {
			if err := view.read(form); err != nil {
				return err
			}
			return s.applyHostSettings(*view, new(stored))
		}
		return blame(try(typed), was, typed, try)
	})
	if problemOf(err) != nil {
		return s.showHost(w, r, name, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, hostPath(name), "Saved.")
}
