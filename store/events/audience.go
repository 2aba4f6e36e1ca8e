package events

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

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
	if filters = slices.DeleteFunc(filters, func(f Filter) bool { return !f.takesType(changelog.EntryNew) }); len(filters) == 0 {
		return nil, nil
	}

	all, now := catalog.New(l.db, nil), l.db.Now()
	consider := func(feed *feeds.Feed) {
		picked := &source{feedFacts: feedFacts{ID: feed.ID, Folders: feed.Settings.Folders}, private: feed.Settings.Request.Private()}
		if feed.HasCopy() && now.Sub(feed.Audience.LastRead) > unread && slices.ContainsFunc(filters, func(f Filter) bool { return f.takesSource(picked) }) {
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
	for _, filter := range filters {
		for _, id := range filter.Feeds {
			if feed, err := all.Get(ctx, id); err == nil && (feed.IsView() || feed.IsMerged()) {
				consider(&feed)
			}
		}
	}
	return visits, nil
}
