package web

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

type hostView struct {
	Name         string    `json:"name"`
	Feeds        int       `json:"polled_feeds"`
	Requests     int64     `json:"requests"`
	PerHour      float64   `json:"requests_per_hour"`
	LastRequest  time.Time `json:"last_request,omitzero"`
	EffectiveGap interval  `json:"effective_gap"`
	Slowed       bool      `json:"slowed"`
	PausedUntil  time.Time `json:"paused_until,omitzero"`
	PauseReason  string    `json:"pause_reason,omitempty"`

	// Demand is what its feeds would ask for in an hour, and Allowance what its gap lets through, if it has one.
	Demand       float64   `json:"demand_per_hour"`
	Allowance    float64   `json:"allowance_per_hour,omitempty"`
	Crowded      bool      `json:"crowded"`
	Limited      bool      `json:"rate_limited"` // its rate-limit headers set the gap
	FirstFetches int       `json:"first_fetches"`
	FetchedBy    time.Time `json:"first_fetches_done,omitzero"`
	hostSettingsView
}

func (s *Server) viewHost(host *hosts.Host, settings feeds.HostSettings) hostView {
	now := s.store.Now()
	gap, load := host.EffectiveGap(s.config.HostGap, now), host.Load(s.config.HostGap, now)
	view := hostView{
		Name: host.Name, Feeds: host.Queued, Requests: host.Requests, PerHour: tenths(host.PerHour(now)),
		LastRequest: host.LastRequest, EffectiveGap: interval(gap), Slowed: gap > cmp.Or(host.Gap, s.config.HostGap),
		Demand: tenths(load.Demand), Allowance: tenths(load.Allowance), Crowded: load.Price > 1, Limited: load.Limited,
		FirstFetches: load.Unfetched, FetchedBy: load.FetchedBy,
		hostSettingsView: viewHostSettings(host.Gap, settings),
	}
	if host.PausedUntil.After(now) {
		view.PausedUntil, view.PauseReason = host.PausedUntil, host.PauseReason
	}
	return view
}

func tenths(x float64) float64 { return math.Round(10*x) / 10 }

// strain is the part of its allowance that a crowded host's feeds want.
func (v *hostView) strain() float64 {
	if !v.Crowded || v.Allowance == 0 {
		return 0
	}
	return v.Demand / v.Allowance
}

type hostList struct {
	paging
	Hosts      []hostView `json:"hosts"`
	DefaultGap interval   `json:"default_gap"`
	Search     string     `json:"-"`
	// Unknown is the search as a host's name, to be set up if nothing is found.
	Unknown string `json:"-"`
}

// listHosts puts those that asked us to wait first, then the crowded, and then the busiest.
func (s *Server) listHosts(r *http.Request) (list hostList, err error) {
	if list.paging, err = readPaging(r); err != nil {
		return list, err
	}
	list.DefaultGap, list.Search = interval(s.config.HostGap), r.URL.Query().Get("q")
	all, search := []hostView{}, strings.ToLower(strings.TrimSpace(list.Search))
	settings, err := s.store.Feeds.AllHostSettings(r.Context())
	if err != nil {
		return list, err
	}
	for host, err := range s.store.Hosts.All(r.Context()) {
		if err != nil {
			return list, err
		}
		if strings.Contains(host.Name, search) {
			all = append(all, s.viewHost(&host, settings[host.Name]))
		}
		delete(settings, host.Name)
	}
	for name, unused := range settings {
		if strings.Contains(name, search) {
			all = append(all, s.viewHost(&hosts.Host{Name: name}, unused))
		}
	}
	slices.SortFunc(all, func(a, b hostView) int {
		return cmp.Or(b.PausedUntil.Compare(a.PausedUntil), cmp.Compare(b.strain(), a.strain()),
			cmp.Compare(b.PerHour, a.PerHour), cmp.Compare(b.Feeds, a.Feeds), strings.Compare(a.Name, b.Name))
	})
	list.Hosts = cut(&list.paging, all)
	return list, nil
}

// hostName returns the name that a typed host is stored under.
func hostName(typed string) (string, error) {
	name := feeds.HostOf("https://" + typed)
	if name == "" || strings.ContainsAny(typed, "/@?#") {
		return "", invalid("that is not the name of a host")
	}
	if strings.HasSuffix(typed, ":443") {
		name += ":443" // as plain HTTP on that port is named
	}
	return name, nil
}

func hostPath(name string) string { return "/admin/hosts/" + url.PathEscape(name) }

// describeHost gives a blank view of a host that is not known yet.
func (s *Server) describeHost(ctx context.Context, name string) (hostView, error) {
	host, err := s.store.Hosts.Get(ctx, name)
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return hostView{}, err
	}
	host.Name = name
	settings, err := s.store.Feeds.HostSettings(ctx, name)
	return s.viewHost(&host, settings), err
}

func (s *Server) writeHost(w http.ResponseWriter, r *http.Request, name string) error {
	host, err := s.describeHost(r.Context(), name)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, host)
}

func (s *Server) getHosts(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listHosts(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

func (s *Server) hostsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listHosts(r)
	if err != nil {
		return err
	}
	list.Unknown, _ = hostName(strings.TrimSpace(list.Search)) // a search that names no host offers none
	return s.render(w, r, "hosts", page{Title: "Hosts", Section: "hosts", Body: list})
}

func (s *Server) resumeHost(w http.ResponseWriter, r *http.Request) (name string, err error) {
	if name, err = hostName(mux.Vars(r)["name"]); err != nil {
		return "", err
	}
	allowTime(w, formTime)
	return name, s.store.Feeds.ResumeHost(r.Context(), name)
}

func (s *Server) postHostResume(w http.ResponseWriter, r *http.Request) error {
	name, err := s.resumeHost(w, r)
	if err != nil {
		return err
	}
	return s.writeHost(w, r, name)
}

func (s *Server) submitHostResume(w http.ResponseWriter, r *http.Request) error {
	name, err := s.resumeHost(w, r)
	if err != nil {
		return err
	}
	return s.redirect(w, r, hostPath(name), "Requests go on, and the host’s failing feeds are tried again at its usual pace.")
}
