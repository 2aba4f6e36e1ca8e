package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// survivors lists the ids of the feeds that others were merged into, under survivorKey and the id.
const (
	survivors   = db.Table[string](engine.Meta)
	survivorKey = "merged/"
)

// maxMerged lets one transaction write a feed and all that were merged into it.
const maxMerged = 12

// TopicUpkeep says that a host's settings changed, or that the feeds merged
// into the one whose id is the signal's key may have something to take in.
const TopicUpkeep = db.Topic(engine.Meta)

// ErrCannotMerge is wrapped by the errors that say why two feeds must stay apart.
var ErrCannotMerge = errors.New("the feeds cannot be merged")

func survivorOf(f *feeds.Feed) string { return cmp.Or(f.Follows.ID, f.ID) }

// Polled returns the id of the feed that is polled for an id: itself, or the one that it was merged into.
func Polled(r db.Reader, id string) (string, error) {
	feed, err := feedTable.Get(r, id)
	return survivorOf(&feed), err
}

// Surviving is Feed, but for a merged feed it returns the one that stayed.
func (c *Catalog) Surviving(ctx context.Context, id string) (feeds.Feed, error) {
	feed, err := c.Get(ctx, id)
	if err == nil && feed.IsMerged() {
		return c.Get(ctx, feed.Follows.ID)
	}
	return feed, err
}

// Survivors visits the ids of the feeds that others were merged into.
func Survivors(ctx context.Context, d *db.DB) iter.Seq2[string, error] {
	return survivors.Walk(ctx, d, survivorKey)
}

// CheckMerge says why one feed cannot be merged into another, if so.
func CheckMerge(from, into *feeds.Feed) error {
	var why string
	switch {
	case from.IsView() || into.IsView():
		why = "a view is not a feed"
	case from.ID == into.ID:
		why = "they are the same feed"
	case from.Private() != into.Private():
		why = "one is private and the other public, so the readers of one would see what is not meant for them"
	case from.Private() && (from.ClosedToKeys() || from.Settings.Request.Identity() != into.Settings.Request.Identity()):
		why = "they are private and do not share their credentials, so one account's readers could get the other's entries"
	case !into.HasCopy():
		why = "the one that is to stay has never been fetched"
	case len(from.Merged)+len(into.Merged) >= maxMerged:
		why = fmt.Sprintf("at most %d can be merged into one", maxMerged)
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrCannotMerge, why)
}

// Merge makes one feed follow another, and returns that one. To repeat it changes nothing.
func (w *Writer) Merge(t *db.Tx, fromID, intoID string) (feeds.Feed, error) {
	into, err := lockSurvivor(t, intoID)
	if err != nil {
		return into, err
	}
	from, err := lockSurvivor(t, fromID)
	if err != nil || (from.ID == into.ID && fromID != intoID) {
		return into, err
	}
	if err := CheckMerge(&from, &into); err != nil {
		return into, err
	}
	merged := slices.Concat([]string{from.ID}, from.Merged)
	uncounted := from.Push.Subscribers
	folders := feeds.JoinFolders(into.Settings.Folders, from.Settings.Folders)
	for _, id := range slices.Backward(merged) {
		before, err := Lock(t, id)
		if db.Missing(err) {
			continue
		} else if err != nil {
			return into, err
		}
		after := following(before, &into)
		if id == from.ID {
			after.Push.Subscribers = max(0, uncounted)
			after.Unmerged.GaveFolders = folders[len(into.Settings.Folders):]
		}
		uncounted -= after.Push.Subscribers
		if err := w.Save(t, &before, &after); err != nil {
			return into, err
		}
	}
	return w.Change(t, into.ID, func(feed *feeds.Feed) error {
		feed.Merged = slices.Concat(feed.Merged, merged)
		feed.MergedNames = slices.Concat(feed.MergedNames, []feeds.Names{from.Names()}, from.MergedNames)
		feed.Kept = feed.Kept || from.Kept
		if feed.Sharing.KeysOnly && !from.Sharing.KeysOnly {
			feed.Sharing.KeysOnly = false
			feed.Sharing.JoinedByMerge = true
		}
		feed.Sharing.Followed = feed.Sharing.Followed || from.Sharing.Followed
		feed.Settings.Folders = folders
		feed.Push.Subscribers += from.Push.Subscribers
		feed.Poll.Idle = false
		feed.Audience.Add(from.Audience.LastDay, t.Now)
		if !Overtook(feed, &from) && !feed.Settings.Paused {
			feed.Poll.Requested = t.Now
		}
		return nil
	})
}

// Overtook reports whether a feed is as fresh as one that is merged into it.
// Before that, its document would take the newest entries from the other's readers.
func Overtook(survivor, merged *feeds.Feed) bool {
	return !survivor.Poll.Succeeded.Before(merged.Poll.Succeeded) ||
		(!merged.Edition.LastNew.IsZero() && !survivor.Edition.LastNew.Before(merged.Edition.LastNew))
}

// AddID makes a free id a further address of a feed, as if a feed with that id had been merged into it.
// Past the limit on merges it does nothing.
func (w *Writer) AddID(t *db.Tx, to *feeds.Feed, id string) error {
	return w.addAlias(t, to, feeds.Feed{ID: id, Added: t.Now})
}

