package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"hash/fnv"
	"math/bits"
	"slices"
	"strconv"

	"feedweir/store/document/internal/markup"
)

// A Sum is a digest: the first half of a SHA-256. Sums are stored, so the way
// they are made is part of the store's format.
type Sum [16]byte

func sumOf(b []byte) Sum {
	full := sha256.Sum256(b)
	return Sum(full[:])
}

// add takes other into s in such a way that order does not matter.
func (s *Sum) add(other Sum) {
	le := binary.LittleEndian
	low, carry := bits.Add64(le.Uint64(s[:]), le.Uint64(other[:]), 0)
	le.PutUint64(s[8:], le.Uint64(s[8:])+le.Uint64(other[8:])+carry)
	le.PutUint64(s[:], low)
}

// A digester sums a stream in which the amount of whitespace in text does not
// count, and neither do short HTML comments, where caches leave their timings.
type digester struct {
	hash    hash.Hash
	pending []byte
	started bool // the current text has more than whitespace
	space   bool // whitespace is owed if more text follows
}

const (
	digestChunk = 4 << 10
	maxComment  = 512
)

func (d *digester) text(text []byte) {
	for len(text) > 0 {
		chunk := text[:min(len(text), digestChunk)]
		text = text[len(chunk):]
		out := d.pending
		started := d.started
		space := d.space
		for _, c := range chunk {
			if c <= ' ' && markup.IsSpace(c) {
				space = started
				continue
			}
			if space {
				out = append(out, ' ')
			}
			out = append(out, c)
			started = true
			space = false
			if c == '>' && bytes.HasSuffix(out, []byte("-->")) {
				out = withoutComment(out)
			}
		}
		d.pending = out
		d.started = started
		d.space = space
		d.spill(digestChunk, maxComment)
	}
}

// withoutComment drops the comment that out ends with, if it began in the same text.
func withoutComment(out []byte) []byte {
	from := max(0, len(out)-maxComment)
	if at := bytes.LastIndex(out[from:], []byte("<!--")); at >= 0 && bytes.IndexByte(out[from+at:], 0xFF) < 0 {
		return out[:from+at]
	}
	return out
}

// structure ends the current text, and takes parts as they are.
func (d *digester) structure(kind byte, parts ...[]byte) {
	d.started = false
	d.space = false
	d.pending = append(d.pending, 0xFF, kind) // no text holds 0xFF
	for _, part := range parts {
		d.pending = append(d.pending, part...)
	}
	d.pending = append(d.pending, 0xFF)
	d.spill(digestChunk, 0)
}

// spill hashes what is pending once it has some size, except for its last bytes.
func (d *digester) spill(from, keep int) {
	if len(d.pending) >= from {
		if d.hash == nil {
			d.hash = sha256.New()
		}
		cut := len(d.pending) - keep
		d.hash.Write(d.pending[:cut])
		d.pending = append(d.pending[:0], d.pending[cut:]...)
	}
}

// sum ends the stream and starts another.
func (d *digester) sum() (sum Sum) {
	if d.hash == nil {
		sum = sumOf(d.pending)
	} else {
		d.spill(0, 0)
		sum = Sum(d.hash.Sum(d.pending))
	}
	*d = digester{pending: d.pending[:0]}
	return sum
}

// usualFields each have a bit of Entry.Fields to themselves. Those are stored, so the list is fixed.
var usualFields = [...]string{
	"id", "guid", "link", "url", "title", "author", "creator", "published", "updated", "pubDate", "category",
	"description", "summary", "content", "encoded", "content_html", "content_text", "group", "thumbnail", "enclosure",
}

func fieldBit(name []byte) uint64 {
	if i := slices.Index(usualFields[:], string(name)); i >= 0 {
		return 1 << i
	}
	sum := fnv.New32a()
	sum.Write(name)
	return 1 << (63 - sum.Sum32()%uint32(64-len(usualFields)))
}

// identify completes an entry, given its id and the digest of the parts that Text leaves out.
func (e *Entry) identify(id string, identity Sum) {
	e.Content = e.Text
	e.Content.add(identity)
	switch {
	case id != "":
		e.Key = sumOf([]byte(id))
	case e.Link != "":
		e.Key = sumOf([]byte(e.Link))
	default:
		e.Key = e.Content
	}
}

// separateKeys refines the keys that entries share, by their steadiest fields first, until
// all differ. An exact copy gets a key by its order, and leaves the first one's as it is.
func separateKeys(entries []Entry) {
	holders := make(map[Sum][]*Entry, len(entries))
	for i := range entries {
		holders[entries[i].Key] = append(holders[entries[i].Key], &entries[i])
	}
	for _, group := range holders {
		if len(group) > 1 {
			refineKeys(withoutCopies(group), keyDetails)
		}
	}
}

var keyDetails = []func(e *Entry) string{
	func(e *Entry) string { return e.Link },
	func(e *Entry) string { return e.Title },
	func(e *Entry) string { return string(e.Content[:]) },
	func(e *Entry) string { return string(e.Dates[:]) },
}

// withoutCopies marks the copies in a group, gives them their keys, and returns the others.
func withoutCopies(group []*Entry) (others []*Entry) {
	seen := map[[2]Sum]int{}
	for _, e := range group {
		wording := [2]Sum{e.Content, e.Dates}
		if nth := seen[wording]; nth == 0 {
			others = append(others, e)
		} else {
			e.Copy = true
			for _, detail := range keyDetails {
				e.refineKey(detail(e))
			}
			e.refineKey(strconv.Itoa(nth))
		}
		seen[wording]++
	}
	return others
}

func refineKeys(group []*Entry, details []func(e *Entry) string) {
	if len(group) == 1 || len(details) == 0 {
		return
	}
	holders := map[Sum][]*Entry{}
	for _, e := range group {
		e.refineKey(details[0](e))
		holders[e.Key] = append(holders[e.Key], e)
	}
	for _, sharing := range holders {
		refineKeys(sharing, details[1:])
	}
}

func (e *Entry) refineKey(detail string) {
	// No id begins with this byte, which is not UTF-8.
	e.Key = sumOf([]byte("\xff" + string(e.Key[:]) + detail))
}
