package catalog

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// ErrNotMerged means that there is no merge to undo.
var ErrNotMerged = errors.New("this feed is not merged into another")

// Unmerge makes a merged feed one of its own again, with the address and settings
// that it had. It keeps the entries that it took in meanwhile, and stays private if it became so.
func (c *Catalog) Unmerge(ctx context.Context, id string) (feeds.Feed, error) {
	return db.Commit(ctx, c.db, func(t *db.Tx) (feeds.Feed, error) {
		before, err := Lock(t, id)
		if err != nil {
			return before, err
		}
		if !before.IsMerged() {
			return before, ErrNotMerged
		}
		_, err = db.OrZero(c.writer.Change(t, before.Follows.ID, func(survivor *feeds.Feed) error {
			dropMerged(survivor, &before)
			survivor.Settings.Folders = slices.DeleteFunc(slices.Clone(survivor.Settings.Folders), func(folder []string) bool {
				return slices.ContainsFunc(before.Unmerged.GaveFolders, func(given []string) bool { return slices.Equal(given, folder) })
			})
			return leaveToKeys(t, survivor)
		}))
		if err != nil {
			return before, err
		}
		after := unmerged(before)
		if err := leaveToKeys(t, &after); err != nil {
			return before, err
		}
		startOver(&after, t.Now)
		return after, c.writer.admit(t, &before, &after)
	})
}

// leaveToKeys takes a feed out of "all feeds" again, once those that brought it there are no longer merged into it.
func leaveToKeys(t *db.Tx, feed *feeds.Feed) error {
	if !feed.Sharing.JoinedByMerge {
		return nil
	}
	for _, id := range feed.Merged {
		merged, err := db.OrNil(Get(t, id))
		if err != nil {
			return err
		}
		if merged != nil && !merged.Sharing.KeysOnly && !merged.Sharing.JoinedByMerge {
			return nil
		}
	}
	feed.Sharing.KeysOnly = true
	feed.Sharing.JoinedByMerge = false
	return nil
}

func unmerged(feed feeds.Feed) feeds.Feed {
	was := feed.Unmerged
	if was.URL == "" { // an earlier release merged it, and kept only its addresses
		was = feeds.Unmerged{URL: feed.URL, Settings: feed.Settings}
		if len(feed.Former) > 0 {
			was.URL = feed.Former[len(feed.Former)-1]
		}
	}
	if was.URL != feed.URL {
		feed.Move(feeds.Address{URL: was.URL})
	}
	was.Settings.Private = feed.Private()
	was.Settings.Request = feed.Settings.Request
	feed.Settings = was.Settings
	feed.Follows = feeds.Following{}
	feed.Unmerged = feeds.Unmerged{}
	return feed
}

// dropMerged takes a merged feed out of its survivor.
func dropMerged(survivor, merged *feeds.Feed) {
	survivor.Push.Subscribers -= merged.Push.Subscribers
	survivor.Merged = slices.DeleteFunc(slices.Clone(survivor.Merged), func(id string) bool { return id == merged.ID })
	survivor.MergedNames = slices.DeleteFunc(slices.Clone(survivor.MergedNames), func(n feeds.Names) bool { return n.ID == merged.ID })
}

// NameMerged is the migration that lets a search find a feed by the names of those merged into it.
func (w *Writer) NameMerged(t *db.Tx, id string) error {
	feed, err := db.OrZero(Get(t, id))
	if err != nil || len(feed.Merged) == len(feed.MergedNames) {
		return err
	}
	_, err = db.OrZero(w.Change(t, id, func(feed *feeds.Feed) error {
		feed.MergedNames = nil
		for _, id := range feed.Merged {
			merged, err := db.OrZero(Get(t, id))
			if err != nil {
				return err
			}
			feed.MergedNames = append(feed.MergedNames, merged.Names())
		}
		return nil
	}))
	return err
}
