package document

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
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

// appendCollapsed appends text trimmed, with one space for each run of whitespace.
// The text may lie at the end of dst's own array.
func appendCollapsed(dst, text []byte) []byte {
	space := false
	for _, c := range bytes.Trim(text, markup.Space) {
		if c > ' ' || !markup.IsSpace(c) {
			dst, space = append(dst, c), false
		} else if !space {
			dst, space = append(dst, ' '), true
		}
	}
	return dst
}

// identify sets the key of an entry whose other fields are known.
func (e *Entry) identify(id string) {
	switch {
	case id != "":
		e.Key = sumOf([]byte(id))
	case e.Link != "":
		e.Key = sumOf([]byte(e.Link))
	default:
		e.Key = e.Content
	}
}

// separateKeys refines the keys that entries share, by their steadiest fields
// first, until all differ. Order counts only among entries that are the same.
func separateKeys(entries []Entry) {
	refinements := []func(e *Entry, nth int) string{
		func(e *Entry, _ int) string { return e.Link },
		func(e *Entry, _ int) string { return e.Title },
		func(e *Entry, _ int) string { return string(e.Content[:]) },
		func(e *Entry, _ int) string { return string(e.Dates[:]) },
		func(_ *Entry, nth int) string { return strconv.Itoa(nth) },
	}
	for _, detail := range refinements {
		holders := make(map[Sum][]*Entry, len(entries))
		for i := range entries {
			holders[entries[i].Key] = append(holders[entries[i].Key], &entries[i])
		}
		if len(holders) == len(entries) {
			return
		}
		for key, group := range holders {
			if len(group) == 1 {
				continue
			}
			for nth, e := range group {
				// No id begins with this byte, which is not UTF-8.
				e.Key = sumOf([]byte("\xff" + string(key[:]) + detail(e, nth)))
			}
		}
	}
}
