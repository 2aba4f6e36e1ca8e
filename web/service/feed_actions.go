package service

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/web/internal/words"
)

// An Action is done to one feed or to many.
type Action string

// The actions. The last two only open a form.
const (
	ActionFetch  Action = "fetch"
	ActionPause  Action = "pause"
	ActionResume Action = "resume"
	ActionRemove Action = "remove"
	ActionChange Action = "change"
	ActionMerge  Action = "merge"
)

// Act does an action to one feed. After a removal the feed is blank.
func (s *FeedService) Act(ctx context.Context, what Action, id string) (feeds.Feed, error) {
	if feed, err := s.store.Feeds.Get(ctx, id); err == nil && feed.IsView() {
		return feeds.Feed{}, db.ErrNotFound
	}
	switch what {
	case ActionFetch:
		return s.parts.Poller.FetchNow(ctx, id)
	case ActionPause:
		return s.parts.Poller.Configure(ctx, id, func(settings *feeds.Settings) error {
			settings.Paused = true
			return nil
		})
	case ActionResume:
		return s.parts.Poller.Resume(ctx, id)
	default:
		err := s.store.Remove(ctx, id)
		if err == nil {
			s.log.Info("the operator removed a feed", "feed", feeds.LogID(id))
		}
		return feeds.Feed{}, err
	}
}

// A BulkAction is one action on many feeds.
type BulkAction struct {
	Action Action   `json:"action" required:"true" enum:"fetch,pause,resume,remove"`
	IDs    []string `json:"ids"`
}

// BulkResult counts the feeds acted on, and names those that were not found.
type BulkResult struct {
	Done    int      `json:"done"`
	Missing []string `json:"missing"`
}

// ActOnAll does an action to each of some feeds.
func (s *FeedService) ActOnAll(ctx context.Context, b BulkAction) (BulkResult, error) {
	result := BulkResult{Missing: []string{}}
	if actions := []Action{ActionFetch, ActionPause, ActionResume, ActionRemove}; !slices.Contains(actions, b.Action) {
		return result, Invalid("action must be one of %v", actions)
	} else if len(b.IDs) > MaxPerPage {
		return result, Invalid("one action may take at most %s feeds", words.Number(MaxPerPage))
	}
	for _, id := range b.IDs {
		switch _, err := s.Act(ctx, b.Action, id); {
		case errors.Is(err, db.ErrNotFound):
			result.Missing = append(result.Missing, id)
		case err != nil:
			return result, err
		default:
			result.Done++
		}
	}
	return result, nil
}
