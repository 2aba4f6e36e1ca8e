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

// Followed returns the feeds and views whose new entries were asked for since
// the last call, and that nobody has been seen to read for a while.
func Followed(ctx context.Context, l *Log, unread time.Duration) (visits []catalog.Visit, _ error) {
	l.audience.mu.Lock()
	filters := slices.Collect(maps.Values(l.audience.filters))
	l.audience.filters = nil
	l.audience.mu.Unlock()

	var viewers []*viewer
	for _, filter := range filters {
		v, err := l.viewerOf(ctx, filter)
		if errors.Is(err, access.ErrRevoked) || errors.Is(err, access.ErrScope) {
			continue
		} else if err != nil {
			return nil, err
		}
		// A key's granted feeds are kept awake by its follows and its reads.
		if v.takesType(changelog.EntryNew) && (v.key == nil || v.key.GivenAny()) {
			viewers = append(viewers, v)
		}
	}
	if len(viewers) == 0 {
		return nil, nil
	}

	all, now := catalog.New(l.db, nil), l.db.Now()
	consider := func(feed *feeds.Feed) {
		takes := func(v *viewer) bool { return v.takesFeed(feed, false, "") }
		if feed.HasCopy() && now.Sub(feed.Audience.LastRead) > unread && slices.ContainsFunc(viewers, takes) {
			visits = append(visits, catalog.Visit{FeedID: feed.ID})
		}
	}
	for feed, err := range all.All(ctx) {
		if err != nil {
			return nil, err
		}
		consider(&feed)
	}
	// That list leaves out views and merged feeds, which only their ids pick.
	for _, v := range viewers {
		for _, name := range v.Feeds {
			if feed, err := db.View(ctx, l.db, func(r db.Reader) (feeds.Feed, error) { return namedFeed(r, name) }); err == nil && (feed.IsView() || feed.IsMerged()) {
				consider(&feed)
			}
		}
	}
	return visits, nil
}

// namedFeed returns the feed that a filter names by its id or by any address.
func namedFeed(r db.Reader, name string) (feeds.Feed, error) {
	if access.KeyStart(name) == "" {
		return catalog.Named(r, name)
	}
	pass, err := access.Resolve(r, name)
	return pass.Feed, err
}
