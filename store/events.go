package store

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/work"
)

// EventTypes lists every type of event that is logged.
func EventTypes() []changelog.EventType {
	return []changelog.EventType{
		changelog.EntryNew, changelog.EntryUpdated, changelog.EntryRetracted,
		changelog.FeedReady, changelog.FeedFailing, changelog.FeedRecovered, changelog.FeedGone, changelog.FeedMoved, changelog.FeedSilent,
	}
}

// SweepKeys deletes what revoked keys and expired events have left, and indexes the keys' new events.
func (s *Store) SweepKeys(ctx context.Context) error {
	return errors.Join(s.Access.Sweep(ctx), s.Events.PruneIndex(ctx), s.Events.Index(ctx, time.Minute))
}

// FollowersTask calls VisitFollowed every so often, and at once for a new webhook, program or subscriber of a view.
func (s *Store) FollowersTask(every, fresh time.Duration) work.Task {
	// Resting keeps a program whose filter always differs from taking much of the node's time.
	const restFactor = 10
	visit := func(ctx context.Context) error {
		began := time.Now()
		err := s.VisitFollowed(ctx, fresh)
		work.Sleep(ctx, min(restFactor*time.Since(began), every))
		return err
	}
	return work.Task{Name: "visit the feeds that are followed", Topic: events.TopicFollowers, Every: every, Do: visit}
}

// VisitFollowed counts feeds as read, and keeps their polls from waiting for readers, if webhooks or the subscribers
// of views want their new entries, or programs have asked for them since the last call. A read counts for fresh.
func (s *Store) VisitFollowed(ctx context.Context, fresh time.Duration) error {
	var filters []events.Filter
	for hook, err := range s.Push.Webhooks(ctx) {
		if err != nil {
			return err
		} else if hook.Disabled == "" {
			filters = append(filters, hook.Settings.Filter)
		}
	}
	for id, err := range s.Polling.SubscribedViews(ctx) {
		if err != nil {
			return err
		}
		filters = append(filters, events.Filter{Feeds: []string{id}})
	}
	visits, err := events.Followed(ctx, s.Events, filters, s.viewSources, fresh)
	ids := make([]string, len(visits))
	for i, visit := range visits {
		ids[i] = visit.FeedID
	}
	return errors.Join(err, s.Feeds.NoteVisits(ctx, visits), s.Polling.MarkFollowed(ctx, ids))
}

func (s *Store) viewSources(ctx context.Context, id string) (*events.Filter, error) {
	view, err := db.OrZero(s.Views.Get(ctx, id))
	if !view.AllFeeds && len(view.Feeds)+len(view.Folders) == 0 {
		return nil, err // an empty filter would pick all feeds
	}
	return &events.Filter{Feeds: view.Feeds, Folders: view.Folders, AllFeeds: view.AllFeeds}, nil
}
