package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// recentCounts keeps counts that took long to make, so that however often they
// are asked for, making them takes a small share of one core.
type recentCounts struct {
	mu     sync.Mutex
	counts StateCounts
	until  time.Time
}

func (c *recentCounts) get(ctx context.Context, count func(context.Context) (StateCounts, error)) (StateCounts, error) {
	const quick, restFactor = 50 * time.Millisecond, 30
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	if began.Before(c.until) {
		return c.counts, nil
	}
	counts, err := count(ctx)
	if took := time.Since(began); err == nil && took > quick {
		c.counts = counts
		c.until = began.Add(min(restFactor*took, time.Minute))
	}
	return counts, err
}

// A survey counts all feeds, and has the ids of the latest few in each kind of trouble.
type survey struct {
	states          StateCounts
	failing, missed []string
}

func newSurvey() survey {
	found := survey{states: StateCounts{}}
	for _, state := range ListStates() {
		found.states[state] = 0
	}
	return found
}

// survey visits every feed only while the store has not listed them all, as after an upgrade.
func (s *SearchService) survey(ctx context.Context) (survey, error) {
	found, err := s.lookUpSurvey(ctx)
	if errors.Is(err, listing.ErrUnlisted) {
		return s.scanSurvey(ctx)
	}
	return found, err
}

func (s *SearchService) countStates(ctx context.Context) (StateCounts, error) {
	found, err := s.survey(ctx)
	return found.states, err
}

func (s *SearchService) lookUpSurvey(ctx context.Context) (survey, error) {
	summary, err := s.store.Listing.Summarise(ctx, s.store.Now().Add(-missedFor), shownTroubles)
	found := newSurvey()
	for state, feeds := range summary.States {
		found.states[s.shownState(state)] += feeds
	}
	found.states[stateMissed] = summary.TurnedOver
	found.failing = summary.Failing
	found.missed = summary.Missed
	return found, err
}

func (s *SearchService) scanSurvey(ctx context.Context) (survey, error) {
	found := newSurvey()
	now := s.store.Now()
	var failing, missed shortlist
	for feed, err := range s.store.Feeds.All(ctx) {
		if err != nil {
			return found, err
		}
		s.countIn(found.states, &feed, now)
		if state := s.stateOf(&feed); state == feeds.StateFailing || state == feeds.StateGone {
			failing.offer(trouble{feed.Poll.FailingSince, feed.ID})
		}
		if mayHaveMissed(&feed, now) {
			missed.offer(trouble{feed.Edition.TurnedOver, feed.ID})
		}
	}
	found.failing = failing.ids()
	found.missed = missed.ids()
	return found, nil
}

type trouble struct {
	since  time.Time
	feedID string
}

// A shortlist keeps the latest few troubles.
type shortlist []trouble

func (l *shortlist) offer(t trouble) {
	i, _ := slices.BinarySearchFunc(*l, t, func(a, b trouble) int {
		return cmp.Or(b.since.Compare(a.since), strings.Compare(a.feedID, b.feedID))
	})
	*l = slices.Insert(*l, i, t)[:min(len(*l)+1, shownTroubles)]
}

func (l *shortlist) ids() (ids []string) {
	for _, t := range *l {
		ids = append(ids, t.feedID)
	}
	return ids
}

// RecentStates counts feeds by state. With very many feeds the counts may be a minute old.
func (s *SearchService) RecentStates(ctx context.Context) (StateCounts, error) {
	return s.states.get(ctx, s.countStates)
}
