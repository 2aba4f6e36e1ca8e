package events

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
)

const (
	alertStates = db.Table[alertState](engine.Alerts)
	statePrefix = "feed/"
)

// An alertState records the alerts already sent for a feed, so that none is sent twice.
// Only the holder of the feed's lock changes it.
type alertState struct {
	FeedID string `cbor:"feed"`
	// Down is when the trouble began that was announced as failing or gone.
	Down time.Time `cbor:"down,omitzero"`
	// Misaddressed says that the feed redirected from the start, so that its move is no news.
	Misaddressed bool `cbor:"misaddressed,omitempty"`
	// SilentAt is when the quiet since LastNew is to be announced; zero if it has been, or never is.
	LastNew  time.Time `cbor:"last_new,omitzero"`
	SilentAt time.Time `cbor:"silent_at,omitzero"`
}

func changeAlertState(t *db.Tx, id string, change func(*alertState) error) error {
	before, err := db.OrZero(alertStates.Get(t, statePrefix+id))
	if err != nil {
		return err
	}
	before.FeedID = id
	after := before
	if err := change(&after); err != nil || after == before {
		return err
	}
	return alertStates.Put(t, statePrefix+id, after)
}

// watched reports whether anyone is to hear of a feed's trouble. A reader's typing slip gets its error instead.
func watched(feed *feeds.Feed) bool {
	return feed.Edition.Version > 0 || feed.Kept || feed.Sharing.Followed
}

// noteFirstFetch logs the outcome of the first fetch of a feed that the operator added or a key follows.
func noteFirstFetch(t *db.Tx, before, after *feeds.Feed) error {
	if before == nil || after == nil || after.IsView() || before.Edition.Version > 0 || (!after.Kept && !after.Sharing.Followed) {
		return nil
	}
	was, _ := access.FirstFetch(before)
	event, ended := access.FirstFetch(after)
	if !ended || event.Type == was.Type {
		return nil
	}
	return changelog.Append(t, after, event)
}

// noteHealth announces what one change to a feed shows.
func noteHealth(t *db.Tx, before, after *feeds.Feed) error {
	if after == nil {
		return alertStates.Delete(t, statePrefix+before.ID)
	} else if before == nil || after.IsView() || after.IsMerged() || before.IsMerged() || !watched(after) {
		return nil
	}
	first := before.Edition.Version == 0
	moved := after.URL != before.URL
	misaddressed := first && after.Poll.MovedTo != ""
	gone := after.Poll.Gone && !before.Poll.Gone
	answers := before.Poll.Failure != nil && after.Poll.Succeeded.After(before.Poll.Succeeded)
	if !misaddressed && !gone && !answers && (first || !moved) {
		return nil
	}
	return changeAlertState(t, after.ID, func(s *alertState) (err error) {
		if moved && !first && !s.Misaddressed {
			message := "The feed has moved to a new address at " + after.Host() + "."
			err = announce(t, after, changelog.FeedMoved, changelog.Health{Message: message, From: before.URL, To: after.URL})
		}
		s.Misaddressed = misaddressed || s.Misaddressed && !moved
		if gone {
			s.Down = feeds.Earlier(feeds.Earlier(s.Down, after.Poll.FailingSince), t.Now)
			return errors.Join(err, announce(t, after, changelog.FeedGone, changelog.Health{Message: "The publisher says that the feed is gone.", Since: s.Down}))
		}
		return errors.Join(err, s.reviewRecovery(t, after))
	})
}

func (s *alertState) recovered(feed *feeds.Feed) bool {
	return !s.Down.IsZero() && feed.Poll.Failure == nil && feed.Poll.Succeeded.After(s.Down)
}

func (s *alertState) reviewRecovery(t *db.Tx, feed *feeds.Feed) error {
	if !s.recovered(feed) {
		return nil
	}
	since := s.Down
	s.Down = time.Time{}
	return announce(t, feed, changelog.FeedRecovered, changelog.Health{Message: "The feed works again.", Since: since})
}

// A checkup looks for what only the passing of time shows.
type checkup struct {
	now        time.Time
	alertAfter time.Duration
}

func (c checkup) failing(feed *feeds.Feed, s *alertState) bool {
	poll := &feed.Poll
	return s.Down.IsZero() && poll.Failure != nil && !poll.FailingSince.IsZero() && c.now.Sub(poll.FailingSince) >= c.alertAfter
}

// shortestSilence lets a busy site have a week's holiday, at the default --alert-after.
func (c checkup) shortestSilence() time.Duration { return 3 * c.alertAfter }

func (c checkup) mayBeSilent(feed *feeds.Feed, s *alertState) bool {
	lastNew := feed.Edition.LastNew
	heard := feed.Poll.Succeeded
	if feed.Poll.Failure != nil || lastNew.IsZero() || !feed.HasCopy() || heard.Sub(lastNew) < c.shortestSilence() {
		return false
	}
	return !s.LastNew.Equal(lastNew) || !s.SilentAt.IsZero() && heard.After(s.SilentAt)
}

func (c checkup) review(t *db.Tx, feed *feeds.Feed, s *alertState) error {
	switch {
	case c.failing(feed, s):
		s.Down = feed.Poll.FailingSince
		message := fmt.Sprintf("The feed has failed since %s: %s", s.Down.Format(dayLayout), feeds.HostsOnly(feed.Poll.Failure.Message))
		return announce(t, feed, changelog.FeedFailing, changelog.Health{Message: message, Since: s.Down, Cause: feed.Poll.Failure.Cause})
	case !c.mayBeSilent(feed, s):
		return s.reviewRecovery(t, feed)
	}
	if !s.LastNew.Equal(feed.Edition.LastNew) {
		headlines, err := db.OrZero(history.Headlines(t, feed.ID))
		if err != nil {
			return err
		}
		s.LastNew = feed.Edition.LastNew
		s.SilentAt = c.silentAt(feed, headlines)
	}
	if s.SilentAt.IsZero() || !feed.Poll.Succeeded.After(s.SilentAt) {
		return nil
	}
	s.SilentAt = time.Time{}
	message := fmt.Sprintf("The feed answers, but has had no new entry since %s, which is far longer than usual.", s.LastNew.Format(dayLayout))
	return announce(t, feed, changelog.FeedSilent, changelog.Health{Message: message, Since: s.LastNew})
}

const dayLayout = "2 January 2006"

// silentAt returns when a feed will have been quiet for four times the longest
// gap between its latest posts. It is zero for one with too few to show a
// habit, and for one that was silent already when it was added.
func (c checkup) silentAt(feed *feeds.Feed, headlines []feeds.Headline) time.Time {
	const fewestPosts, factor, longestHabit = 5, 4, 10 * 365 * 24 * time.Hour
	var posts []time.Time
	for _, headline := range headlines {
		posts = append(posts, feeds.PostTime(headline.Post))
	}
	slices.SortFunc(posts, time.Time.Compare)
	posts = slices.CompactFunc(posts, time.Time.Equal)
	if len(posts) < fewestPosts {
		return time.Time{}
	}
	quiet := c.shortestSilence()
	for i := range posts[1:] {
		quiet = max(quiet, factor*min(posts[i+1].Sub(posts[i]), longestHabit))
	}
	if at := feed.Edition.LastNew.Add(quiet); at.After(feed.Added) {
		return at
	}
	return time.Time{}
}
