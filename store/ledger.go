package store

import (
	"cmp"
	"context"
	"hash/fnv"
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/internal/engine"
)

const ledgers = table[ledger](engine.Ledgers)

const (
	keptDeparted   = 200 // or twice the window, if that is more
	keptVanished   = 256
	keptTombstones = 10_000
	keptStates     = 4
	keptHeadlines  = 20
)

// A ledger is what the store remembers of a feed's entries, to tell what the
// next document changes.
type ledger struct {
	Slots []slot       `cbor:"slots"` // one for each entry of the body, in its order
	Meta  document.Sum `cbor:"meta"`
	Width int          `cbor:"width"` // entries in the publisher's own window

	Departed  []departure  `cbor:"departed,omitempty"`
	Retracted []retraction `cbor:"retracted,omitempty"`
	// Past lists the states that polls lately replaced, to recognise an outdated server.
	Past      []pastState `cbor:"past,omitempty"`
	Headlines []Headline  `cbor:"headlines,omitempty"` // newest first
}

type slot struct {
	Key     document.Sum `cbor:"1,keyasint"`
	Content document.Sum `cbor:"2,keyasint"`
	Dates   document.Sum `cbor:"3,keyasint,omitzero"`
	Link    uint64       `cbor:"4,keyasint,omitempty"` // a hash
	Date    int64        `cbor:"5,keyasint,omitempty"` // the publisher's, in Unix seconds
	Updated int64        `cbor:"6,keyasint,omitempty"`
	Added   Version      `cbor:"7,keyasint"`
	Changed Version      `cbor:"8,keyasint"`
	// Pushed says that no poll has shown this content yet.
	Pushed bool `cbor:"9,keyasint,omitempty"`
	// Superseded is the content before the last edit.
	Superseded document.Sum `cbor:"10,keyasint,omitzero"`
	// Outlived says that the entry stayed while a newer one was displaced, as a pinned post does.
	Outlived bool `cbor:"11,keyasint,omitempty"`
	// Unplaced says that we chose the entry's position, not the publisher.
	Unplaced bool `cbor:"12,keyasint,omitempty"`
}

func newSlot(entry *document.Entry, version Version) slot {
	s := slot{Key: entry.Key, Content: entry.Content, Dates: entry.Dates, Added: version, Changed: version}
	if entry.Link != "" {
		hash := fnv.New64a()
		hash.Write([]byte(entry.Link))
		s.Link = hash.Sum64()
	}
	if dated := dateOf(entry); !dated.IsZero() {
		s.Date, s.Updated = dated.Unix(), later(dated, entry.Updated).Unix()
	}
	return s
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

// edit returns the slot after its entry got new content.
func (s slot) edit(entry *document.Entry, version Version) slot {
	edited := newSlot(entry, version)
	edited.Added, edited.Superseded = s.Added, s.Content
	return edited
}

// compareAge orders by the publisher's dates, or without them by arrival.
func (s *slot) compareAge(other *slot) int {
	if s.Date != 0 && other.Date != 0 && s.Date != other.Date {
		return cmp.Compare(s.Date, other.Date)
	}
	return cmp.Compare(s.Added, other.Added)
}

// An order is the way that a feed lists its entries.
type order int

const (
	oldestFirst order = iota - 1
	unknownOrder
	newestFirst
)

// orderOf goes by the majority of neighbours, so a pinned post does not mislead it.
func orderOf(slots []slot) order {
	votes := 0
	for i := 1; i < len(slots); i++ {
		votes += slots[i-1].compareAge(&slots[i])
	}
	return order(cmp.Compare(votes, 0))
}

// A departure is an entry that scrolled out. If it comes back, it is not news.
type departure struct {
	Key     document.Sum `cbor:"1,keyasint"`
	Content document.Sum `cbor:"2,keyasint"`
}

// A retraction is an entry that the publisher took back.
type retraction struct {
	Key       document.Sum `cbor:"1,keyasint"`
	Version   Version      `cbor:"2,keyasint"`
	Tombstone bool         `cbor:"3,keyasint,omitempty"`
}

type pastState struct {
	Sum   document.Sum `cbor:"1,keyasint"`
	Until Version      `cbor:"2,keyasint"`
}

// stateOf digests a document's content, whatever the order of its entries.
func stateOf(meta document.Sum, slots []slot) document.Sum {
	for i := range slots {
		for b := range meta {
			meta[b] += slots[i].Key[b] ^ slots[i].Content[len(meta)-1-b]
		}
	}
	return meta
}

func (l *ledger) trim() {
	l.Departed = l.Departed[max(0, len(l.Departed)-max(keptDeparted, 2*l.Width)):]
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

func (l *ledger) retractions() map[document.Sum]retraction {
	byKey := make(map[document.Sum]retraction, len(l.Retracted))
	for _, r := range l.Retracted {
		byKey[r.Key] = r
	}
	return byKey
}

// A Headline introduces one of a feed's latest entries. Its text is the publisher's.
type Headline struct {
	Key    document.Sum `cbor:"key"`
	Title  string       `cbor:"title,omitempty"`
	Link   string       `cbor:"link,omitempty"`
	Post   Post         `cbor:"post"`
	Pushed bool         `cbor:"pushed,omitempty"`
}

// Headlines returns a feed's latest entries, newest first.
func (s *Store) Headlines(ctx context.Context, id string) ([]Headline, error) {
	l, err := orZero(ledgers.fetch(ctx, s, id))
	return l.Headlines, err
}
