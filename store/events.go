package store

import (
	"context"
	"errors"
	"time"

	"feedweir/store/events"
	"feedweir/store/events/changelog"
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

// VisitFollowed counts feeds as read if webhooks want their new entries, or programs
// have asked for them since the last call. It leaves out those that were read within fresh.
func (s *Store) VisitFollowed(ctx context.Context, fresh time.Duration) error {
	for hook, err := range s.Push.Webhooks(ctx) {
		if err != nil {
			return err
		} else if hook.Disabled == "" {
			s.Events.NoteReader(hook.Settings.Filter)
		}
	}
	visits, err := events.Followed(ctx, s.Events, fresh)
	if err != nil {
		return err
	}
	return errors.Join(s.NoteVisits(ctx, visits), s.MarkFollowed(ctx, visits))
}
