package feeds

import (
	"time"

	"feedweir/store/polling/ration"
	"feedweir/store/polling/visits"
)

// PollState is what the poller remembers about a feed.
type PollState struct {
	Planned time.Time `cbor:"planned,omitzero"`
	Reason  string    `cbor:"reason,omitempty"` // why Planned is when it is
	// Safety replaces Planned while pushes work.
	Safety time.Time `cbor:"safety,omitzero"`
	// Nudge is a poll that a hub's ping asked for, and Nudged the last such poll.
	Nudge  time.Time `cbor:"nudge,omitzero"`
	Nudged time.Time `cbor:"nudged,omitzero"`
	// Share is the feed's part in its host's requests.
	Share ration.Share `cbor:"share,omitzero"`
	// Visits is when the feed was read, and Timing may move Planned to suit them.
	// It does not before FollowedUntil, as a webhook or a program waits for entries.
	Visits        visits.Log    `cbor:"visits,omitzero"`
	Timing        visits.Timing `cbor:"timing,omitzero"`
	FollowedUntil time.Time     `cbor:"followed_until,omitzero"`
	// Awaited is set while polls look for an entry that a push only hinted at.
	Awaited Awaited `cbor:"awaited,omitzero"`
	// Requested is a poll that a person waits for. It goes ahead of the host's queue.
	Requested time.Time `cbor:"requested,omitzero"`

	// Claims counts the polls begun. Only the latest may store its result.
	Claims    int64     `cbor:"claims,omitempty"`
	Started   time.Time `cbor:"started,omitzero"`
	Succeeded time.Time `cbor:"succeeded,omitzero"`

	Failure      *Failure  `cbor:"failure,omitempty"`
	Failures     int       `cbor:"failures,omitempty"` // in a row
	FailingSince time.Time `cbor:"failing_since,omitzero"`
	Gone         bool      `cbor:"gone,omitempty"`
	Idle         bool      `cbor:"idle,omitempty"`
	// ErrorStatus is the error status that the last document came with, if any. Such a document only adds entries.
	ErrorStatus int `cbor:"error_status,omitempty"`

	ETag         string        `cbor:"etag,omitempty"`
	LastModified string        `cbor:"last_modified,omitempty"`
	Fresh        time.Duration `cbor:"fresh,omitempty"` // the publisher's max-age
	// Audited is the last poll that got or asked for a whole document. Until
	// DistrustedUntil all do, as the publisher answered 304 when it should not.
	Audited         time.Time `cbor:"audited,omitzero"`
	DistrustedUntil time.Time `cbor:"distrusted_until,omitzero"`
	// MovedTo is where the last Moves polls were permanently redirected.
	MovedTo string `cbor:"moved_to,omitempty"`
	Moves   int    `cbor:"moves,omitempty"`
	// Announced is the new address that the feed's own document names.
	Announced Announcement `cbor:"announced,omitzero"`
	// Workarounds are those that the server proved to need, and are kept until WorkaroundsUntil.
	// Once that has passed, the next poll finds out whether it still needs any.
	Workarounds      Workarounds `cbor:"workarounds,omitempty"`
	WorkaroundsUntil time.Time   `cbor:"workarounds_until,omitzero"`
	// Indirect says that the last poll was sent on by a document, such as a page with a meta refresh.
	Indirect bool `cbor:"indirect,omitempty"`

	// Doubts counts the polls in a row that looked like an outdated copy, and
	// Flaps how often such doubts lately proved right.
	Doubts int `cbor:"doubts,omitempty"`
	Flaps  int `cbor:"flaps,omitempty"`
}

// An Announcement is a move that a feed tells of in its document, as podcasts do.
type Announcement struct {
	URL string `cbor:"url"`
	// Seen counts the polls that told of it since URL was last tried, and Tried is when that was.
	Seen  int       `cbor:"seen,omitempty"`
	Tried time.Time `cbor:"tried,omitzero"`
}

// Workarounds is a set of ways to ask a server that cannot take the usual request. The values are stored.
type Workarounds uint8

// The workarounds.
const (
	Unconditional Workarounds = 1 << iota // no validators
	Unnegotiated                          // any type, and no compression
	Tolerant                              // HTTP/1.1, older TLS, and repairs to the reply's header
	Patient                               // a longer wait for a silent host
	Challenged                            // the password only in answer to a challenge
	AcceptHTML                            // an Accept header that names text/html
)

// A Search is a look for a failing feed's new place. The next success forgets it.
type Search struct {
	At time.Time `cbor:"at"`
	// Found lists the addresses to offer the operator, the likeliest first.
	Found []string `cbor:"found,omitempty"`
}

// Awaited is the search for an entry that was announced before the feed showed it.
type Awaited struct {
	Since time.Time     `cbor:"since"`
	Gap   time.Duration `cbor:"gap"` // the least between two polls
}

// NextPoll returns when the feed is due and why, or zero if it is not polled.
// Its host's gap and pause may hold it up further.
func (f *Feed) NextPoll() (at time.Time, reason string) {
	poll := &f.Poll
	switch {
	case f.IsView():
		return time.Time{}, "A view follows its sources."
	case f.IsMerged():
		return time.Time{}, "The feed follows the one that it was merged into."
	case !poll.Requested.IsZero():
		return poll.Requested, "Someone is waiting for this fetch."
	case f.Settings.Paused:
		return time.Time{}, "The feed is paused."
	case poll.Gone:
		return time.Time{}, "The publisher says that the feed is gone."
	case poll.Idle:
		return time.Time{}, "Nobody has read the feed for a long time. Polling resumes when someone does."
	case f.Stray():
		return time.Time{}, "The feed has never worked. It is tried again when a reader asks for it."
	}
	at = poll.Planned
	reason = poll.Reason
	if f.IsTimedForReaders() && !poll.Timing.At.IsZero() {
		at = poll.Timing.At
		reason = poll.Timing.Reason()
	}
	safety := Earlier(poll.Safety, f.Push.Until)
	if f.Push.Proven && !f.Push.Until.IsZero() && !poll.Safety.IsZero() && safety.After(at) {
		at = safety
		reason = "The hub pushes this feed, so it only gets a safety poll."
	}
	if !poll.Nudge.IsZero() && poll.Nudge.Before(at) {
		return poll.Nudge, "The hub said that the feed changed, but not how."
	}
	return at, reason
}

// Hasten makes the next poll due by a time, and ahead of its host's other routine polls.
func (p *PollState) Hasten(at time.Time, reason string) {
	p.Planned = Earlier(p.Planned, at)
	p.Reason = reason
	p.Share.Slack = time.Millisecond
}

// A Plan is when a feed is to be polled next.
type Plan struct {
	At     time.Time
	Reason string
	Safety time.Time // replaces At while pushes work
	Share  ration.Share
}

// A Planner works out a feed's Plan. It runs inside a transaction, and so does no I/O.
type Planner func(Feed, Journal) Plan
