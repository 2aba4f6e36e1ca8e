package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

const (
	// shownSourceTroubles is how many of a view's troubled sources are named.
	shownSourceTroubles = 20
	// fewSources is how many sources are cheaper to read than to look up among all troubled feeds.
	fewSources = 200

	stateRemoved feeds.State = "removed"
)

func troubledStates() []feeds.State {
	return []feeds.State{feeds.StateFailing, feeds.StateGone, feeds.StatePaused}
}

// SourceTroubles are the sources that bring a view nothing new.
type SourceTroubles struct {
	TroubledSources     []TroubledSource `json:"troubled_sources" doc:"The first 20. One that was removed is named until the view is next changed."`
	TroubledSourceCount int              `json:"troubled_source_count"`
}

// UnnamedTroubles counts the troubled sources that are not listed.
func (t SourceTroubles) UnnamedTroubles() int { return t.TroubledSourceCount - len(t.TroubledSources) }

// A TroubledSource is a source that fails, is paused or was removed.
type TroubledSource struct {
	ID    string      `json:"id,omitempty" doc:"It is left out for one that was removed."`
	Title string      `json:"title"`
	State feeds.State `json:"state" doc:"One of failing, gone, paused and removed."`
	Since time.Time   `json:"since,omitzero"`
}

func (s *ViewService) troublesOf(ctx context.Context, viewID string, sources []string) (SourceTroubles, error) {
	lost, err := s.store.Views.LostSources(ctx, viewID)
	if err != nil {
		return SourceTroubles{}, err
	}
	all := []TroubledSource{}
	for _, source := range lost {
		all = append(all, TroubledSource{Title: source.Title, State: stateRemoved, Since: source.At})
	}
	sources, err = s.mayBeTroubled(ctx, sources)
	if err != nil {
		return SourceTroubles{}, err
	}
	for _, id := range sources {
		feed, err := s.store.Feeds.Surviving(ctx, id)
		if db.Missing(err) {
			continue
		} else if err != nil {
			return SourceTroubles{}, err
		}
		if state := feed.State(); slices.Contains(troubledStates(), state) {
			all = append(all, TroubledSource{ID: feed.ID, Title: feed.Title(), State: state, Since: feed.Poll.FailingSince})
		}
	}
	slices.SortFunc(all, func(a, b TroubledSource) int { return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.Title, b.Title)) })
	return SourceTroubles{all[:min(len(all), shownSourceTroubles)], len(all)}, nil
}

// mayBeTroubled narrows many sources down, so that showing a view of all feeds does not read them all.
func (s *ViewService) mayBeTroubled(ctx context.Context, sources []string) ([]string, error) {
	if len(sources) <= fewSources {
		return sources, nil
	}
	troubled, err := s.store.Listing.ByTitle(ctx, troubledStates(), math.MaxInt)
	if errors.Is(err, listing.ErrUnlisted) {
		return sources, nil
	}
	slices.Sort(troubled)
	return slices.DeleteFunc(slices.Clone(sources), func(id string) bool {
		_, found := slices.BinarySearch(troubled, id)
		return !found
	}), err
}
