package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// Merge merges a feed into another, and returns that one.
func (s *DuplicateService) Merge(ctx context.Context, id, into string) (feeds.Feed, error) {
	feed, err := s.store.Merge(ctx, id, into)
	if err == nil {
		s.log.Info("the operator merged two feeds", "feed", feeds.LogID(id), "into", feeds.LogID(feed.ID))
	}
	return feed, err
}

// Unmerge makes a merged feed one of its own again.
func (s *DuplicateService) Unmerge(ctx context.Context, id string) (feeds.Feed, error) {
	feed, err := s.store.Feeds.Unmerge(ctx, id)
	if errors.Is(err, catalog.ErrNotMerged) {
		return feed, &Problem{Status: http.StatusConflict, Detail: err.Error()}
	} else if err == nil {
		s.log.Info("the operator undid a merge", "feed", feeds.LogID(id))
	}
	return feed, err
}

// BestFirst returns each feed that some ids still lead to, the best one to keep first.
// That is the one with the newest entry, as an old address often answers but is no longer updated.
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
	slices.SortFunc(all, func(a, b FeedSummary) int {
		return cmp.Or(trueFirst(a.State != feeds.StateGone, b.State != feeds.StateGone), b.LastNew.Compare(a.LastNew),
			trueFirst(works(a.State), works(b.State)), cmp.Compare(b.Readers, a.Readers), a.Added.Compare(b.Added))
	})
	return all, nil
}

func works(state feeds.State) bool { return state == feeds.StatePolled || state == feeds.StatePushed }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return 1
	}
}

// LackingIDs returns those of some feeds that have entries without ids.
func (s *DuplicateService) LackingIDs(ctx context.Context, among []FeedSummary) (lacking []FeedSummary, _ error) {
	for _, summary := range among {
		feed, err := db.OrZero(s.store.Feeds.Get(ctx, summary.ID))
		if err != nil {
			return nil, err
		}
		if feed.Edition.LacksIDs {
			lacking = append(lacking, summary)
		}
	}
	return lacking, nil
}
