package views

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// A piece is an entry of a view, or one that is offered to it. Its Added ranks
// it for a place: when it came if it is news, and otherwise its date.
type piece struct {
	diff.Entry
	fragment document.Fragment

	// The rest is known only of an entry that was just read from its source.
	item       document.Item
	origin     document.Origin
	news       bool // it has just been published, so readers must get it
	sharesLink bool // other current entries of its source have the same
}

// A tag tells which source an entry is from, as the start of its key.
type tag [6]byte

func tagOf(sourceID string) tag {
	sum := sha256.Sum256([]byte(sourceID))
	return tag(sum[:])
}

func tagIn(key document.Sum) tag { return tag(key[:]) }

// key returns the key in a view of an entry of this source.
func (t tag) key(own document.Sum) document.Sum {
	copy(own[:], t[:])
	return own
}

// date is when an entry says it was published, or else when it was found.
func (p *piece) date() int64 { return cmp.Or(p.Date, int64(p.Added)) }

func newestFirst(a, b *piece) int { return cmp.Compare(b.date(), a.date()) }

// byRank puts first the entries that have most right to a place. A backdated post is as new as any.
func byRank(a, b *piece) int {
	return cmp.Or(cmp.Compare(b.Added, a.Added), newestFirst(a, b))
}

// rankByDate ranks an entry that is no news. No date in the future gets it ahead of what is.
func (p *piece) rankByDate(before feeds.Version) { p.Added = min(feeds.Version(p.date()), before) }

// A room is how much a list of entries may hold. It always takes one.
type room struct{ entries, bytes int }

const (
	// defaultBytes keeps a merged document cheap to build again for every new entry.
	defaultBytes = 2 << 20
	// limitedBytes leaves room for what entries gain, under the 15 MiB that Miniflux takes.
	limitedBytes = 14 << 20
	// A new view's archive starts with some of what is too old for its document.
	seededEntries = 1000
	seededBytes   = 4 << 20
	unbounded     = 1 << 30
)

func (v *View) room() room {
	switch {
	case !v.merges():
		return room{cmp.Or(v.Limit, unbounded), unbounded}
	case v.Limit > 0:
		return room{v.Limit, limitedBytes}
	default:
		return room{DefaultLimit, defaultBytes}
	}
}

// split ranks entries, and returns those that fit and those that do not.
func (r room) split(pieces []*piece) (in, out []*piece) {
	slices.SortStableFunc(pieces, byRank)
	for i, p := range pieces {
		if r.bytes -= len(p.fragment.Bytes); i > 0 && (i == r.entries || r.bytes < 0) {
			return pieces[:i:i], pieces[i:]
		}
	}
	return pieces, nil
}

// A shortlist keeps the best of any number of entries, in bounded memory.
type shortlist struct {
	room   room
	pieces []*piece
	size   int
	cutoff *piece // the best that did not fit
}

// wants lets the caller skip reading an entry that has no chance.
func (s *shortlist) wants(p *piece) bool { return s.cutoff == nil || byRank(p, s.cutoff) < 0 }

func (s *shortlist) add(p *piece) {
	s.pieces, s.size = append(s.pieces, p), s.size+len(p.fragment.Bytes)
	if len(s.pieces) > s.room.entries+s.room.entries/4 || s.size > s.room.bytes+s.room.bytes/4 {
		s.best()
	}
}

// best returns the entries that fit, in the order of their ranks.
func (s *shortlist) best() []*piece {
	in, out := s.room.split(s.pieces)
	for _, p := range out {
		s.size -= len(p.fragment.Bytes)
	}
	if s.pieces = in; len(out) > 0 {
		s.cutoff = out[0]
	}
	return in
}
