package store

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/ration"
	"feedweir/store/tally"
)

// ErrSuperseded means that a poll's result came too late to be stored: its feed
// was claimed again, removed, or set to be fetched in another way.
var ErrSuperseded = errors.New("the poll was superseded")

// A PollResult is what a claimed poll brought.
type PollResult struct {
	Arrival *history.Arrival // nil for a failure or a 304
	Sent    time.Time        // when the request left; zero if nobody was contacted
	Pause   *hosts.Pause
	HostGap time.Duration
	Quota   ration.Quota // what the rate-limit headers of the feed's host said
	// Conclude records the outcome and plans the next poll, in the transaction
	// that stores the document. It may run more than once.
	Conclude func(*feeds.Feed, *feeds.Journal, feeds.Change)
}

// A Finish is the result of FinishPoll.
type Finish struct {
	Feed   feeds.Feed
	Change feeds.Change
	// OutageSince is set when this poll succeeded after several of its host's
	// feeds had begun to fail together at that time.
	OutageSince time.Time
}

// FinishPoll stores a poll's document, validators and next due time together,
// and frees its place at the host.
func (s *Store) FinishPoll(ctx context.Context, claim *polling.Claim, result PollResult) (Finish, error) {
	var finish Finish
	var posts []feeds.Post
	var superseded bool
	commit := func(t *db.Tx, update *history.Update) error {
		finish = Finish{Change: update.Change}
		posts = update.Posts
		// The publisher was asked, so this holds even if the result is dropped.
		host, err := polling.Release(t, claim, result.Sent, result.Pause, result.HostGap, result.Quota)
		if err != nil {
			return err
		}
		finish.Feed, err = s.feeds.ChangeWithJournal(t, claim.Feed.ID, func(feed *feeds.Feed, journal *feeds.Journal) error {
			if feed.Poll.Claims != claim.Feed.Poll.Claims {
				return ErrSuperseded
			}
			if err := update.Commit(t, feed, journal); err != nil {
				return err
			}
			if !claim.Feed.HasCopy() {
				feed.Poll.Requested = time.Time{} // whoever asked meanwhile wanted this very fetch
			}
			result.Conclude(feed, journal, update.Change)
			if update.Recheck {
				feed.Poll.ETag = ""
				feed.Poll.LastModified = ""
			}
			keepLooking(feed, update.Change, t.Now)
			return nil
		})
		superseded = errors.Is(err, ErrSuperseded) || db.Missing(err)
		if superseded {
			return nil
		}
		finish.OutageSince = host.NoteOutcome(&finish.Feed)
		return err
	}
	var err error
	if result.Arrival == nil {
		err = polling.FinishInBatch(ctx, s.Polling, claim, func(t *db.Tx) error { return commit(t, &history.Update{}) })
	} else {
		err = history.Accept(ctx, s.History, claim.Feed.ID, result.Arrival, false, commit)
	}
	if err != nil {
		return Finish{}, err
	}
	if superseded {
		return Finish{}, ErrSuperseded
	}
	tally.CountChange(s.Tally, claim.Feed.ID, finish.Change, posts, false)
	return finish, nil
}
