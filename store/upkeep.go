package store

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

// Merge makes one feed follow another, in one commit, and returns the one that stays.
// Both ids go on being served, and only the one that stays is polled.
func (s *Store) Merge(ctx context.Context, id, into string) (feeds.Feed, error) {
	feed, err := db.Commit(ctx, s.db, func(t *db.Tx) (feeds.Feed, error) { return s.feeds.Merge(t, id, into) })
	if err == nil {
		_ = s.UpdateMerged(ctx, feed.ID) // failing that, the poller's next pass does it
	}
	return feed, err
}

// UpdateMerged brings the feeds that were merged into one up to date with it; with
// no id, all merged feeds. It compares versions, so it may be repeated or run on many nodes.
func (s *Store) UpdateMerged(ctx context.Context, id string) (err error) {
	if id == "" {
		for id, failure := range catalog.Survivors(ctx, s.db) {
			if failure != nil {
				return failure
			}
			err = errors.Join(err, s.UpdateMerged(ctx, id))
		}
		return err
	}
	survivor, err := db.OrZero(s.Feeds.Get(ctx, id))
	for _, merged := range survivor.Merged {
		for behind := true; behind; {
			var failure error
			behind, failure = db.OrZero(s.follow(ctx, merged, &survivor))
			err = errors.Join(err, failure)
		}
	}
	return err
}

// follow gives a merged feed what a reader of the survivor would get, as if it had polled that.
func (s *Store) follow(ctx context.Context, id string, survivor *feeds.Feed) (behind bool, _ error) {
	merged, err := s.Feeds.Get(ctx, id)
	if err != nil || !survivor.HasCopy() || merged.Follows.ID != survivor.ID {
		return false, err
	}
	since := merged.Follows.Through
	switch {
	case !merged.HasCopy():
		since = survivor.Edition.Version
	case since == 0 && catalog.Overtook(survivor, &merged):
		since = feeds.Version(merged.Poll.Succeeded.Unix()) // its readers also get what they missed while it failed
	case since == 0 || since >= survivor.Edition.Version:
		return false, nil
	}
	reading, err := s.History.CatchUp(ctx, survivor.ID, since)
	if err != nil {
		return false, err
	}
	source := document.Source{URL: survivor.URL, ContentType: reading.Body.ContentType()}
	arrival := history.Arrival{Content: history.Bytes(reading.Body.Bytes), Source: source}
	err = history.Accept(ctx, s.History, id, &arrival, false, func(t *db.Tx, update *history.Update) error {
		_, err := s.feeds.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
			if feed.Follows != merged.Follows {
				return nil // another node was quicker
			}
			feed.Follows.Through = reading.Through
			return update.Commit(t, feed, journal)
		})
		return errors.Join(err, update.Change.Rejected)
	})
	return err == nil && reading.Through < reading.Feed.Edition.Version, err
}

// PurgeEntry deletes the entries with an id from a feed, from those merged with it, and so from their views.
func (s *Store) PurgeEntry(ctx context.Context, feedID, entryID string) error {
	survivor, err := s.Feeds.Surviving(ctx, feedID)
	if err != nil {
		return err
	}
	// Each may know the entry by another id. So all are visited twice, the second time with the keys that the others told of.
	all := append([]string{survivor.ID}, survivor.Merged...)
	var keys []document.Sum
	for _, id := range slices.Concat(all, all) {
		purged, err := s.History.Purge(ctx, id, entryID, keys)
		if err != nil && !errors.Is(err, db.ErrNotFound) && !errors.Is(err, history.ErrNoCopy) {
			return err
		}
		keys = append(keys, purged...)
	}
	if len(keys) == 0 {
		return history.ErrNoEntry
	}
	return nil
}
