package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

// HostService shows and configures hosts.
type HostService struct{ *Service }

// Host is a publisher's server, with its load and its settings.
type Host struct {
	Name         string    `json:"name"`
	Feeds        int       `json:"polled_feeds"`
	Requests     int64     `json:"requests"`
	PerHour      float64   `json:"requests_per_hour"`
	LastRequest  time.Time `json:"last_request,omitzero"`
	EffectiveGap Interval  `json:"effective_gap"`
	Slowed       bool      `json:"slowed"`
	PausedUntil  time.Time `json:"paused_until,omitzero"`
	PauseReason  string    `json:"pause_reason,omitempty"`

	// Demand is what its feeds would ask for in an hour, and Allowance what its gap lets through, if it has one.
	Demand       float64   `json:"demand_per_hour" doc:"The polls that its feeds would make if it had no gap."`
	Allowance    float64   `json:"allowance_per_hour,omitempty" doc:"The requests that its gap allows. It is left out if there is none."`
	Crowded      bool      `json:"crowded" doc:"Its feeds are polled less often, to fit."`
	Limited      bool      `json:"rate_limited" doc:"Its rate-limit headers set the gap."`
	FirstFetches int       `json:"first_fetches"`
	FetchedBy    time.Time `json:"first_fetches_done,omitzero" doc:"An estimate."`
	HostSettings
}

func (s *HostService) viewHost(host *hosts.Host, settings feeds.HostSettings) Host {
	now := s.store.Now()
	gap := host.EffectiveGap(s.Config.HostGap, now)
	load := host.Load(s.Config.HostGap, now)
	view := Host{
		Name: host.Name, Feeds: host.Queued, Requests: host.Requests, PerHour: tenths(host.PerHour(now)),
		LastRequest: host.LastRequest, EffectiveGap: Interval(gap), Slowed: gap > cmp.Or(host.Gap, s.Config.HostGap),
		Demand: tenths(load.Demand), Allowance: tenths(load.Allowance), Crowded: load.Price > 1, Limited: load.Limited,
		FirstFetches: load.Unfetched, FetchedBy: load.FetchedBy,
		HostSettings: viewHostSettings(host.Gap, settings),
	}
	if host.PausedUntil.After(now) {
		view.PausedUntil = host.PausedUntil
		view.PauseReason = host.PauseReason
	}
	return view
}

func tenths(x float64) float64 { return math.Round(10*x) / 10 }

// strain is the part of its allowance that a crowded host's feeds want.
func (v *Host) strain() float64 {
	if !v.Crowded || v.Allowance == 0 {
		return 0
	}
	return v.Demand / v.Allowance
}

// HostList is one page of hosts.
type HostList struct {
	Paging
	Hosts      []Host   `json:"hosts"`
	DefaultGap Interval `json:"default_gap"`
}

// List puts those that asked us to wait first, then the crowded, and then the busiest.
func (s *HostService) List(ctx context.Context, request ListRequest) (list HostList, err error) {
	list.Paging, err = request.check()
	if err != nil {
		return list, err
	}
	list.DefaultGap = Interval(s.Config.HostGap)
	all := []Host{}
	search := strings.ToLower(strings.TrimSpace(request.Search))
	settings, err := s.store.Feeds.AllHostSettings(ctx)
	if err != nil {
		return list, err
	}
	for host, err := range s.store.Hosts.All(ctx) {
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
	slices.SortFunc(all, func(a, b Host) int {
		return cmp.Or(b.PausedUntil.Compare(a.PausedUntil), cmp.Compare(b.strain(), a.strain()),
			cmp.Compare(b.PerHour, a.PerHour), cmp.Compare(b.Feeds, a.Feeds), strings.Compare(a.Name, b.Name))
	})
	list.Hosts = cut(&list.Paging, all)
	return list, nil
}

// HostName returns the name that a typed host is stored under.
func HostName(typed string) (string, error) {
	name := feeds.HostOf("https://" + typed)
	if name == "" || strings.ContainsAny(typed, "/@?#") {
		return "", Invalid("that is not the name of a host")
	}
	if strings.HasSuffix(typed, ":443") {
		name += ":443" // as plain HTTP on that port is named
	}
	return name, nil
}

// Get gives a blank view of a host that is not known yet.
func (s *HostService) Get(ctx context.Context, name string) (Host, error) {
	host, err := s.store.Hosts.Get(ctx, name)
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return Host{}, err
	}
	host.Name = name
	settings, err := s.store.Feeds.HostSettings(ctx, name)
	return s.viewHost(&host, settings), err
}

// Resume lifts a host's pause, and lets its failing feeds try again.
func (s *HostService) Resume(ctx context.Context, name string) error {
	return s.store.Feeds.ResumeHost(ctx, name)
}
