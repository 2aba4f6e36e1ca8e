package views

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
	"feedweir/store/internal/engine"
)

const allFeeds = db.Table[feeds.Feed](engine.Feeds)

// sourcesOf returns the feeds that a view names, and those in its folders.
func sourcesOf(r db.Reader, v *View) (sources []feeds.Feed, _ error) {
	named := make(map[string]bool, len(v.Feeds))
	for _, id := range v.Feeds {
		feed, err := db.OrNil(catalog.Get(r, id))
		if err != nil {
			return nil, err
		}
		named[id] = true
		if feed != nil {
			sources = append(sources, *feed)
		}
	}
	if len(v.Folders) == 0 && !v.AllFeeds {
		return sources, nil
	}
	for feed, err := range possibleSources(r, v) {
		if err != nil {
			return nil, err
		}
		if !named[feed.ID] && v.covers(&feed) {
			sources = append(sources, feed)
		}
	}
	return sources, nil
}

// possibleSources visits the feeds in a view's folders. It visits all feeds for a view of all, and while the listing cannot tell.
func possibleSources(r db.Reader, v *View) iter.Seq2[feeds.Feed, error] {
	return func(yield func(feeds.Feed, error) bool) {
		ids, err := listing.InFolders(r, v.Folders)
		if v.AllFeeds || errors.Is(err, listing.ErrUnlisted) {
			for row, err := range allFeeds.Scan(r, engine.Range{}) {
				if !yield(row.Value, err) {
					return
				}
			}
			return
		}
		if err != nil {
			yield(feeds.Feed{}, err)
			return
		}
		for _, id := range ids {
			if feed, err := catalog.Get(r, id); !db.Missing(err) && !yield(feed, err) {
				return
			}
		}
	}
}

// checkedSources is sourcesOf for a view that is yet to be saved.
func checkedSources(r db.Reader, v *View, known []string) ([]feeds.Feed, error) {
	for _, id := range v.Feeds {
		if feeds.IsView(id) {
			return nil, &Error{"feeds", fmt.Sprintf("%.30q is a view, and the sources of a view must be feeds", id)}
		}
		if id == "" || len(id) > engine.MaxKeySize {
			return nil, errNoFeed(id)
		}
	}
	sources, err := sourcesOf(r, v)
	if err != nil {
		return nil, err
	}
	if len(sources) > MaxSources && !v.AllFeeds {
		return nil, errSources("folders")
	}
	found := make(map[string]bool, len(sources))
	for i := range sources {
		found[sources[i].ID] = true
	}
	for _, id := range v.Feeds {
		if !found[id] && !slices.Contains(known, id) {
			return nil, errNoFeed(id)
		}
	}
	return sources, nil
}

func errNoFeed(id string) error {
	return &Error{"feeds", fmt.Sprintf("there is no feed with the id %.30q", id)}
}

// belongs reports whether a feed is one of the view's sources now. A source that is merged
// into another feed stays, as readers know its entries' ids, and stands in for that one.
func (b *build) belongs(feed *feeds.Feed) (bool, error) {
	follows := func(id string) bool { _, ok := b.state.Members[id]; return ok }
	switch {
	case feed.IsMerged() && !follows(feed.ID):
		return b.named[feed.ID] && !b.has(feed.Follows.ID), nil
	case b.named[feed.ID]:
		return true, nil
	case feed.IsMerged():
		survivor, err := db.OrZero(catalog.Get(b.reader, feed.Follows.ID))
		return (b.named[survivor.ID] && b.view.merges()) || b.view.covers(&survivor), err
	default:
		return b.view.covers(feed) && (follows(feed.ID) || !slices.ContainsFunc(feed.Merged, follows)), nil
	}
}

// has reports whether the view names a feed, or has it from a folder.
func (b *build) has(id string) bool {
	_, member := b.state.Members[id]
	return member || b.named[id]
}

// formatFor returns the format that lets the most entries keep their bytes, or
// zero if no source has a document yet. Few readers take JSON Feed, so that needs all to have it.
func formatFor(sources []feeds.Feed) document.Format {
	entries := map[document.Format]int{}
	for i := range sources {
		if feed := &sources[i]; feed.HasCopy() {
			entries[feed.Edition.Format] += feed.Edition.Entries
		}
	}
	switch _, json := entries[document.JSON]; {
	case len(entries) == 0:
		return 0
	case len(entries) == 1 && json:
		return document.JSON
	case entries[document.RSS] > entries[document.Atom]:
		return document.RSS
	default:
		return document.Atom
	}
}

// VisitSources counts those of the visits that are to views as visits to their sources, which so do not go idle.
func VisitSources(ctx context.Context, k *Keeper, visits []catalog.Visit) error {
	var passed []catalog.Visit
	for _, visit := range visits {
		if !feeds.IsView(visit.FeedID) {
			continue
		}
		sources, err := k.ViewSources(ctx, visit.FeedID)
		if err != nil {
			return err
		}
		for _, visit.FeedID = range sources {
			passed = append(passed, visit)
		}
	}
	return catalog.New(k.db, k.feeds).NoteVisits(ctx, passed)
}
