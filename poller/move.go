package poller

import (
	"slices"
	"strings"
	"time"

	"feedweir/store/feeds"
)

const (
	movedRemark = "The feed moved for good, and is now polled at its new address."
	// retrialAfter is how long an announced address that did not work is left alone.
	retrialAfter = 24 * time.Hour
)

// mayMove is false if to poll an address would send it the feed's credentials, or send them in the clear.
func mayMove(feed *feeds.Feed, to string) bool {
	downgrade := strings.HasPrefix(feed.URL, "https:") && !strings.HasPrefix(to, "https:")
	return !feed.Settings.Request.Private() || (!downgrade && feeds.HostOf(to) == feed.Host())
}

// followMove adopts a permanent redirect's target once it has repeated and
// has given a feed. It returns a remark if it did.
func (a *attempt) followMove(feed *feeds.Feed) string {
	seen := feed.Poll.MovedTo
	moves := feed.Poll.Moves
	feed.Poll.MovedTo = ""
	feed.Poll.Moves = 0
	if a.trial || !a.reply.Permanent {
		return ""
	}
	to, err := feeds.ParseAddress(a.reply.URL)
	if err != nil || to.URL == feed.URL || !mayMove(feed, to.URL) {
		return ""
	}
	if seen != to.URL {
		moves = 0
	}
	if moves == 0 || a.reply.NotModified {
		feed.Poll.MovedTo = to.URL
		feed.Poll.Moves = moves + 1
		return ""
	}
	feed.Move(to)
	feed.Poll.Indirect = false
	return movedRemark
}

// followAnnouncement gives an address that the document names the care of a 301:
//
//	poll 1  the old address names the new one
//	poll 2  it does again, answers 304, or fails
//	poll 3  the trial: the new address is asked, and adopted if it gives a feed
//
// After a failed trial, polls go on at the old address.
func (a *attempt) followAnnouncement(feed *feeds.Feed, change feeds.Change, now time.Time) (remark string) {
	announced := &feed.Poll.Announced
	if announced.URL == "" && change.MovedTo == "" {
		return ""
	}
	to, err := feeds.ParseAddress(change.MovedTo)
	switch {
	case a.trial && (a.reply.URL == feed.URL || to.URL == feed.URL):
		announced.Seen = 0 // it is only another name for this address
		announced.Tried = now
		feed.Poll.ETag = ""
		feed.Poll.LastModified = ""
	case a.trial:
		feed.Move(feeds.Address{URL: announced.URL})
		*announced = feeds.Announcement{}
		return movedRemark
	case a.reply.NotModified || (err == nil && to.URL == announced.URL):
		announced.Seen++
	case err != nil || to.URL == feed.URL || to.URL == a.reply.URL || slices.Contains(feed.Former, to.URL):
		*announced = feeds.Announcement{}
	default:
		*announced = feeds.Announcement{URL: to.URL, Seen: 1}
	}
	if announced.URL == "" || mayMove(feed, announced.URL) {
		return ""
	}
	announced.Seen = 0
	feed.Search.Found = []string{announced.URL}
	return "The feed names a new address, which is not followed, as its credentials would go there too."
}

// awaitsTrial reports whether an announced address has yet to be tried for the first time.
func awaitsTrial(poll *feeds.PollState) bool {
	return poll.Announced.Seen > 0 && poll.Announced.Tried.IsZero()
}

func dueForTrial(feed *feeds.Feed) bool {
	poll := &feed.Poll
	announced := &feed.Poll.Announced
	repeated := announced.Seen > 1 || (announced.URL != "" && poll.Failure != nil)
	// The old address is asked between two trials, however seldom the feed is polled.
	rested := announced.Tried.IsZero() || (poll.Started.Sub(announced.Tried) >= retrialAfter && (announced.Seen > 1 || poll.Failures%2 == 0))
	return repeated && rested && mayMove(feed, announced.URL)
}

// noteFailedTrial returns the remark on an announced address that gave no feed, or an outdated one.
func noteFailedTrial(feed *feeds.Feed, failure *feeds.Failure, now time.Time) string {
	feed.Poll.Announced.Seen = 0
	feed.Poll.Announced.Tried = now
	if feed.Poll.Failure != nil {
		feed.Poll.Failures++
	}
	cause := "its document is empty or older than our copy"
	if failure != nil {
		cause = failure.Message
	}
	return "The feed names a new address, but stays where it is: " + cause
}
