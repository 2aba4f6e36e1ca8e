package web

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store"
)

const maxHostGap = time.Hour

type hostView struct {
	Name         string    `json:"name"`
	Feeds        int       `json:"polled_feeds"`
	Requests     int64     `json:"requests"`
	PerHour      float64   `json:"requests_per_hour"`
	LastRequest  time.Time `json:"last_request,omitzero"`
	Gap          interval  `json:"gap"`
	EffectiveGap interval  `json:"effective_gap"`
	Slowed       bool      `json:"slowed"`
	PausedUntil  time.Time `json:"paused_until,omitzero"`
	PauseReason  string    `json:"pause_reason,omitempty"`
}

func (s *Server) viewHost(host *store.Host) hostView {
	now := s.store.Now()
	gap := host.EffectiveGap(s.config.HostGap, now)
	view := hostView{
		Name: host.Name, Feeds: host.Queued, Requests: host.Requests, PerHour: math.Round(10*host.PerHour(now)) / 10,
		LastRequest: host.LastRequest, Gap: interval(host.Gap), EffectiveGap: interval(gap), Slowed: gap > cmp.Or(host.Gap, s.config.HostGap),
	}
	if host.PausedUntil.After(now) {
		view.PausedUntil, view.PauseReason = host.PausedUntil, host.PauseReason
	}
	return view
}

type hostList struct {
	paging
	Hosts      []hostView `json:"hosts"`
	DefaultGap interval   `json:"default_gap"`
	Search     string     `json:"-"`
}

// listHosts puts those that asked us to wait first, and then the busiest.
func (s *Server) listHosts(r *http.Request) (list hostList, err error) {
	if list.paging, err = readPaging(r); err != nil {
		return list, err
	}
	list.DefaultGap, list.Search = interval(s.config.HostGap), r.URL.Query().Get("q")
	all, search := []hostView{}, strings.ToLower(strings.TrimSpace(list.Search))
	for host, err := range s.store.Hosts(r.Context()) {
		if err != nil {
			return list, err
		}
		if strings.Contains(host.Name, search) {
			all = append(all, s.viewHost(&host))
		}
	}
	slices.SortFunc(all, func(a, b hostView) int {
		return cmp.Or(b.PausedUntil.Compare(a.PausedUntil), cmp.Compare(b.PerHour, a.PerHour), cmp.Compare(b.Feeds, a.Feeds), strings.Compare(a.Name, b.Name))
	})
	list.Hosts = cut(&list.paging, all)
	return list, nil
}

// setHostGap also takes a host with no feed yet, so that its gap can be set before an import.
func (s *Server) setHostGap(r *http.Request, typed string, gap interval) (hostView, error) {
	name := store.HostOf("https://" + typed)
	if name == "" || strings.ContainsAny(typed, "/@?#") {
		return hostView{}, invalid("that is not the name of a host")
	} else if time.Duration(gap) > maxHostGap {
		return hostView{}, invalid("a host's gap may be at most %s", interval(maxHostGap))
	}
	if strings.HasSuffix(typed, ":443") {
		name += ":443" // as plain HTTP on that port is named
	}
	if err := s.store.SetHostGap(r.Context(), name, time.Duration(gap)); err != nil {
		return hostView{}, err
	}
	host, err := s.store.Host(r.Context(), name)
	return s.viewHost(&host), err
}

func (s *Server) getHosts(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listHosts(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

func (s *Server) patchHost(w http.ResponseWriter, r *http.Request) error {
	change, err := readJSON[struct {
		Gap *interval `json:"gap"`
	}](w, r)
	if err != nil {
		return err
	} else if change.Gap == nil {
		return invalid(`the gap is missing; "" means the default`)
	}
	host, err := s.setHostGap(r, mux.Vars(r)["name"], *change.Gap)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, host)
}

func (s *Server) hostsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showHosts(w, r, nil)
}

func (s *Server) showHosts(w http.ResponseWriter, r *http.Request, p *problem) error {
	list, err := s.listHosts(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "hosts", page{Title: "Hosts", Section: "hosts", Problem: p, Body: list})
}

func (s *Server) submitHost(w http.ResponseWriter, r *http.Request) error {
	if err := readForm(w, r); err != nil {
		return err
	}
	var gap interval
	var host hostView
	err := gap.UnmarshalText([]byte(r.PostForm.Get("gap")))
	if err == nil {
		host, err = s.setHostGap(r, r.PostForm.Get("name"), gap)
	}
	if p := problemOf(err); p != nil {
		return s.showHosts(w, r, p)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, r.URL.RequestURI(), "The gap for "+host.Name+" is now "+cmp.Or(host.EffectiveGap.String(), "none")+".")
}
