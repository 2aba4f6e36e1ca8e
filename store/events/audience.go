package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// TopicFollowers says that someone new waits for the entries of some feeds.
const TopicFollowers = db.Topic(engine.Alerts)

const (
	// maxRemembered bounds the different filters that are remembered.
	maxRemembered = 1000
	// rememberedFor is how long a filter does not count as new after its last use.
	rememberedFor = time.Hour
)

// An audience remembers the filters that the log was lately read with.
type audience struct {
	broad atomic.Pointer[broadViewers] // nil until Followed has run

	mu       sync.Mutex
	filters  map[string]Filter    // since the last call of Followed
	lastUsed map[string]time.Time // before it
}

// NoteReader records that a program reads the log with a filter, and so needs the feeds that it picks to be polled.
func (l *Log) NoteReader(filter Filter) {
	if filter.takesType(changelog.EntryNew) && l.audience.note(filter) {
		l.db.SignalHere(TopicFollowers)
	}
}

func (a *audience) note(filter Filter) (isNew bool) {
	key := fmt.Sprint(filter)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, noted := a.filters[key]; noted || len(a.filters) == maxRemembered {
		return false
	}
	if a.filters == nil {
		a.filters = map[string]Filter{}
	}
	a.filters[key] = filter
	return a.lastUsed[key].IsZero()
}

// take returns the filters that were noted since the last call.
func (a *audience) take() []Filter {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.lastUsed, func(_ string, at time.Time) bool { return time.Since(at) > rememberedFor })
	if a.lastUsed == nil || len(a.lastUsed) > maxRemembered {
		a.lastUsed = map[string]time.Time{}
	}
	for key := range a.filters {
		a.lastUsed[key] = time.Now()
	}
	filters := slices.Collect(maps.Values(a.filters))
	a.filters = nil
	return filters
}

// signalViewSubscribed tells of a view's first subscriber, for whom its sources must be polled promptly.
func signalViewSubscribed(t *db.Tx, before, after *feeds.Feed) error {
	if before != nil && after != nil && after.IsView() && before.Push.Subscribers == 0 && after.Push.Subscribers > 0 {
		t.Signal(TopicFollowers, "")
	}
	return nil
}

// viewerIfAllowed is viewerOf, but returns nil if the filter's key may not read events.
func (l *Log) viewerIfAllowed(ctx context.Context, filter Filter) (*viewer, error) {
	v, err := l.viewerOf(ctx, filter)
	if errors.Is(err, access.ErrRevoked) || errors.Is(err, access.ErrScope) {
		return nil, nil
	}
	return v, err
}

// needsVisit reports whether nobody has been seen to read a followed feed for a while, or its polls need to know of the follower.
func needsVisit(feed *feeds.Feed, now time.Time, unread time.Duration) bool {
	return feed.HasCopy() && (now.Sub(feed.Audience.LastRead) > unread || feed.NeedsFollowerMark(now))
}

// A ViewSources returns the filter that picks a view's sources, or nil if it has none.
type ViewSources func(ctx context.Context, viewID string) (*Filter, error)

// Followed returns the feeds and views that need a visit, of those that some filters name or that programs have
// named since the last call. To follow a view is to follow its sources. Feeds that are picked by folder, or as
// all feeds, are not returned; see visitIfFollowed.
func Followed(ctx context.Context, l *Log, filters []Filter, sourcesOf ViewSources, unread time.Duration) ([]catalog.Visit, error) {
	now := l.db.Now()
	due := map[string]catalog.Visit{}
	views := map[string]bool{}
	visit := func(feed *feeds.Feed) {
		if feed.IsView() {
			views[feed.ID] = true
		}
		if needsVisit(feed, now, unread) {
			due[feed.ID] = catalog.Visit{FeedID: feed.ID}
		}
	}
	var viewers []*viewer
	follow := func(filter Filter) error {
		v, err := l.viewerIfAllowed(ctx, filter)
		if err != nil || v == nil || !v.takesType(changelog.EntryNew) {
			return err
		}
		viewers = append(viewers, v)
		return l.visitOwn(ctx, v, visit)
	}
	for _, filter := range append(l.audience.take(), filters...) {
		if err := follow(filter); err != nil {
			return nil, err
		}
	}
	for id := range views {
		sources, err := sourcesOf(ctx, id)
		if sources != nil {
			err = follow(*sources)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(due)), l.keepBroadFilters(ctx, viewers, unread)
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
