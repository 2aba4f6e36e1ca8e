package diff

import (
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

const (
	keptDeparted = 200 // or twice the window, if that is more
	// Old entries do come back to a feed that is not in date order, such as a ranked page.
	keptDepartedUnordered = 2000
	keptVanished          = 256
	keptTombstones        = 10_000
	keptStates            = 4
	keptHeadlines         = 20
)

// A Ledger is what the store remembers of a feed's entries, to tell what the
// next document changes.
type Ledger struct {
	Entries []Entry      `cbor:"slots"` // one for each entry of the body, in its order
	Meta    document.Sum `cbor:"meta"`
	Width   int          `cbor:"width"` // entries in the publisher's own window

	Departed  []departure  `cbor:"departed,omitempty"`
	Retracted []retraction `cbor:"retracted,omitempty"`
	// Past lists the states that polls lately replaced, to recognise an outdated server.
	Past      []pastState      `cbor:"past,omitempty"`
	Headlines []feeds.Headline `cbor:"headlines,omitempty"` // newest first

	// Unordered says that some window was not in the order of its dates.
	Unordered bool `cbor:"unordered,omitempty"`
	// Regenerates says that the last poll gave all its entries new keys.
	Regenerates bool `cbor:"regenerates,omitempty"`
	// Address is a hash of the URL that was last polled.
	Address uint64 `cbor:"address,omitempty"`
	// Rules names how the digests were made; see Reread.
	Rules string `cbor:"rules,omitempty"`
}

// An Entry is the ledger's line for one entry of the body.
type Entry struct {
	identity
	Dates   document.Sum  `cbor:"3,keyasint,omitzero"`
	Updated int64         `cbor:"6,keyasint,omitempty"` // the publisher's, in Unix seconds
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
}

func newEntry(from *document.Entry, version feeds.Version) Entry {
	e := Entry{identity: identityOf(from), Dates: from.Dates, Fields: from.Fields, Added: version, Changed: version}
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

// editedTo returns the line after its entry got new content.
func (e Entry) editedTo(next Entry) Entry {
	next.knownAs(e.Key)
	next.Added, next.Superseded, next.Redated = e.Added, e.Content, e.Redated
	return next
}

// supersedes reports whether another line is an earlier state of the same entry.
func (e *Entry) supersedes(other *Entry) bool {
	if other.Content == e.Content {
		return false
	}
	if other.Updated != 0 && e.Updated != 0 && other.Updated != e.Updated {
		return other.Updated < e.Updated
	}
	return other.Content == e.Superseded
}

// A departure is an entry that left the body. If it comes back, it is not news.
type departure struct{ identity }

// A retraction is an entry that the publisher took back.
type retraction struct {
	Key       document.Sum  `cbor:"1,keyasint"`
	Version   feeds.Version `cbor:"2,keyasint"`
	Tombstone bool          `cbor:"3,keyasint,omitempty"`
	When      int64         `cbor:"4,keyasint,omitempty"` // the tombstone's date, in Unix seconds
}

type pastState struct {
	Sum   document.Sum  `cbor:"1,keyasint"`
	Until feeds.Version `cbor:"2,keyasint"`
}

// stateOf digests a document's content, whatever the order of its entries.
func stateOf(meta document.Sum, entries []Entry) document.Sum {
	for i := range entries {
		for b := range meta {
			meta[b] += entries[i].Key[b] ^ entries[i].Content[len(meta)-1-b]
		}
	}
	return meta
}

func (l *Ledger) trim() {
	departed := keptDeparted
	if l.Unordered {
		departed = keptDepartedUnordered
	}
	l.Departed = l.Departed[max(0, len(l.Departed)-max(departed, 2*l.Width)):]
	l.Past = l.Past[max(0, len(l.Past)-keptStates):]
	l.Headlines = l.Headlines[:min(len(l.Headlines), keptHeadlines)]

	room := map[bool]int{false: keptVanished, true: keptTombstones}
	var kept []retraction
	for _, r := range slices.Backward(l.Retracted) {
		if room[r.Tombstone]--; room[r.Tombstone] >= 0 {
			kept = append(kept, r)
		}
	}
	slices.Reverse(kept)
	l.Retracted = kept
}

// RetractedKeys returns the entries that must be served no more, from the archive either.
func (l *Ledger) RetractedKeys() map[document.Sum]bool {
	keys := make(map[document.Sum]bool, len(l.Retracted))
	for _, r := range l.Retracted {
		keys[r.Key] = true
	}
	return keys
}
