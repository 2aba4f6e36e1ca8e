package diff

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"feedweir/store/document"
)

// An Identity is what an entry can be recognised by. Zero means that it lacks a trait.
type Identity struct {
	// Key is ours for good: the publisher's, from when we first saw the entry.
	Key     document.Sum `cbor:"1,keyasint"`
	Content document.Sum `cbor:"2,keyasint"`
	// Alias is the publisher's key now, if that is no longer Key.
	Alias document.Sum `cbor:"13,keyasint,omitzero"`

	Link  uint64 `cbor:"4,keyasint,omitempty"`
	Date  int64  `cbor:"5,keyasint,omitempty"` // the publisher's, in Unix seconds
	Title uint32 `cbor:"14,keyasint,omitempty"`
	Text  uint32 `cbor:"15,keyasint,omitempty"` // all but its id, link and dates
}

// IdentityOf digests the traits of a document's entry.
func IdentityOf(entry *document.Entry) Identity {
	id := Identity{
		Key: entry.Key, Content: entry.Content,
		Link: hash(entry.Link), Title: uint32(hash(document.TitleKey(entry.Title))), Text: binary.BigEndian.Uint32(entry.Text[:]),
	}
	if dated := dateOf(entry); !dated.IsZero() {
		id.Date = dated.Unix()
	}
	return id
}

func hash(text string) uint64 {
	if text == "" {
		return 0
	}
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// knownAs makes an identity that was read from a document that of an entry which we have.
func (id *Identity) knownAs(key document.Sum) {
	if id.Key != key {
		id.Alias = id.Key
		id.Key = key
	}
}

// traits is a choice of the parts of an identity.
type traits uint8

const (
	link traits = 1 << iota
	title
	date
	text
)

// A signature is the chosen traits of an identity.
type signature struct {
	link        uint64
	date        int64
	title, text uint32
}

// signature is zero if it would say too little: without a date or text that it needs, or with no name at all.
func (id *Identity) signature(by traits) (s signature) {
	if by&link != 0 {
		s.link = id.Link
	}
	if by&title != 0 {
		s.title = id.Title
	}
	if by&date != 0 {
		s.date = id.Date
	}
	if by&text != 0 {
		s.text = id.Text
	}
	unnamed := by&(link|title) != 0 && by&text == 0 && s.link == 0 && s.title == 0
	if unnamed || (by&date != 0 && s.date == 0) || (by&text != 0 && s.text == 0) {
		return signature{}
	}
	return s
}

// Digest shortens a key to what the index of a feed's entries holds. A view's keys end as their sources' do.
func Digest(key document.Sum) uint64 { return binary.BigEndian.Uint64(key[8:]) }

// Signature digests the link, title and date, which find an entry whose id has changed. It is zero if they say too little.
func (id *Identity) Signature() uint64 {
	s := id.signature(link | title | date)
	if s == (signature{}) {
		return 0
	}
	return hash(fmt.Sprint(s.link, s.title, s.date))
}
