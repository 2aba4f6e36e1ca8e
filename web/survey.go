package web

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// A survey counts all feeds, and has the ids of the latest few in each kind of trouble.
type survey struct {
	states          stateCounts
	failing, missed []string
}

func newSurvey() survey {
	found := survey{states: stateCounts{}}
	for _, state := range listStates() {
		found.states[state] = 0
	}
	return found
}

// survey visits every feed only while the store has not listed them all, as after an upgrade.
func (s *Server) survey(ctx context.Context) (survey, error) {
	found, err := s.lookUpSurvey(ctx)
	if errors.Is(err, listing.ErrUnlisted) {
		return s.scanSurvey(ctx)
	}
	return found, err
}

func (s *Server) countStates(ctx context.Context) (stateCounts, error) {
	found, err := s.survey(ctx)
	return found.states, err
}

func (s *Server) lookUpSurvey(ctx context.Context) (survey, error) {
	summary, err := s.store.Listing.Summarise(ctx, s.store.Now().Add(-missedFor), shownTroubles)
	found := newSurvey()
	for state, feeds := range summary.States {
		found.states[s.shownState(state)] += feeds
	}
	found.states[stateMissed], found.failing, found.missed = summary.TurnedOver, summary.Failing, summary.Missed
	return found, err
}

func (s *Server) scanSurvey(ctx context.Context) (survey, error) {
	found, now := newSurvey(), s.store.Now()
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
	found.failing, found.missed = failing.ids(), missed.ids()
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
