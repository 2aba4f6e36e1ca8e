// Package poller decides when and how to ask publishers. It keeps no state of
// its own: due times, validators, back-off and host pauses are in the store, so
// a restart, or another node, carries on where this one stopped.
package poller

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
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

	mu       sync.Mutex
	inFlight map[*polling.Claim]struct{}
}

// New returns a poller, which does nothing until it is Run.
func New(s *store.Store, fetcher Fetcher, config Config, log *slog.Logger) *Poller {
	if config.Jitter == nil {
		config.Jitter = rand.N[time.Duration]
	}
	config.MaxInFlight = cmp.Or(config.MaxInFlight, defaultMaxInFlight)
	return &Poller{store: s, fetcher: fetcher, config: config, log: log, inFlight: map[*polling.Claim]struct{}{}}
}

// Run polls whatever comes due, until the context ends.
func (p *Poller) Run(ctx context.Context) {
	wake, stop := p.store.Wakeups(hosts.Topic)
	defer stop()
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { p.keepClaims(ctx) })
	work.Go(func() { p.adoptConfig(ctx) })
	work.Go(func() { p.keepUp(ctx) })

	timer := time.NewTimer(0)
	defer timer.Stop()
	for failing := false; ; {
		wait, err := p.startDue(ctx, &work)
		if err != nil && ctx.Err() == nil && !failing {
			p.log.Error("polling is held up", "error", err)
		}
		if failing = err != nil; failing {
			wait = time.Second
		}
		timer.Reset(wait)
		select {
		case <-wake:
		case <-timer.C:
		case <-ctx.Done():
			return
		}
	}
}

// startDue starts the polls that are due, and returns how long to sleep.
func (p *Poller) startDue(ctx context.Context, work *sync.WaitGroup) (time.Duration, error) {
	// Events wake the loop. This only covers lost ones, and a clock that is set.
	const longestSleep = 5 * time.Second
	for {
		due, err := p.store.Hosts.NextPollDue(ctx)
		if err != nil || due.IsZero() {
			return longestSleep, err
		}
		if wait := due.Sub(p.store.Now()); wait > 0 {
			return min(wait, longestSleep), nil
		}
		room := p.room()
		if room == 0 {
			return 10 * time.Millisecond, nil
		}
		claims, err := p.store.Polling.Claim(ctx, room, p.pace())
		if len(claims) == 0 {
			return 2 * time.Millisecond, err // another node holds them, or they needed no poll
		}
		for i := range claims {
			p.start(ctx, &claims[i], work)
		}
	}
}

func (p *Poller) pace() polling.Pace {
	return polling.Pace{HostGap: p.config.HostGap, IdleAfter: p.config.IdleAfter, Provisional: p.provisionalWait}
}

func (p *Poller) room() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.config.MaxInFlight - len(p.inFlight)
}

func (p *Poller) start(ctx context.Context, claim *polling.Claim, work *sync.WaitGroup) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight[claim] = struct{}{}
	work.Go(func() {
		p.poll(ctx, claim)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.inFlight, claim)
	})
}

// keepClaims renews the leases of slow polls.
func (p *Poller) keepClaims(ctx context.Context) {
	const every = db.Lease / 4
	for sleep(ctx, every) {
		p.mu.Lock()
		claims := slices.Collect(maps.Keys(p.inFlight))
		p.mu.Unlock()
		recent := p.store.Now().Add(-every)
		claims = slices.DeleteFunc(claims, func(c *polling.Claim) bool { return c.Feed.Poll.Started.After(recent) })
		if err := p.store.Polling.ExtendClaims(ctx, claims); err != nil {
			p.log.Debug("could not extend claims", "error", err)
		}
	}
}

// sleep reports whether the context outlasted the wait.
func sleep(ctx context.Context, wait time.Duration) bool {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
