// Package feeds has the records that every part of the store speaks of: a feed
// and its address, settings and state. It does no I/O.
package feeds

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"feedweir/store/document"
)

// A Feed is everything small that is known about one feed.
type Feed struct {
	// ID names the feed. It is unguessable, as it is also the operator's address until NewAddress replaces that.
	ID         string `cbor:"id"`
	NewAddress string `cbor:"new_address,omitempty"`
	// URL is the address that is polled. Its query may hold a secret.
	URL string `cbor:"url"`
	// Former lists the addresses that the feed moved from, the enrolled one first.
	Former []string `cbor:"former,omitempty"`
	// Named lists the later addresses that the operator gave it. Each of them finds it too.
	Named []string  `cbor:"named,omitempty"`
	Added time.Time `cbor:"added"`
	// Kept marks a feed that the operator added. It is retried and listed even
	// if it never worked, while a reader's typing slip is forgotten.
	Kept bool `cbor:"kept,omitempty"`

	// Merged lists the feeds that were merged into this one, and Follows is set on each of those.
	Merged  []string  `cbor:"merged,omitempty"`
	Follows Following `cbor:"follows,omitzero"`
	// MergedNames lets a search for any of Merged find this feed, and Unmerged lets each be restored.
	MergedNames []Names  `cbor:"merged_names,omitempty"`
	Unmerged    Unmerged `cbor:"unmerged,omitzero"`

	Sharing Sharing `cbor:"sharing,omitzero"`

	Settings Settings `cbor:"settings"`
	// Inherited is a copy of its host's settings, so that a poll is planned from one record.
	Inherited HostSettings `cbor:"inherited,omitzero"`
	Edition   Edition      `cbor:"edition"`
	Poll      PollState    `cbor:"poll"`
	Push      PushState    `cbor:"push"`
	Audience  Audience     `cbor:"audience"`
	// Search is the one look at the site of a feed that has long been failing.
	Search Search `cbor:"search,omitzero"`
}

// Following is the state of a feed that was merged into another. It is no longer
// listed, counted or polled, but takes its documents from that one. It keeps its own
// history, so its readers' validators, subscriptions and entries' ids all stay good.
type Following struct {
	ID string `cbor:"id"` // of the feed that stayed
	// Through is the version of that feed which was last taken in; zero until the first.
	Through Version `cbor:"through,omitempty"`
}

// Unmerged is what a merge took from a feed.
type Unmerged struct {
	URL      string   `cbor:"url"`
	Settings Settings `cbor:"settings"`
	// GaveFolders are those that the survivor was not in before.
	GaveFolders [][]string `cbor:"gave_folders,omitempty"`
}

// Names are the texts that a search finds a feed by.
type Names struct {
	ID    string   `cbor:"id"`
	Texts []string `cbor:"texts"`
}

// Names returns the feed's titles and addresses, past ones too.
func (f *Feed) Names() Names {
	return Names{f.ID, append([]string{f.Settings.Title, f.Edition.Title, f.URL}, f.Former...)}
}

// IsMerged reports whether the feed was merged into another.
func (f *Feed) IsMerged() bool { return f.Follows.ID != "" }

// PushState is what the rest of the program needs to know about a feed's WebSub.
type PushState struct {
	// Until is when our subscription at the publisher's hub ends; zero if there is none.
	Until time.Time `cbor:"until,omitzero"`
	// Proven says that a push arrived, and no poll has since found what pushes missed.
	Proven bool `cbor:"proven,omitempty"`
	// Subscribers counts the subscriptions at our own hub, with those of the feeds merged into this one.
	Subscribers int `cbor:"subscribers,omitempty"`
}

// ForgetHubs ends the feed's subscription. Its next document is read afresh, even if the bytes are the same.
func (f *Feed) ForgetHubs() {
	f.Push.Proven = false
	f.Edition.Hubs = nil
	f.Edition.Original.Sum = document.Sum{}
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

// Active reports whether the feed is being kept up to date from its publisher.
func (f *Feed) Active() bool {
	return !f.Settings.Paused && !f.Poll.Gone && !f.Poll.Idle && !f.IsMerged()
}

// Stray reports whether a reader asked for the feed and it has never worked.
// A stray is retried only when asked for again, and takes no place under MaxFeeds.
func (f *Feed) Stray() bool {
	return !f.Kept && !f.Sharing.Followed && f.Edition.Version == 0 && f.Poll.Failure != nil
}

// Title returns the operator's name for the feed, else the publisher's, else its host.
func (f *Feed) Title() string {
	switch {
	case f.Settings.Title != "":
		return HideLogins(f.Settings.Title)
	case f.Edition.Title != "":
		return f.Edition.Title
	default:
		return f.Host()
	}
}

// NewID returns an unguessable id.
func NewID() string { return strings.ToLower(rand.Text()) }

// Digest stands in for a secret, as a key that does not reveal it.
func Digest(secret string) string {
	digest := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(digest[:16])
}
