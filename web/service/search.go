package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
	"feedweir/store/polling/hosts"
)

// SearchService finds, orders and counts feeds.
type SearchService struct {
	*Service
	states recentCounts
}

// findings are what a query finds.
type findings struct {
	counts StateCounts // in any state
	first  []string    // the ids of the first in its state, in its order
}

// total counts the findings in a query's state.
func (f *findings) total(q *FeedQuery) int {
	if q.State == "" {
		return f.counts.Total()
	}
	return f.counts[q.State]
}

// findFeeds answers a query in the cheapest way that can, with up to limit ids.
func (s *SearchService) findFeeds(ctx context.Context, q *FeedQuery, limit int) (findings, error) {
	found, err := s.lookUpFeeds(ctx, q, limit)
	if errors.Is(err, listing.ErrUnlisted) {
		found, err = s.searchItems(ctx, q, limit)
	}
	if errors.Is(err, listing.ErrUnlisted) {
		return s.scanFeeds(ctx, q, limit)
	}
	return found, err
}

// lookUpFeeds reads only the counts, and the start of the order by title.
func (s *SearchService) lookUpFeeds(ctx context.Context, q *FeedQuery, limit int) (findings, error) {
	if len(q.words) > 0 || q.Folder != "" || q.Host != "" || q.Sort != "title" || q.State == stateMissed {
		return findings{}, listing.ErrUnlisted
	}
	surveyed, err := s.lookUpSurvey(ctx)
	if err != nil {
		return findings{}, err
	}
	stored := slices.DeleteFunc(append(feeds.States(), stateStray), func(state feeds.State) bool { return !q.takesState(s.shownState(state), false) })
	ids, err := s.store.Listing.ByTitle(ctx, stored, limit)
	return findings{surveyed.states, ids}, err
}

// searchItems reads the listing's items, which lack only the next poll.
func (s *SearchService) searchItems(ctx context.Context, q *FeedQuery, limit int) (findings, error) {
	if q.Sort == "next" {
		return findings{}, listing.ErrUnlisted
	}
	r := s.newRanking(q, limit)
	err := s.store.Listing.Find(ctx, q.search(), func(item *listing.Item) { r.add(item, rankOf(item, q.Sort)) })
	return r.findings(), err
}

// scanFeeds reads every feed.
func (s *SearchService) scanFeeds(ctx context.Context, q *FeedQuery, limit int) (findings, error) {
	r := s.newRanking(q, limit)
	search := q.search()
	hosts := map[string]*hosts.Host{}
	for feed, err := range s.store.Feeds.All(ctx) {
		if err != nil {
			return findings{}, err
		}
		item := listing.ItemOf(&feed)
		if !search.Finds(item) {
			continue
		}
		rank := rankOf(item, q.Sort)
		if q.Sort == "next" {
			if hosts[item.Host] == nil {
				hosts[item.Host] = s.Feeds.hostOf(ctx, &feed)
			}
			rank = math.MaxInt64
			if at, _ := s.Feeds.nextPoll(&feed, hosts[item.Host]); !at.IsZero() {
				rank = at.UnixMilli()
			}
		}
		r.add(item, rank)
	}
	return r.findings(), nil
}

func rankOf(item *listing.Item, sort string) int64 {
	switch sort {
	case "newest":
		return -time.UnixMicro(item.LastNew).Unix()
	case "added":
		return -time.UnixMicro(item.Added).UnixMilli()
	case "readers":
		return -int64(item.Readers)
	default:
		return 0
	}
}

// A sortKey is all that is held of a feed while a list is put in order.
type sortKey struct {
	rank      int64
	title, id string
}

func (k sortKey) compare(other sortKey) int {
	return cmp.Or(cmp.Compare(k.rank, other.rank), strings.Compare(k.title, other.title), strings.Compare(k.id, other.id))
}

// A ranking counts the feeds that are found, and holds at most twice as many keys as are wanted.
type ranking struct {
	server      *SearchService
	query       *FeedQuery
	limit       int
	missedSince int64

	counts  StateCounts
	keys    []sortKey
	trimmed bool // the first limit keys are in order
}

func (s *SearchService) newRanking(q *FeedQuery, limit int) *ranking {
	return &ranking{server: s, query: q, limit: limit, missedSince: s.store.Now().Add(-missedFor).UnixMicro(), counts: StateCounts{}}
}

func (r *ranking) add(item *listing.Item, rank int64) {
	state := r.server.shownState(item.State)
	missed := item.TurnedOver > r.missedSince
	r.counts[state]++
	if missed {
		r.counts[stateMissed]++
	}
	key := sortKey{rank, item.Order, item.ID}
	if !r.query.takesState(state, missed) || (r.trimmed && key.compare(r.keys[r.limit-1]) > 0) {
		return
	}
	r.keys = append(r.keys, key)
	if len(r.keys)/2 >= r.limit {
		slices.SortFunc(r.keys, sortKey.compare)
		r.keys = r.keys[:r.limit]
		r.trimmed = true
	}
}

func (r *ranking) findings() findings {
	slices.SortFunc(r.keys, sortKey.compare)
	found := findings{counts: r.counts}
	for _, key := range r.keys[:min(len(r.keys), r.limit)] {
		found.first = append(found.first, key.id)
	}
	return found
}
