package diff

import (
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// A State says where an entry stands. The values are stored.
type State uint8

// The states. Only Listed and Left entries are served.
const (
	Listed    State = iota // in the window
	Left                   // in the history
	Held                   // pushed, and waiting for a poll's copy
	Withdrawn              // taken for retracted, or for another entry's copy
	Deleted                // named by a tombstone
	Purged                 // deleted by the operator
	Excluded               // of a view: its definition leaves the entry out
	Expired                // past its retention, so that only its digest is known
)

// Served reports whether readers may get an entry in this state.
func (s State) Served() bool { return s == Listed || s == Left }

// Restorable reports whether the operator may bring back an entry in this state.
func (s State) Restorable() bool { return s == Held || s == Withdrawn || s == Deleted }

// An Entry is what is known of one entry, apart from its bytes.
type Entry struct {
	Identity
	Dates   document.Sum `cbor:"3,keyasint,omitzero"`
	Updated int64        `cbor:"6,keyasint,omitempty"` // the publisher's, in Unix seconds
	// Added is the version with which readers first got it; zero if none has.
	Added   feeds.Version `cbor:"7,keyasint"`
	Changed feeds.Version `cbor:"8,keyasint"`
	// Pushed says that no poll has shown this content yet.
	Pushed bool `cbor:"9,keyasint,omitempty"`
	// Superseded is the content before the last edit.
	Superseded document.Sum `cbor:"10,keyasint,omitzero"`
	// Unplaced says that we chose the entry's position, not the publisher.
	Unplaced bool   `cbor:"12,keyasint,omitempty"`
	Fields   uint64 `cbor:"16,keyasint,omitempty"`
	// Redated is what its dates were last seen as, if they ever changed alone.
	Redated document.Sum `cbor:"17,keyasint,omitzero"`

	State State `cbor:"18,keyasint,omitempty"`
	// Since is the version with which it got a state other than Listed.
	Since feeds.Version `cbor:"19,keyasint,omitempty"`
	// DeletedAt is its tombstone's date, in Unix seconds.
	DeletedAt int64 `cbor:"20,keyasint,omitempty"`
	// Restored says that the operator brought it back, which outranks a tombstone.
	Restored bool `cbor:"21,keyasint,omitempty"`
	// Copy says that the document had the same entry further up. It makes no event.
	Copy bool `cbor:"22,keyasint,omitempty"`
}

// Kept is an entry with its bytes, if there are any.
type Kept struct {
	Entry
	Fragment document.Fragment
}

// NewEntry describes an entry that comes with a version.
func NewEntry(from *document.Entry, version feeds.Version) Entry {
	e := Entry{Identity: IdentityOf(from), Dates: from.Dates, Fields: from.Fields, Copy: from.Copy, Added: version, Changed: version}
	if dated := dateOf(from); !dated.IsZero() {
		e.Updated = feeds.Later(dated, from.Updated).Unix()
	}
	return e
}

// dateOf returns when an entry was published, or zero if that is not plausibly known.
func dateOf(entry *document.Entry) time.Time {
	for _, date := range []time.Time{entry.Published, entry.Updated} {
		if date.Unix() > 0 && date.Year() < 9999 {
			return date.UTC()
		}
	}
	return time.Time{}
}

// neverServed reports whether the entry would still be news to readers.
func (e *Entry) neverServed() bool { return e.Added == 0 && e.State != Expired }

// editedTo returns the entry after it got new content.
func (e Entry) editedTo(next Entry) Entry {
	next.knownAs(e.Key)
	next.Added = e.Added
	next.Superseded = e.Content
	next.Redated = e.Redated
	next.Restored = e.Restored
	return next
}

// supersedes reports whether other is an earlier state of the same entry.
func (e *Entry) supersedes(other *Entry) bool {
	if other.Content == e.Content {
		return false
	}
	if other.Updated != 0 && e.Updated != 0 && other.Updated != e.Updated {
		return other.Updated < e.Updated
	}
	return other.Content == e.Superseded
}

// buries reports whether the entry has a tombstone that is no older than a copy of it.
func (e *Entry) buries(other *Entry) bool { return e.State == Deleted && other.Updated <= e.DeletedAt }
