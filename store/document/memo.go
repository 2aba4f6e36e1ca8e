package document

import (
	"fmt"
	"time"

	"github.com/cespare/xxhash/v2"
)

// memoRules must change whenever the same entry would be cleaned or indexed in another way, as memos are stored.
const memoRules = 1

// A Memo is what Parse found in an XML entry that needed no cleaning. Given back
// with a later document, it spares reading the same entry again. The zero Memo is none.
type Memo struct {
	_ struct{} `cbor:",toarray"`
	// Digest is of the entry's bytes, and of all around them that its reading depends on.
	Digest                    uint64
	Key, Content, Dates, Text Sum
	Fields                    uint64
	Title, Link               string
	Published, Updated        instant
	Inherited                 int // bytes of the frame's declarations that it uses
}

// An instant is a time of any year, which RFC 3339 cannot spell.
type instant struct {
	_              struct{} `cbor:",toarray"`
	Seconds, Nanos int64
}

func instantOf(t time.Time) instant {
	return instant{Seconds: t.Unix(), Nanos: int64(t.Nanosecond())}
}

func (i instant) time() time.Time { return time.Unix(i.Seconds, i.Nanos).UTC() }

// Memos are found by their digests.
type Memos map[uint64]*Memo

func (m *Memo) entry() Entry {
	return Entry{
		Key: m.Key, Content: m.Content, Dates: m.Dates, Text: m.Text, Fields: m.Fields,
		Title: m.Title, Link: m.Link, Published: m.Published.time(), Updated: m.Updated.time(),
	}
}

func (m *Memo) note(e *Entry) {
	m.Key = e.Key
	m.Content = e.Content
	m.Dates = e.Dates
	m.Text = e.Text
	m.Fields = e.Fields
	m.Title = e.Title
	m.Link = e.Link
	m.Published = instantOf(e.Published)
	m.Updated = instantOf(e.Updated)
}

// A cleanEntry is one that the cleaner left as it was.
type cleanEntry struct {
	start, size int // in the cleaned text
	digest      uint64
	memo        *Memo // nil if it is yet to be read
}

// frameDigest digests what the entries in the current root or channel depend on.
// The order of declarations does not count, as some generators shuffle them. Nor does the
// base's address: an entry that is clean under one base is clean under any other.
func (c *cleaner) frameDigest(inner base) uint64 {
	sum := xxhash.Sum64(fmt.Appendln(nil, memoRules, c.frame, c.format, inner.origin != "", inner.declared))
	for _, a := range c.Attrs {
		if _, declaration := a.Declares(); declaration {
			sum += xxhash.Sum64(fmt.Appendf(nil, "%d %s %s", c.Depth, a.Name, a.Value))
		}
	}
	return sum
}

// cleanEntry describes the entry that began at start and has just ended.
func (c *cleaner) cleanEntry(start int) cleanEntry {
	digest := xxhash.Sum64(c.Src[start:c.End]) ^ c.frame
	return cleanEntry{c.out.Offset(start), c.End - start, digest, c.memos[digest]}
}

// recall passes over the current entry if there is a memo of it.
func (c *cleaner) recall() bool {
	if len(c.memos) == 0 {
		return false
	}
	start, depth := c.Start, c.Depth
	c.Leave(depth)
	entry := c.cleanEntry(start)
	if entry.memo == nil {
		c.Rewind(start, depth)
		return false
	}
	c.clean = append(c.clean, entry)
	return true
}

// takeClean returns what the cleaner noted of the current entry, which is zero if it edited that.
func (x *indexer) takeClean() (entry cleanEntry) {
	if len(x.clean) > 0 && x.clean[0].start == x.Start {
		entry = x.clean[0]
		x.clean = x.clean[1:]
	}
	return entry
}

// completeMemos fills in those of the entries that were read, once they have their dates.
func (x *indexer) completeMemos() {
	for i := range x.doc.Memos {
		if memo := &x.doc.Memos[i]; memo.Digest != 0 {
			memo.note(&x.doc.Entries[i])
		}
	}
}
