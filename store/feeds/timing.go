package feeds

import (
	"time"

	"feedweir/store/polling/visits"
)

// followerMemory is how long a feed counts as followed. The mark is renewed halfway.
const followerMemory = 48 * time.Hour

// IsTimedForReaders reports whether Poll.Timing is in force. It lapses when
// anything else plans the poll, and while pushes come in or must go out.
func (f *Feed) IsTimedForReaders() bool {
	due := f.Poll.Timing.Limits.Due
	return !due.IsZero() && due.Equal(f.Poll.Planned) && f.Active() && !f.Push.Proven && f.Push.Subscribers == 0 && !f.Sharing.Followed
}

// PollsOnVisit returns the time from which a reader's request starts the next poll, or zero for never.
func (f *Feed) PollsOnVisit() time.Time {
	if !f.IsTimedForReaders() {
		return time.Time{}
	}
	return f.Poll.Timing.OnVisit
}

// NeedsFollowerMark reports whether it is time to call MarkFollowed for the feed, if
// it is followed. A view or a merged feed always needs it, for those that are polled for it.
func (f *Feed) NeedsFollowerMark(now time.Time) bool {
	return f.IsView() || f.IsMerged() || (len(f.Poll.Visits.Times) > 0 && f.Poll.FollowedUntil.Sub(now) < followerMemory/2)
}

// MarkFollowed records that a webhook or a program waits for the feed's entries.
func (p *PollState) MarkFollowed(now time.Time) {
	p.FollowedUntil = now.Add(followerMemory)
	p.Timing = visits.Timing{}
}
