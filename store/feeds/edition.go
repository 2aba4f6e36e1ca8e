package feeds

import (
	"time"

	"feedweir/store/document"
)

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
	// HistoryChanged is when the history last changed but the window did not. No Version has its number.
	HistoryChanged Version `cbor:"history_changed,omitempty"`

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
	// Newest is a time that no stored entry ranks after, in Unix seconds.
	Newest int64 `cbor:"newest,omitempty"`
	// LacksIDs says that some entries have no id, so that readers may show them again if their links change.
	LacksIDs bool `cbor:"lacks_ids,omitempty"`
	// Truncated says that the last polled document was cut off, and CutSum is then its digest.
	Truncated bool         `cbor:"truncated,omitempty"`
	CutSum    document.Sum `cbor:"cut_sum,omitzero"`
	// CharsetProblem tells the operator why some of the last polled text did not decode.
	CharsetProblem string `cbor:"charset_problem,omitempty"`
	// TurnedOver is when a poll last found none of the entries of the poll
	// before, so that some may have come and gone unseen.
	TurnedOver time.Time `cbor:"turned_over,omitzero"`

	Original OriginalInfo `cbor:"original,omitzero"`
	Archive  ArchiveInfo  `cbor:"archive,omitzero"`
}

// HistoryVersion numbers all that is kept of the feed, as Version does its window.
func (e *Edition) HistoryVersion() Version { return max(e.Version, e.HistoryChanged) }

// NextVersion returns the number of the next change.
func (e *Edition) NextVersion(now time.Time) Version {
	return max(e.HistoryVersion()+1, Version(now.Unix()))
}

// NoteHistoryChange gives the history a new version, and leaves the window's readers alone.
func (e *Edition) NoteHistoryChange(now time.Time) { e.HistoryChanged = e.NextVersion(now) }

// OriginalInfo describes the last polled document as it came.
type OriginalInfo struct {
	Sum         document.Sum `cbor:"sum"`
	ContentType string       `cbor:"type,omitempty"`
	// Apart says, in format versions 1 and 2, that it differs from the body and so has a record of its own.
	Apart bool `cbor:"apart,omitempty"`
}

// ArchiveInfo describes the entries outside a feed's window. A page of the archive is
// named after the version with which its last entries left, so what an address shows
// does not change as the page fills.
type ArchiveInfo struct {
	// Last, Entries and Format are those of the newest page. Last is zero if the archive is empty.
	Last    Version         `cbor:"last"`
	Entries int             `cbor:"entries"`
	Format  document.Format `cbor:"format"`
	// Oldest is when the retention of the first to expire began, in Unix seconds; zero if none will.
	Oldest int64 `cbor:"oldest,omitempty"`
	// Hidden counts the entries that are held or withdrawn.
	Hidden int `cbor:"hidden,omitempty"`
}

// A Change is what an arrival did.
type Change struct {
	// Rejected says why the bytes were no use. It wraps document.ErrNotFeed or document.ErrLimit.
	Rejected error
	// Doubted says that a polled document looked empty or outdated, and could only add to our copy.
	Doubted bool
	// Truncated says that it was cut off, so that only its whole entries were merged.
	Truncated bool
	// NeedsFetch says that a push hinted at more than could be taken from it.
	NeedsFetch bool

	// MovedTo is the new address that a polled document announces, if any.
	MovedTo string

	Changed                bool // readers get a new version
	First                  bool // the feed had no document before
	New, Edited, Retracted int
	TurnedOver             bool // none of the previous entries was left
}

// A Headline introduces one of a feed's latest entries. Its text is the publisher's.
type Headline struct {
	Key    document.Sum `cbor:"key"`
	Title  string       `cbor:"title,omitempty"`
	Link   string       `cbor:"link,omitempty"`
	Post   Post         `cbor:"post"`
	Pushed bool         `cbor:"pushed,omitempty"`
}
