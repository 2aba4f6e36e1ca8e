package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// maxRemembered bounds the different filters that are remembered between two calls of Followed.
const maxRemembered = 1000

// An audience remembers the filters that the log was lately read with.
type audience struct {
	mu      sync.Mutex
	filters map[string]Filter
}

// NoteReader records that a program reads the log with a filter, and so needs the feeds that it picks to be polled.
func (l *Log) NoteReader(filter Filter) {
	key := fmt.Sprint(filter)
	a := &l.audience
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.filters == nil {
		a.filters = map[string]Filter{}
	}
	if len(a.filters) < maxRemembered {
		a.filters[key] = filter
	}
}

// takeViewers returns the viewers that have asked for new entries since the last call.
func (l *Log) takeViewers(ctx context.Context) ([]*viewer, error) {
	l.audience.mu.Lock()
	filters := l.audience.filters
	l.audience.filters = nil
	l.audience.mu.Unlock()

	var viewers []*viewer
	for _, filter := range filters {
		switch v, err := l.viewerOf(ctx, filter); {
		case errors.Is(err, access.ErrRevoked), errors.Is(err, access.ErrScope):
		case err != nil:
			return nil, err
		case v.takesType(changelog.EntryNew):
			viewers = append(viewers, v)
		}
	}
	return viewers, nil
}

// Followed returns the feeds and views whose new entries were asked for since the last
// call, if nobody has been seen to read them for a while or their polls need to know.
func Followed(ctx context.Context, l *Log, unread time.Duration) ([]catalog.Visit, error) {
	viewers, err := l.takeViewers(ctx)
	if err != nil {
		return nil, err
	}
	now := l.db.Now()
	due := map[string]catalog.Visit{}
	visit := func(feed *feeds.Feed) {
		if feed.HasCopy() && (now.Sub(feed.Audience.LastRead) > unread || feed.NeedsFollowerMark(now)) {
			due[feed.ID] = catalog.Visit{FeedID: feed.ID}
		}
	}
	for _, v := range viewers {
		if err := l.visitOwn(ctx, v, visit); err != nil {
			return nil, err
		}
	}
	viewers = slices.DeleteFunc(viewers, func(v *viewer) bool { return !v.takesUnnamed() })
	if len(viewers) > 0 {
		for feed, err := range catalog.New(l.db, nil).All(ctx) {
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(viewers, func(v *viewer) bool { return v.takesFeed(&feed, false, "") }) {
				visit(&feed)
			}
		}
	}
	return slices.Collect(maps.Values(due)), nil
}

// takesUnnamed reports whether the viewer takes feeds by folder, or all.
func (v *viewer) takesUnnamed() bool {
	return (v.TakesAllFeeds() || len(v.Folders) > 0) && (v.key == nil || v.key.GivenAny())
}

// visitOwn visits the feeds and views that a viewer names, and those that its key reads. A follow needs no visit.
func (l *Log) visitOwn(ctx context.Context, v *viewer, visit func(*feeds.Feed)) error {
	for _, name := range v.Feeds {
		feed, err := db.OrNil(db.View(ctx, l.db, func(r db.Reader) (feeds.Feed, error) { return namedFeed(r, name) }))
		if err != nil {
			return err
		}
		if feed != nil && v.takesFeed(feed, false, "") {
			visit(feed)
		}
	}
	if v.key == nil || !v.key.Scopes.Has(accounts.ScopeRead) {
		return nil
	}
	for pass, err := range access.New(l.db, nil).Granted(ctx, v.key) {
		if err != nil {
			return err
		}
		if pass.Grant != nil && v.picksGranted(&pass.Feed, pass.Grant) {
			visit(&pass.Feed)
		}
	}
	return nil
}

// namedFeed returns the feed that a filter names by its id or by any address.
func namedFeed(r db.Reader, name string) (feeds.Feed, error) {
	if access.KeyStart(name) == "" {
		return catalog.Named(r, name)
	}
	pass, err := access.Resolve(r, name)
	return pass.Feed, err
}
