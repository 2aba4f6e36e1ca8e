package admin

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type hostPages struct{ *Site }

func (s hostPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/hosts", s.hostsPage),
		s.route("POST /admin/hosts", s.submitHost),
		s.route("GET /admin/hosts/{name}", s.hostPage),
		s.route("POST /admin/hosts/{name}/resume", s.submitHostResume),
	}
}

func (s hostPages) hostPage(w http.ResponseWriter, r *http.Request) error {
	return s.showHost(w, r, mux.Vars(r)["name"], nil)
}

// showHost shows the settings as they were typed, if they were refused.
func (s hostPages) showHost(w http.ResponseWriter, r *http.Request, typed string, refusal error) error {
	name, err := service.HostName(typed)
	if err != nil {
		return err
	}
	host, err := s.service.Hosts.Get(r.Context(), name)
	if err != nil {
		return err
	}
	form := encodeForm(host.HostSettings)
	if refusal != nil {
		form = r.PostForm
	}
	return s.render(w, r, "host", page{Title: name, Section: "hosts", Problem: service.ProblemOf(refusal), Body: struct {
		service.Host
		settingsForm
		DefaultGap service.Interval
	}{host, s.settingsForm(form, refusal), service.Interval(s.service.Config.HostGap)}})
}

func (s hostPages) submitHost(w http.ResponseWriter, r *http.Request) error {
	name, err := service.HostName(r.PostForm.Get("name"))
	if err != nil {
		return err
	}
	err = s.service.Hosts.Configure(r.Context(), name, false, func(view *service.HostSettings, stored feeds.HostSettings) error {
		was := encodeForm(*view)
		typed := maps.Clone(was)
		maps.Copy(typed, r.PostForm) // a form that does not say what it showed changes what it names
		if r.PostForm.Has(shownField) {
			typed = overlay(was, r.PostForm)
		}
		try := func(form url.Values) error {
			read, err := decodeForm[service.HostSettings](form)
			if err != nil {
				return err
			}
			*view = read
			return s.service.Hosts.ApplyHostSettings(read, new(stored))
		}
		return blame(try(typed), was, typed, try)
	})
	if service.ProblemOf(err) != nil {
		return s.showHost(w, r, name, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, hostPath(name), "Saved.")
}

func hostPath(name string) string { return "/admin/hosts/" + url.PathEscape(name) }

func (s hostPages) hostsPage(w http.ResponseWriter, r *http.Request) error {
	request, err := httpio.ReadQuery[service.ListRequest](r.URL.Query())
	if err != nil {
		return err
	}
	request.Lenient = true
	list, err := s.service.Hosts.List(r.Context(), request)
	if err != nil {
		return err
	}
	unknown, _ := service.HostName(strings.TrimSpace(request.Search)) // a search that names no host offers none
	return s.render(w, r, "hosts", page{Title: "Hosts", Section: "hosts", Body: struct {
		service.HostList
		pager
		Search  string
		Unknown string // is offered to be set up, if nothing is found
	}{list, pager{list.Paging, r.URL.Query()}, request.Search, unknown}})
}

func (s hostPages) submitHostResume(w http.ResponseWriter, r *http.Request) error {
	name, err := service.HostName(mux.Vars(r)["name"])
	if err != nil {
		return err
	}
	if err := s.service.Hosts.Resume(r.Context(), name); err != nil {
		return err
	}
	return s.redirect(w, r, hostPath(name), "Requests go on, and the host’s failing feeds are tried again at its usual pace.")
}
