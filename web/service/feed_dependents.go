package service

import (
	"cmp"
	"context"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// Dependents name what relies on some feeds or views.
type Dependents struct {
	// Merged has the feeds that were merged into them, each with the address that its readers have.
	Merged []string
	// Webhooks leaves out those that take all feeds.
	Views, Webhooks, Keys []string
}

// DependentsOf passes over a feed that is gone or damaged, as that must still be removable.
func (s *FeedService) DependentsOf(ctx context.Context, ids []string) (d Dependents, _ error) {
	var all []feeds.Feed
	for _, id := range ids {
		feed, err := s.store.Feeds.Get(ctx, id)
		if db.Missing(err) {
			continue
		} else if err != nil {
			return d, err
		}
		all = append(all, feed)
		if err := s.addDependents(ctx, &d, &feed); err != nil {
			return d, err
		}
	}
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return d, err
		}
		filter := hook.Settings.Filter
		if slices.ContainsFunc(all, func(feed feeds.Feed) bool { return namesFeed(filter.Feeds, filter.Folders, &feed) }) {
			d.Webhooks = append(d.Webhooks, cmp.Or(hook.Settings.Name, feeds.HostOf(hook.Settings.URL)))
		}
	}
	d.Views = slices.Compact(slices.Sorted(slices.Values(d.Views)))
	d.Keys = slices.Compact(slices.Sorted(slices.Values(d.Keys)))
	return d, nil
}

func namesFeed(ids []string, folders [][]string, feed *feeds.Feed) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return id == feed.ID || slices.Contains(feed.Merged, id) }) ||
		(!feed.Private() && feeds.FiledUnder(feed.Settings.Folders, folders))
}

func (s *FeedService) addDependents(ctx context.Context, d *Dependents, feed *feeds.Feed) error {
	for _, id := range feed.Merged {
		merged, err := s.store.Feeds.Get(ctx, id)
		if db.Missing(err) {
			continue
		} else if err != nil {
			return err
		}
		name := cmp.Or(merged.Unmerged.URL, merged.Title())
		d.Merged = append(d.Merged, name+", served at "+s.Base(ctx)+"/f/"+merged.OperatorAddress())
	}
	views, err := s.store.Views.Using(ctx, feed)
	if err != nil {
		return err
	}
	for _, view := range views {
		d.Views = append(d.Views, view.Name)
	}
	holders, err := s.store.Access.Holders(ctx, feed)
	for _, holder := range holders {
		d.Keys = append(d.Keys, holder.Key.Name)
	}
	return err
}
