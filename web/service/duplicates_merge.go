package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// Merge merges a feed into another, and returns that one.
func (s *DuplicateService) Merge(ctx context.Context, id, into string) (feeds.Feed, error) {
	feed, err := s.store.Merge(ctx, id, into)
	if err == nil {
		s.log.Info("the operator merged two feeds", "feed", feeds.LogID(id), "into", feeds.LogID(feed.ID))
	}
	return feed, err
}

// BestFirst returns each feed that some ids still lead to, the best one to keep first.
func (s *DuplicateService) BestFirst(ctx context.Context, ids []string) ([]FeedSummary, error) {
	all := []FeedSummary{}
	for _, id := range ids {
		feed, err := s.Feeds.Get(ctx, id)
		if errors.Is(err, db.ErrNotFound) || slices.ContainsFunc(all, func(f FeedSummary) bool { return f.ID == feed.ID }) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, s.Feeds.Summarise(ctx, &feed))
	}
	broken := func(feed FeedSummary) int {
		if feed.State == feeds.StatePolled || feed.State == feeds.StatePushed {
			return 0
		}
		return 1
	}
	slices.SortFunc(all, func(a, b FeedSummary) int {
		return cmp.Or(cmp.Compare(broken(a), broken(b)), cmp.Compare(b.Readers, a.Readers), a.Added.Compare(b.Added))
	})
	return all, nil
}
