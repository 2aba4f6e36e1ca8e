package poller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

// Strategies lists the names that a feed's strategy may have, the default one first.
func (p *Poller) Strategies() []string {
	names := []string{string(p.config.Policy.Strategy)}
	for _, strategy := range schedule.Strategies() {
		if strategy != p.config.Policy.Strategy {
			names = append(names, string(strategy))
		}
	}
	return names
}

// CheckSettings says what is wrong with a feed's settings, in words for the operator.
func (p *Poller) CheckSettings(settings feeds.Settings) error {
	if settings.Strategy != "" {
		if _, err := schedule.ParseStrategy(settings.Strategy); err != nil {
			return err
		}
	}
	for _, interval := range []time.Duration{settings.MinInterval, settings.MaxInterval} {
		if interval != 0 && (interval < time.Second || interval > 366*24*time.Hour) {
			return errors.New("an interval must be between a second and a year")
		}
	}
	if settings.MaxInterval > 0 && settings.MinInterval > settings.MaxInterval {
		return errors.New("the minimum interval is longer than the maximum")
	}
	if settings.Charset != "" {
		if err := document.CheckCharset(settings.Charset); err != nil {
			return err
		}
	}
	return upstream.CheckOptions(settings.Request)
}

// Configure changes a feed's settings and plans its next poll by them. Change
// may run more than once, and should end with CheckSettings.
func (p *Poller) Configure(ctx context.Context, id string, change func(*feeds.Settings) error) (feeds.Feed, error) {
	return p.store.Feeds.Configure(ctx, id, change, p.Plan)
}

// ChangeAddress is Configure that also gives the feed a new address; change may be nil.
// An address of this feedweir is refused with a feeds.ErrBadAddress, and one that
// another feed has with a *catalog.DuplicateError.
func (p *Poller) ChangeAddress(ctx context.Context, id string, to feeds.Address, change func(*feeds.Settings) error) (feeds.Feed, error) {
	if loop, err := p.ours(ctx, to.URL); err != nil {
		return feeds.Feed{}, err
	} else if loop {
		return feeds.Feed{}, fmt.Errorf("%w: it is an address of this feedweir", feeds.ErrBadAddress)
	}
	return p.store.Feeds.ChangeAddress(ctx, id, to, change)
}

// CheckHostSettings says what is wrong with a host's settings, in words for the operator.
func (p *Poller) CheckHostSettings(settings feeds.HostSettings) error {
	request := feeds.Request{UserAgent: settings.UserAgent, Proxy: settings.Proxy}
	return p.CheckSettings(feeds.Settings{MinInterval: settings.MinInterval, MaxInterval: settings.MaxInterval, Request: request})
}

// ConfigureHost changes what a host's feeds inherit, and returns once they all have it.
// Change may run more than once, and should end with CheckHostSettings.
func (p *Poller) ConfigureHost(ctx context.Context, name string, change func(*feeds.HostSettings) error) (feeds.HostSettings, error) {
	settings, err := p.store.Feeds.ConfigureHost(ctx, name, change)
	if err != nil {
		return settings, err
	}
	return settings, p.store.Feeds.SpreadHostSettings(ctx, p.store.Listing, p.Plan)
}

// Resume makes a paused, gone or idle feed be polled again.
func (p *Poller) Resume(ctx context.Context, id string) (feeds.Feed, error) {
	return p.store.Feeds.Resume(ctx, id)
}

// FetchNow puts a feed at the front of its host's queue. The host's gap and pause still hold.
func (p *Poller) FetchNow(ctx context.Context, id string) (feeds.Feed, error) {
	return p.store.Feeds.RequestPoll(ctx, id)
}
