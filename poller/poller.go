// Package poller decides when and how to ask publishers. It keeps no state of
// its own: due times, validators, back-off and host pauses are in the store, so
// a restart, or another node, carries on where this one stopped.
package poller

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
	"feedweir/store/work"
)

// Most polls under way only wait, and each host gets at most two, so it takes
// thousands of stalled hosts to use up defaultMaxInFlight.
const defaultMaxInFlight = 4096

// Config is how to poll, unless a feed's settings say otherwise.
type Config struct {
	Policy    schedule.Policy
	HostGap   time.Duration
	IdleAfter time.Duration
	// Audit sends a weekly unconditional request to feeds that only answer 304.
	Audit bool
	// ReportAudience tells publishers how many readers a feed has.
	ReportAudience bool
	// Pushes says that WebSub is on, so that a pushed feed may be polled less.
	Pushes bool
	// MaxInFlight bounds the polls under way; zero for the default.
	MaxInFlight int
	// Jitter returns a random duration below its argument; nil for the default.
	Jitter func(time.Duration) time.Duration
}

// A Fetcher makes one request. In the daemon it is an upstream.Client.
type Fetcher interface {
	Fetch(context.Context, upstream.Request) upstream.Reply
}

// A Poller polls the feeds of a store.
type Poller struct {
	store   *store.Store
	fetcher Fetcher
	config  Config
	log     *slog.Logger
}

// New returns a poller, which does nothing until it is Run.
func New(s *store.Store, fetcher Fetcher, config Config, log *slog.Logger) *Poller {
	if config.Jitter == nil {
		config.Jitter = rand.N[time.Duration]
	}
	config.MaxInFlight = cmp.Or(config.MaxInFlight, defaultMaxInFlight)
	return &Poller{store: s, fetcher: fetcher, config: config, log: log}
}

// Run polls whatever comes due, until the context ends.
func (p *Poller) Run(ctx context.Context) {
	upkeep := newUpkeep(p)
	work.Run(ctx, upkeep, p.log,
		work.Queue[*polling.Claim]{
			Name: "polling", Topic: hosts.Topic, Width: p.config.MaxInFlight,
			NextDue: p.store.Hosts.NextPollDue, Claim: p.claim, Do: p.poll, Renew: p.store.Polling.ExtendClaims,
		},
		work.Task{Name: "applying the polling flags", Retry: time.Minute, Do: p.replanAll},
		work.Task{Name: "updating merged feeds and hosts' feeds", Topic: catalog.TopicUpkeep, Every: upkeepEvery, Do: upkeep.pass},
	)
}

func (p *Poller) claim(ctx context.Context, limit int) ([]*polling.Claim, error) {
	claims, err := p.store.Polling.Claim(ctx, limit, p.pace())
	jobs := make([]*polling.Claim, len(claims))
	for i := range claims {
		jobs[i] = &claims[i]
	}
	return jobs, err
}

func (p *Poller) pace() polling.Pace {
	return polling.Pace{HostGap: p.config.HostGap, IdleAfter: p.config.IdleAfter, Provisional: p.provisionalWait}
}
