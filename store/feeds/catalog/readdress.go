package catalog

import (
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// A DuplicateError is an ErrDuplicate that names the other feed, so that a merge can be offered.
type DuplicateError struct{ FeedID string }

func (*DuplicateError) Error() string { return ErrDuplicate.Error() }
func (*DuplicateError) Unwrap() error { return ErrDuplicate }

// ChangeAddress makes a feed poll another address, and fetches that at once. Its id,
// history and subscribers stay, and both its old addresses and the new one find it.
// Change, unless nil, changes its settings in the same commit, and may run more than once.
func (c *Catalog) ChangeAddress(ctx context.Context, id string, to feeds.Address, change func(*feeds.Settings) error) (feeds.Feed, error) {
	return db.Commit(ctx, c.db, func(t *db.Tx) (feeds.Feed, error) {
		id, err := Polled(t, id)
		if err != nil {
			return feeds.Feed{}, err
		}
		before, after, err := draft(t, id, func(feed *feeds.Feed) error {
			if change != nil {
				if err := change(&feed.Settings); err != nil {
					return err
				}
			}
			feed.Settings.Request = feeds.WithCredentials(to, feed.Settings.Request)
			if to.URL != feed.URL {
				startOver(feed, t.Now)
			}
			feeds.Rename(feed, to)
			feed.Kept = true
			if !feed.Settings.Paused {
				feed.Poll.Requested = t.Now
			}
			return nil
		})
		if err == nil {
			err = c.writer.claimAddress(t, &after)
		}
		if err == nil {
			err = c.writer.Save(t, &before, &after)
		}
		return after, err
	})
}

// claimAddress frees a feed's address if only a stray has it, and fails if another feed does.
func (w *Writer) claimAddress(t *db.Tx, feed *feeds.Feed) error {
	key := feeds.AddressKey(feed.URL, feed.Settings.Request)
	id, err := lockAddressKey(t, key)
	if err != nil || id == "" || id == feed.ID {
		return err
	}
	switch other, err := db.OrNil(Lock(t, id)); {
	case err != nil:
		return err
	case other == nil:
		return addresses.Delete(t, key)
	case other.Stray():
		return w.Delete(t, id, (*feeds.Feed).Stray)
	case other.Follows.ID == feed.ID:
		return nil
	default:
		return &DuplicateError{survivorOf(other)}
	}
}

// startOver forgets what was learned of a feed's old server, and supersedes any poll under way there.
// A feed that is failing stays so until it works, or nobody would hear that it recovered.
func startOver(feed *feeds.Feed, now time.Time) {
	was := feed.Poll
	feed.Poll = feeds.PollState{
		Planned: now, Reason: "The feed has a new address.", Share: was.Share,
		Claims: was.Claims + 1, Started: was.Started, Succeeded: was.Succeeded,
		Failure: was.Failure, Failures: min(was.Failures, 1), FailingSince: was.FailingSince,
	}
	feed.Audience.LastRead = now
	feed.Search = feeds.Search{}
	feed.ForgetHubs()
}

// NoteFound stores what the search that began at a time found, unless the feed has been mended since.
func (c *Catalog) NoteFound(ctx context.Context, id string, search feeds.Search) error {
	_, err := c.change(ctx, id, func(feed *feeds.Feed, _ time.Time) {
		if feed.Search.At.Equal(search.At) {
			feed.Search = search
		}
	})
	return err
}
