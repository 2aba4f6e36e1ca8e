package views

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

const keptLostSources = 20

// updateMembers returns the sources whose entries the view has yet to see, and the ids of those that have left it.
func (b *build) updateMembers(todo *backlog) (joined []feeds.Feed, left map[string]bool, err error) {
	b.allSources = todo.everything || b.redefined || !b.view.merges()
	concerned, removed, err := b.concerned(todo)
	if err != nil {
		return nil, nil, err
	}
	left = map[string]bool{}
	for _, id := range removed {
		if m, was := b.state.Members[id]; was {
			left[id] = true
			b.state.Lost = append(b.state.Lost[max(0, len(b.state.Lost)+1-keptLostSources):], LostSource{m.Title, b.now})
		}
	}
	for i := range concerned {
		feed := &concerned[i]
		_, was := b.state.Members[feed.ID]
		switch belongs, err := b.belongs(feed); {
		case err != nil:
			return nil, nil, err
		case belongs:
			b.sources = append(b.sources, *feed)
		case was:
			left[feed.ID] = true
		}
	}
	for id := range left {
		delete(b.state.Members, id)
	}
	for _, feed := range b.sources {
		b.private = b.private || feed.Private()
		m, was := b.state.Members[feed.ID]
		if !m.Fetched && feed.HasCopy() {
			joined = append(joined, feed)
		}
		now := member{Title: feed.ShownTitle(), Fetched: m.Fetched || feed.HasCopy(), HistoryChanged: feed.Edition.HistoryChanged}
		if feed.IsMerged() && b.has(feed.Follows.ID) {
			now.Until = cmp.Or(m.Until, b.stored.Feed.Edition.Version, b.version)
		}
		if was && now.HistoryChanged != m.HistoryChanged {
			b.followHistory(feed.ID)
		}
		if !was || now != m {
			b.state.Members[feed.ID] = now
			b.dirty = true
		}
	}
	if b.view.merges() && b.state.Format == 0 {
		b.state.Format = formatFor(b.sources)
	}
	// The history changes even if the window does not, and its pages are cached by version.
	if len(joined)+len(left) > 0 {
		b.changed = true
		b.dirty = true
	}
	return joined, left, nil
}

// concerned returns the feeds that may have changed, joined or left, and the ids of those that are removed.
func (b *build) concerned(todo *backlog) (concerned []feeds.Feed, removed []string, err error) {
	ids := slices.Sorted(maps.Keys(todo.feeds))
	if b.allSources {
		concerned, err = sourcesOf(b.reader, &b.view.View)
		if err != nil {
			return nil, nil, err
		}
		ids = slices.Sorted(maps.Keys(b.state.Members))
	}
	listed := make(map[string]bool, len(concerned))
	for i := range concerned {
		listed[concerned[i].ID] = true
	}
	for i := 0; i < len(ids); i++ {
		if listed[ids[i]] {
			continue
		}
		listed[ids[i]] = true
		switch feed, err := catalog.Get(b.reader, ids[i]); {
		case err == nil:
			concerned = append(concerned, feed)
			ids = append(ids, feed.Merged...)
		case errors.Is(err, db.ErrNotFound):
			removed = append(removed, ids[i])
		case !errors.Is(err, db.ErrDamaged): // a damaged one keeps what it has contributed
			return nil, nil, err
		}
	}
	return concerned, removed, nil
}

// members returns all of the view's sources.
func (b *build) members() ([]feeds.Feed, error) {
	if b.allSources {
		return b.sources, nil
	}
	var all []feeds.Feed
	for _, id := range slices.Sorted(maps.Keys(b.state.Members)) {
		feed, err := catalog.Get(b.reader, id)
		if db.Missing(err) {
			continue
		}
		belongs := false
		if err == nil {
			belongs, err = b.belongs(&feed) // it may have turned private a moment ago
		}
		if err != nil {
			return nil, err
		}
		if belongs {
			all = append(all, feed)
		}
	}
	return all, nil
}

// onlySource returns the feed that a view filters, or nil if it merges or that feed has no document.
func (b *build) onlySource() *feeds.Feed {
	if b.view.merges() || len(b.sources) == 0 || !b.sources[0].HasCopy() {
		return nil
	}
	return &b.sources[0]
}
