package poller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/document"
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
func (p *Poller) CheckSettings(settings store.Settings) error {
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
	return upstream.CheckOptions(settings.Request)
}

// Configure changes a feed's settings and plans its next poll by them. Change
// may run more than once, and should end with CheckSettings.
func (p *Poller) Configure(ctx context.Context, id string, change func(*store.Settings) error) (store.Feed, error) {
	return p.store.UpdateFeed(ctx, id, func(feed *store.Feed, journal *store.Journal) error {
		before := feed.Settings
		if err := change(&feed.Settings); err != nil {
			return err
		}
		feed.Kept = true
		p.replan(feed, journal)
		if !reflect.DeepEqual(before.Request, feed.Settings.Request) {
			// Another request may get another document, and the operator wants to see if it works.
			feed.Poll.ETag, feed.Poll.LastModified = "", ""
			feed.Poll.Requested = p.store.Now()
		}
		if feed.Settings.Paused {
			feed.Poll.Requested = time.Time{}
		}
		return nil
	})
}

// Resume makes a paused, gone or idle feed be polled again.
func (p *Poller) Resume(ctx context.Context, id string) (store.Feed, error) {
	return p.store.UpdateFeed(ctx, id, func(feed *store.Feed, _ *store.Journal) error {
		if feed.Poll.Gone {
			feed.Poll.Requested = p.store.Now()
		}
		feed.Kept, feed.Settings.Paused, feed.Poll.Gone, feed.Poll.Idle = true, false, false, false
		feed.Audience.LastRead = p.store.Now()
		return nil
	})
}

// FetchNow puts a feed at the front of its host's queue. The host's gap and pause still hold.
func (p *Poller) FetchNow(ctx context.Context, id string) (store.Feed, error) {
	return p.store.UpdateFeed(ctx, id, func(feed *store.Feed, _ *store.Journal) error {
		if feed.Poll.Requested.IsZero() {
			feed.Poll.Requested = p.store.Now()
		}
		return nil
	})
}

// FetchPage gets a web page once, as politely as a feed, to look for feeds in
// it. It returns at most limit bytes, and where they came from. What went
// wrong upstream is a *store.Failure.
func (p *Poller) FetchPage(ctx context.Context, url string, options store.Request, limit int64) (page []byte, source document.Source, err error) {
	if err := p.slotsFor(nil)(ctx, store.HostOf(url)); err != nil {
		return nil, source, err
	}
	reply := p.fetcher.Fetch(ctx, upstream.Request{URL: url, Options: options, BeforeRedirect: p.slotsFor(nil)})
	p.count(&reply, false)
	if pause := pauseOf(&reply); pause != nil {
		err = p.store.PauseHost(ctx, *pause, p.config.HostGap)
	}
	if reply.Failure != nil {
		return nil, source, errors.Join(reply.Failure, err)
	}
	if reply.Body != nil {
		defer reply.Body.Close()
		page, err = reply.Body.Bytes()
	}
	return page[:min(int64(len(page)), limit)], document.Source{URL: reply.URL, ContentType: reply.ContentType}, err
}

// adoptConfig replans every feed if the flags that plans depend on have
// changed, so that they take effect now and not up to a day later.
func (p *Poller) adoptConfig(ctx context.Context) {
	for {
		err := p.replanAll(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		p.log.Warn("could not apply the polling flags to stored feeds yet", "error", err)
		if !sleep(ctx, time.Minute) {
			return
		}
	}
}

func (p *Poller) replanAll(ctx context.Context) error {
	const note = "polling-rules"
	policy := p.config.Policy
	rules := fmt.Sprint(policy.Strategy, policy.Min, policy.Max, policy.Eagerness, p.config.Pushes)
	if stored, err := p.store.Note(ctx, note); err != nil || stored == rules {
		return err
	}
	began, replanned := p.store.Now(), 0
	err := p.store.UpdateFeeds(ctx, func(feed *store.Feed) bool {
		if feed.Added.Before(began) {
			replanned++
		}
		return feed.Added.Before(began)
	}, p.replan)
	if err == nil {
		err = p.store.SetNote(ctx, note, rules)
	}
	if err == nil && replanned > 0 {
		p.log.Info("applied the polling flags", "feeds", replanned)
	}
	return err
}
