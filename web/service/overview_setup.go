package service

import (
	"context"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"feedweir/web/internal/words"
)

// A Setup says how the daemon is set up, and what looks wrong with that.
type Setup struct {
	Version     string   `json:"version"`
	PublicURL   string   `json:"public_url"`
	ReachedAt   string   `json:"reached_at"`
	Client      string   `json:"client"`
	KeysNeeded  bool     `json:"keys_needed"`
	Strategies  []string `json:"strategies" doc:"The default first."`
	MinInterval Interval `json:"min_interval"`
	MaxInterval Interval `json:"max_interval"`
	HostGap     Interval `json:"host_gap"`

	LastHubCallback time.Time `json:"last_hub_callback,omitzero"`
	Warnings        []string  `json:"warnings"`
}

// Setup says how the daemon is set up, and checks that against how the caller reached us.
func (s *OverviewService) Setup(ctx context.Context) (Setup, error) {
	config := &s.Config
	view := Setup{
		Version: config.Version, PublicURL: config.PublicURL, KeysNeeded: config.KeysNeeded,
		ReachedAt: CallerOf(ctx).Origin, Client: CallerOf(ctx).Client.String(), Strategies: s.parts.Poller.Strategies(),
		MinInterval: Interval(config.MinInterval), MaxInterval: Interval(config.MaxInterval), HostGap: Interval(config.HostGap),
		Warnings: []string{},
	}
	if err := s.store.Writable(); err != nil {
		view.Warnings = append(view.Warnings, words.Sentence(err.Error())+" Until there is room, nothing is stored and readers get the last copies.")
	}
	if jump, recent := s.store.ClockJump(); recent {
		view.Warnings = append(view.Warnings, clockWarning(jump.By))
	}
	if warning := s.addressWarning(ctx, view.ReachedAt); warning != "" {
		view.Warnings = append(view.Warnings, warning)
	}
	if sweep := s.Maintenance.lastSweep(); sweep != nil && sweep.Error != "" {
		view.Warnings = append(view.Warnings, "The last maintenance pass failed: "+sweep.Error)
	}
	var err error
	view.LastHubCallback, err = s.store.Push.LastHubCallback(ctx)
	return view, err
}

// addressWarning checks --public-url against how a request reached us.
func (s *OverviewService) addressWarning(ctx context.Context, reached string) string {
	const frontAdvice = " The reverse proxy must pass on Host and X-Forwarded-Proto, and its address must be in --trusted-proxy."
	forwarded := CallerOf(ctx).Forwarded
	public := s.Config.PublicURL
	switch {
	case public == "" && forwarded:
		return "This request came through a reverse proxy, but --public-url is not set. Set it to the address that readers use; WebSub is off without it."
	case public == "":
		return ""
	case originOf(reached) == originOf(public):
		return ""
	case strings.HasSuffix(originOf(reached), "//"+s.public.Host) || forwarded:
		return "--public-url is " + public + ", but this request arrived as " + reached + ". Either the flag is wrong, or the front is." + frontAdvice
	case isLoopback(reached):
		return "--public-url is " + public + ", but this request arrived as " + reached + ". That is fine if you came in directly; open the public address to check it." + frontAdvice
	default:
		return "--public-url is " + public + ", but you reached this page at " + reached + ". Readers and hubs are sent to the former, so check that it leads here." + frontAdvice
	}
}

func clockWarning(jump time.Duration) string {
	direction := " forward, or the machine slept"
	if jump < 0 {
		direction = " back"
	}
	return "The clock jumped " + words.Roughly(jump.Abs()) + direction + ". Polling goes on, and no history was lost. Check the time service."
}

func isLoopback(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname()) // a name gives the zero address, which is not loopback
	return ip.IsLoopback() || u.Hostname() == "localhost"
}
