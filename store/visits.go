package store

import (
	"context"

	"feedweir/store/db"
	"feedweir/store/feeds"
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

// feedsBehind returns a view's sources, or a feed itself.
func (s *Store) feedsBehind(ctx context.Context, id string) ([]string, error) {
	if !feeds.IsView(id) {
		return []string{id}, nil
	}
	return db.OrZero(s.Views.ViewSources(ctx, id))
}
