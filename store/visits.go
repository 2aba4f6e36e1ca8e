package store

import (
	"context"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling"
)

// LogVisits records when feeds were read, to time their polls by. To read a view is to read its sources.
func (s *Store) LogVisits(ctx context.Context, visits []polling.Visit) error {
	var all []polling.Visit
	for _, visit := range visits {
		ids, err := s.feedsBehind(ctx, visit.FeedID)
		if err != nil {
			return err
		}
		for _, id := range ids {
			all = append(all, polling.Visit{FeedID: id, At: visit.At, Indirect: id != visit.FeedID})
		}
	}
	return s.Polling.LogVisits(ctx, all)
}

// MarkFollowed keeps polls from waiting for readers, for the feeds and views that
// webhooks or programs follow, and for the sources of views that have subscribers.
func (s *Store) MarkFollowed(ctx context.Context, followed []catalog.Visit) error {
	var wanted []string
	for _, visit := range followed {
		wanted = append(wanted, visit.FeedID)
	}
	for id, err := range s.Polling.SubscribedViews(ctx) {
		if err != nil {
			return err
		}
		wanted = append(wanted, id)
	}
	var all []string
	for _, id := range wanted {
		ids, err := s.feedsBehind(ctx, id)
		if err != nil {
			return err
		}
		all = append(all, ids...)
	}
	return s.Polling.MarkFollowed(ctx, all)
}

// feedsBehind returns a view's sources, or a feed itself.
func (s *Store) feedsBehind(ctx context.Context, id string) ([]string, error) {
	if !feeds.IsView(id) {
		return []string{id}, nil
	}
	return db.OrZero(s.Views.ViewSources(ctx, id))
}
