package store

import (
	"context"
	"errors"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
	"feedweir/store/internal/engine"
	"feedweir/store/push"
)

// Migrate brings records that an earlier release wrote up to date. The store
// may be used meanwhile, and a run that is interrupted goes on where it stopped.
func (s *Store) Migrate(ctx context.Context) error {
	if err := s.restrictWebhooks(ctx); err != nil {
		return err
	}
	err := s.db.Migrate(ctx, []db.Migration{
		{Name: "wake-idle-feeds", Table: engine.Feeds, Apply: s.wakeIfIdle},
		listing.Migration(),
		{Name: "state-privacy", Table: engine.Feeds, Apply: s.feeds.StatePrivacy},
		{Name: "name-merged-feeds", Table: engine.Feeds, Apply: s.feeds.NameMerged},
	})
	return errors.Join(err, s.History.Migrate(ctx), s.Views.Migrate(ctx))
}

// wakeIfIdle lets the next claim decide afresh whether a feed is idle. Format
// version 1 gave up on a feed after 30 days, while history is promised for 90.
func (s *Store) wakeIfIdle(t *db.Tx, id string) error {
	feed, err := db.OrZero(catalog.Get(t, id))
	if err == nil && feed.Poll.Idle {
		_, err = db.OrZero(s.feeds.Change(t, id, func(feed *feeds.Feed) error {
			feed.Poll.Idle = false
			return nil
		}))
	}
	return err
}

// restrictWebhooks makes each webhook of an earlier release name the private feeds that it gets.
func (s *Store) restrictWebhooks(ctx context.Context) error {
	var ids []string
	for hook, err := range s.Push.Webhooks(ctx) {
		if err != nil {
			return err
		}
		if hook.Settings.Filter.Unrestricted {
			ids = append(ids, hook.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	var private []feeds.Feed
	for feed, err := range s.Feeds.All(ctx) {
		if err != nil {
			return err
		}
		if feed.Private() {
			private = append(private, feed)
		}
	}
	for _, id := range ids {
		_, err := db.OrZero(s.Push.ChangeWebhook(ctx, id, func(hook *push.Webhook) error {
			hook.Settings.Filter.Restrict(private)
			return nil
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
