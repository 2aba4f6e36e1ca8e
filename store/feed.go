package store

import (
	"time"

	"feedweir/store/document"
)

// A Feed is everything small that is known about one feed.
type Feed struct {
	// ID is unguessable: knowing it is the right to read the feed.
	ID string `cbor:"id"`
	// URL is the address that is polled. Its query may hold a secret.
	URL string `cbor:"url"`
	// Former lists the addresses that the feed moved from, the enrolled one first.
	Former []string  `cbor:"former,omitempty"`
	Added  time.Time `cbor:"added"`
	// Kept marks a feed that the operator added. It is retried and listed even
	// if it never worked, while a reader's typing slip is forgotten.
	Kept bool `cbor:"kept,omitempty"`

	Settings Settings  `cbor:"settings"`
	Edition  Edition   `cbor:"edition"`
	Poll     PollState `cbor:"poll"`
	Push     PushState `cbor:"push"`
	Audience Audience  `cbor:"audience"`
}

// Settings are what the operator chose for a feed. Zero values mean the defaults.
type Settings struct {
	Title   string `cbor:"title,omitempty"`
	SiteURL string `cbor:"site,omitempty"`
	// Folders lists each place where the feed is filed, as a path of names.
	Folders     [][]string    `cbor:"folders,omitempty"`
	Strategy    string        `cbor:"strategy,omitempty"`
	Urgent      bool          `cbor:"urgent,omitempty"`
	MinInterval time.Duration `cbor:"min,omitempty"`
	MaxInterval time.Duration `cbor:"max,omitempty"`
	Paused      bool          `cbor:"paused,omitempty"`
	Request     Request       `cbor:"request,omitzero"`
}

// A Version numbers a feed's content. It is the Unix second of the change,
// raised if need be to stay above the one before, so it is also Last-Modified.
type Version int64

// Time returns the version as a modification time.
func (v Version) Time() time.Time { return time.Unix(int64(v), 0).UTC() }

// An Edition describes the document that readers get now.
type Edition struct {
	Version Version `cbor:"version,omitempty"`
	First   Version `cbor:"first,omitempty"`
	// Revision counts writes to the document's records, which are prepared
	// outside their transaction and must find them as they were.
	Revision int64 `cbor:"revision,omitempty"`

	Format  document.Format `cbor:"format,omitempty"`
	Size    int             `cbor:"size,omitempty"`
	Entries int             `cbor:"entries,omitempty"`
	Title   string          `cbor:"title,omitempty"`
	SiteURL string          `cbor:"site,omitempty"`
	// Self and Hubs are the publisher's, from the last poll's headers or else its body.
	Self  string         `cbor:"self,omitempty"`
	Hubs  []string       `cbor:"hubs,omitempty"`
	Hints document.Hints `cbor:"hints,omitzero"`

	LastNew time.Time `cbor:"last_new,omitzero"` // the date of the newest entry, or when it was found
	// Truncated says that the last polled document was cut off, and CutSum is then its digest.
	Truncated bool         `cbor:"truncated,omitempty"`
	CutSum    document.Sum `cbor:"cut_sum,omitzero"`
	// TurnedOver is when a poll last found none of the entries of the poll
	// before, so that some may have come and gone unseen.
	TurnedOver time.Time `cbor:"turned_over,omitzero"`

	Original OriginalInfo `cbor:"original,omitzero"`
	Archive  ArchiveInfo  `cbor:"archive,omitzero"`
}

// OriginalInfo describes the last polled document as it came.
type OriginalInfo struct {
	Sum         document.Sum `cbor:"sum"`
	ContentType string       `cbor:"type,omitempty"`
	// Apart says that it differs from the body, and so has a record of its own.
	Apart bool `cbor:"apart,omitempty"`
}

// PollState is what the poller remembers about a feed.
type PollState struct {
	Planned time.Time `cbor:"planned,omitzero"`
	Reason  string    `cbor:"reason,omitempty"` // why Planned is when it is
	// Safety replaces Planned while pushes work.
	Safety time.Time `cbor:"safety,omitzero"`
	// Nudge is a poll that a hub's ping asked for, and Nudged the last such poll.
	Nudge  time.Time `cbor:"nudge,omitzero"`
	Nudged time.Time `cbor:"nudged,omitzero"`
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

	// Doubts counts the polls in a row that looked like an outdated copy, and
	// Flaps how often such doubts lately proved right.
	Doubts int `cbor:"doubts,omitempty"`
	Flaps  int `cbor:"flaps,omitempty"`
}

// PushState is what the rest of the program needs to know about a feed's WebSub.
type PushState struct {
	// Until is when our subscription at the publisher's hub ends; zero if there is none.
	Until time.Time `cbor:"until,omitzero"`
	// Proven says that a push arrived, and no poll has since found what pushes missed.
	Proven bool `cbor:"proven,omitempty"`
	// Subscribers counts the subscriptions at our own hub.
	Subscribers int `cbor:"subscribers,omitempty"`
}

// A State sums a feed up in one word.
type State string

// The states of a feed.
const (
	StatePending State = "pending" // not fetched yet
	StatePushed  State = "pushed"
	StatePolled  State = "polled"
	StateFailing State = "failing"
	StatePaused  State = "paused"
	StateGone    State = "gone"
	StateIdle    State = "idle"
)

// States lists every state.
func States() []State {
	return []State{StatePushed, StatePolled, StatePending, StateFailing, StatePaused, StateGone, StateIdle}
}

// State returns the feed's state.
func (f *Feed) State() State {
	switch {
	case f.Settings.Paused:
		return StatePaused
	case f.Poll.Gone:
		return StateGone
	case f.Poll.Idle:
		return StateIdle
	case f.Poll.Failure != nil:
		return StateFailing
	case !f.HasCopy():
		return StatePending
	case f.Push.Proven:
		return StatePushed
	default:
		return StatePolled
	}
}

// HasCopy reports whether there is a document to serve.
func (f *Feed) HasCopy() bool { return f.Edition.Size > 0 }

// Active reports whether the feed is being kept up to date.
func (f *Feed) Active() bool { return !f.Settings.Paused && !f.Poll.Gone && !f.Poll.Idle }

// Stray reports whether a reader asked for the feed and it has never worked.
// A stray is retried only when asked for again, and takes no place under MaxFeeds.
func (f *Feed) Stray() bool { return !f.Kept && f.Edition.Version == 0 && f.Poll.Failure != nil }

// Host returns the publisher's host, which unlike the URL is safe to log.
func (f *Feed) Host() string { return hostOfNormal(f.URL) }

// Title returns the operator's name for the feed, else the publisher's, else its host.
func (f *Feed) Title() string {
	switch {
	case f.Settings.Title != "":
		return f.Settings.Title
	case f.Edition.Title != "":
		return f.Edition.Title
	default:
		return f.Host()
	}
}

// NextPoll returns when the feed is due and why, or zero if it is not polled.
// Its host's gap and pause may hold it up further.
func (f *Feed) NextPoll() (at time.Time, reason string) {
	poll := &f.Poll
	switch {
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
	at, reason = poll.Planned, poll.Reason
	safety := earlier(poll.Safety, f.Push.Until)
	if f.Push.Proven && !f.Push.Until.IsZero() && !poll.Safety.IsZero() && safety.After(at) {
		at, reason = safety, "The hub pushes this feed, so it only gets a safety poll."
	}
	if !poll.Nudge.IsZero() && poll.Nudge.Before(at) {
		return poll.Nudge, "The hub said that the feed changed, but not how."
	}
	return at, reason
}
