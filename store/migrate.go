package store

import (
	"context"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
	"feedweir/store/internal/engine"
)

// Migrate brings records that an earlier release wrote up to date. The store
// may be used meanwhile, and a run that is interrupted goes on where it stopped.
func (s *Store) Migrate(ctx context.Context) error {
	return s.db.Migrate(ctx, []db.Migration{
		{Name: "wake-idle-feeds", Table: engine.Feeds, Apply: s.wakeIfIdle},
		listing.Migration(),
	})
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
