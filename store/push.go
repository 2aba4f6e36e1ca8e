package store

import (
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/tally"
)

// AcceptPush merges a hub's push into a feed. If the push is no use or says
// too little, it asks for a poll instead, as Nudge does with nudgeGap.
func (s *Store) AcceptPush(ctx context.Context, id string, arrival history.Arrival, nudgeGap time.Duration) (feeds.Change, error) {
	var change feeds.Change
	var posts []feeds.Post
	err := history.Accept(ctx, s.History, id, &arrival, true, func(t *db.Tx, update *history.Update) error {
		change = update.Change
		posts = update.Posts
		change.NeedsFetch = change.NeedsFetch || change.Rejected != nil
		_, err := s.feeds.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
			// A hub has none of our credentials, so it may have pushed only a teaser.
			if change.NeedsFetch || (change.Changed && feed.Settings.Request.Private()) {
				catalog.Nudge(feed, t.Now, nudgeGap)
			}
			if update.Awaited {
				feed.Poll.Awaited = feeds.Awaited{Since: t.Now, Gap: nudgeGap}
			}
			feed.Push.Proven = feed.Push.Proven || change.Changed || !change.NeedsFetch
			return update.Commit(t, feed, journal)
		})
		return err
	})
	if err != nil {
		return feeds.Change{}, err
	}
	tally.CountChange(s.Tally, id, change, posts, true)
	return change, nil
}

// longestLag is how long after its hub's push a feed is expected to show the entry.
const longestLag = 3 * time.Hour

// keepLooking follows a poll that did not find an awaited entry with another,
// at doubling waits. YouTube, for one, pushes a video before its feed has it.
func keepLooking(feed *feeds.Feed, change feeds.Change, now time.Time) {
	poll := &feed.Poll
	waited := now.Sub(poll.Awaited.Since)
	switch {
	case poll.Awaited.Since.After(poll.Started): // the push's own nudge is still to come
	case waited > longestLag || change.New > 0:
		poll.Awaited = feeds.Awaited{}
	case poll.Failure == nil:
		catalog.Nudge(feed, now.Add(waited), poll.Awaited.Gap)
	}
}