func (w *Writer) addAlias(t *db.Tx, to *feeds.Feed, alias feeds.Feed) error {
	_, err := w.Change(t, survivorOf(to), func(feed *feeds.Feed) error {
		if len(feed.Merged) >= maxMerged {
			return nil
		}
		feed.Merged = slices.Concat(feed.Merged, []string{alias.ID})
		feed.MergedNames = slices.Concat(feed.MergedNames, []feeds.Names{{ID: alias.ID}})
		feed.Sharing.Followed = feed.Sharing.Followed || alias.Sharing.Followed
		alias.URL = feed.URL
		alias = following(alias, feed)
		return w.Save(t, nil, &alias)
	})
	return err
}

func lockSurvivor(t *db.Tx, id string) (feeds.Feed, error) {
	feed, err := Lock(t, id)
	if err == nil && feed.IsMerged() {
		return Lock(t, feed.Follows.ID)
	}
	return feed, err
}

// following returns a feed as it is once merged into another.
func following(feed feeds.Feed, into *feeds.Feed) feeds.Feed {
	if !feed.IsMerged() {
		feed.Unmerged = feeds.Unmerged{URL: feed.URL, Settings: feed.Settings}
	}
	if feed.URL != into.URL {
		feed.Move(feeds.Address{URL: into.URL}) // which has its entries recognised under other ids
	}
	feed.Follows = feeds.Following{ID: into.ID}
	feed.Merged = nil
	feed.MergedNames = nil
	feed.Kept = true
	feed.Settings = feeds.Settings{Title: feed.Settings.Title, Request: feed.Settings.Request}
	shareTerms(&feed, into)
	feed.Poll = feeds.PollState{Claims: feed.Poll.Claims + 1, Succeeded: feed.Poll.Succeeded}
	feed.Push = feeds.PushState{Subscribers: feed.Push.Subscribers}
	feed.Search = feeds.Search{}
	return feed
}

// keepMerged is the observer that ties merged feeds to the one that they follow.
func (w *Writer) keepMerged(t *db.Tx, before, after *feeds.Feed) error {
	var was, is feeds.Feed
	if before != nil {
		was = *before
	}
	if after != nil {
		is = *after
	}
	switch {
	case was.IsMerged() && (after == nil || is.Follows.ID == was.Follows.ID):
		return w.tellSurvivor(t, &was, after)
	case len(is.Merged) > 0:
		if is.Edition.Version != was.Edition.Version || is.Poll.Succeeded != was.Poll.Succeeded || len(is.Merged) != len(was.Merged) {
			t.Signal(TopicUpkeep, is.ID)
		}
		if is.Terms() != was.Terms() {
			if err := w.passOnTerms(t, &is); err != nil {
				return err
			}
		}
		if len(was.Merged) == 0 {
			return survivors.Put(t, survivorKey+is.ID, is.ID)
		}
	case len(was.Merged) > 0:
		return survivors.Delete(t, survivorKey+was.ID)
	}
	return nil
}

// tellSurvivor counts a merged feed's readers and subscribers as those of the feed that is polled for them.
func (w *Writer) tellSurvivor(t *db.Tx, before, after *feeds.Feed) error {
	if after != nil && !after.HasCopy() && before.HasCopy() {
		t.Signal(TopicUpkeep, after.Follows.ID) // its document was damaged
	}
	if after != nil && after.Audience.LastRead.Equal(before.Audience.LastRead) &&
		after.Audience.LastDay.Equal(before.Audience.LastDay) && after.Push.Subscribers == before.Push.Subscribers {
		return nil
	}
	_, err := db.OrZero(w.Change(t, before.Follows.ID, func(feed *feeds.Feed) error {
		if after == nil {
			dropMerged(feed, before)
			return nil
		}
		feed.Push.Subscribers += after.Push.Subscribers - before.Push.Subscribers
		feed.Poll.Idle = false
		feed.Audience.Add(after.Audience.LastDay, t.Now)
		return nil
	}))
	return err
}

// shareTerms makes a merged feed as private as its survivor, and sends its readers to the same place.
func shareTerms(merged, survivor *feeds.Feed) {
	settings := &merged.Settings
	settings.RedirectTo = survivor.Settings.RedirectTo
	settings.RedirectTemporary = survivor.Settings.RedirectTemporary
	settings.Private = survivor.Private()
	switch {
	case !survivor.Private():
		settings.Request.Retired = ""
	case survivor.Settings.Request.Private() && !settings.Request.Private():
		settings.Request.Retired = merged.ID // so that its bare URL no longer finds it
	}
}

func (w *Writer) passOnTerms(t *db.Tx, survivor *feeds.Feed) error {
	for _, id := range survivor.Merged {
		before, err := db.OrNil(Lock(t, id))
		if err != nil {
			return err
		}
		if before == nil {
			continue
		}
		after := *before
		shareTerms(&after, survivor)
		if after.Terms() == before.Terms() {
			continue
		}
		if err := w.Save(t, before, &after); err != nil {
			return err
		}
	}
	return nil
}
