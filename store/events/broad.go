package events

import (
	"context"
	"fmt"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// A broad filter picks feeds by folder, or all. To visit all of those again and again would cost
// too much. So such filters are stored for every node to know, and a feed that one picks is
// visited when it is written anyway, as each poll does. Only a new one is applied to every feed.
const (
	broadFilters   = db.Table[broadFilter](engine.Meta)
	broadFilterKey = "broad-filter/"
	// broadFilterLife is the longest that one is kept after its last use.
	broadFilterLife = 24 * time.Hour
)

type broadFilter struct {
	Name   string    `cbor:"name"`
	Filter Filter    `cbor:"filter"`
	Until  time.Time `cbor:"until"`
}

// broadViewers are the viewers of the broad filters, by viewer.name.
type broadViewers struct {
	byName map[string]*viewer
	unread time.Duration // as Followed was told
}

// takesUnnamed reports whether the viewer takes feeds by folder, or all.
func (v *viewer) takesUnnamed() bool {
	return (v.TakesAllFeeds() || len(v.Folders) > 0) && (v.key == nil || v.key.GivenAny())
}

// broad returns the viewer without the feeds and types that it names.
func (v *viewer) broad() *viewer {
	return &viewer{Filter{Folders: v.Folders, AllFeeds: v.TakesAllFeeds(), Key: v.Key, Unrestricted: v.Unrestricted}, v.key}
}

// name differs for broad viewers that may take different feeds.
func (v *viewer) name() string {
	name := fmt.Sprintf("%q %t %q %t", v.Folders, v.AllFeeds, v.Key, v.Unrestricted)
	if v.key != nil {
		name += fmt.Sprintf(" %q %t", v.key.Folders, v.key.AllFeeds)
	}
	return feeds.Digest(name)
}

// wants reports whether a feed needs a visit, and one of the viewers takes it.
func (b *broadViewers) wants(feed *feeds.Feed, now time.Time) bool {
	if feed.IsView() || feed.IsMerged() || !needsVisit(feed, now, b.unread) {
		return false
	}
	for _, v := range b.byName {
		if v.takesFeed(feed, false, "") {
			return true
		}
	}
	return false
}

// visitIfFollowed counts a feed that is being written as read and as followed, if a broad filter picks it.
func (l *Log) visitIfFollowed(t *db.Tx, _, after *feeds.Feed) error {
	if b := l.audience.broad.Load(); b != nil && after != nil && b.wants(after, t.Now) {
		after.Audience.Add(feeds.Sketch{}, t.Now)
		after.Poll.Idle = false
		after.Poll.MarkFollowed(t.Now)
	}
	return nil
}

// keepBroadFilters takes in the stored broad filters and those of some viewers, and then stores the latter.
// After a kill before that, they are new again.
func (l *Log) keepBroadFilters(ctx context.Context, viewers []*viewer, unread time.Duration) error {
	life := min(unread, broadFilterLife)
	now := l.db.Now()
	stored, err := l.loadBroadFilters(ctx, now)
	if err != nil {
		return err
	}
	known := l.audience.broad.Load()
	current := &broadViewers{map[string]*viewer{}, unread}
	anyNew := false
	for name, record := range stored {
		v, err := l.viewerIfAllowed(ctx, record.Filter)
		if err != nil {
			return err
		}
		if v != nil && v.name() == name {
			current.byName[name] = v
			// The node that stored it has visited the feeds, but this one may have polled some meanwhile.
			anyNew = anyNew || (known != nil && known.byName[name] == nil)
		}
	}
	var unsaved []broadFilter
	for _, v := range slices.DeleteFunc(viewers, func(v *viewer) bool { return !v.takesUnnamed() }) {
		v = v.broad()
		name := v.name()
		anyNew = anyNew || current.byName[name] == nil
		current.byName[name] = v
		if stored[name].Until.Sub(now) < life/2 && len(current.byName) <= maxRemembered {
			unsaved = append(unsaved, broadFilter{name, v.Filter, now.Add(life)})
		}
	}
	l.audience.broad.Store(current)
	if anyNew {
		wanted := func(feed *feeds.Feed) bool { return current.wants(feed, now) }
		// It is visitIfFollowed that changes them.
		if err := l.feeds.UpdateFeeds(ctx, wanted, func(*feeds.Feed, *feeds.Journal) {}); err != nil {
			l.audience.broad.Store(known)
			return err
		}
	}
	return db.InBatches(ctx, l.db, unsaved, db.BatchSize, func(t *db.Tx, record broadFilter) error {
		if stored[record.Name].Until.IsZero() {
			t.Signal(TopicFollowers, "")
		}
		return broadFilters.Put(t, broadFilterKey+record.Name, record)
	})
}

// loadBroadFilters returns the stored filters by name. It deletes those that have lapsed, or were stored under a fast clock.
func (l *Log) loadBroadFilters(ctx context.Context, now time.Time) (map[string]broadFilter, error) {
	stored := map[string]broadFilter{}
	var lapsed []string
	for record, err := range broadFilters.Walk(ctx, l.db, broadFilterKey) {
		switch left := record.Until.Sub(now); {
		case err != nil:
			return nil, err
		case left <= 0 || left > 2*broadFilterLife:
			lapsed = append(lapsed, broadFilterKey+record.Name)
		default:
			stored[record.Name] = record
		}
	}
	return stored, db.InBatches(ctx, l.db, lapsed, db.BatchSize, broadFilters.Delete)
}
