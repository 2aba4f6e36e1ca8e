package diff

import (
	"encoding/binary"
	"hash/fnv"
	"slices"

	"feedweir/store/document"
)

// An identity is what an entry can be recognised by. Zero means that it lacks a trait.
type identity struct {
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

func identityOf(entry *document.Entry) identity {
	id := identity{
		Key: entry.Key, Content: entry.Content,
		Link: hash(entry.Link), Title: uint32(hash(entry.Title)), Text: binary.BigEndian.Uint32(entry.Text[:]),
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
func (id *identity) knownAs(key document.Sum) {
	if id.Key != key {
		id.Key, id.Alias = key, id.Key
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
func (id *identity) signature(by traits) (s signature) {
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
	if (by&date != 0 && s.date == 0) || (by&text != 0 && s.text == 0) || (by&text == 0 && s.link == 0 && s.title == 0) {
		return signature{}
	}
	return s
}

// A matcher pairs a document's entries with those that we know.
type matcher struct {
	known []identity // those of the body, then those that left it
	fresh []Entry    // the document's
	match []int      // for each fresh entry, its index in known, or -1
	taken []bool     // for each known entry
}

func newMatcher(ledger *Ledger, fresh []Entry) *matcher {
	m := &matcher{fresh: fresh, match: slices.Repeat([]int{-1}, len(fresh))}
	m.known = make([]identity, 0, len(ledger.Entries)+len(ledger.Departed))
	for i := range ledger.Entries {
		m.known = append(m.known, ledger.Entries[i].identity)
	}
	for _, d := range slices.Backward(ledger.Departed) {
		m.known = append(m.known, d.identity)
	}
	m.taken = make([]bool, len(m.known))
	return m
}

// byKey pairs the entries whose keys we know, and counts them.
func (m *matcher) byKey() (paired int) {
	index := make(map[document.Sum]int, len(m.known))
	for at, id := range slices.Backward(m.known) {
		if index[id.Key] = at; id.Alias != (document.Sum{}) {
			index[id.Alias] = at
		}
	}
	// An entry's own key goes before another's alias, or two would end up with one key.
	for _, exact := range []bool{true, false} {
		for i := range m.fresh {
			if at, ok := index[m.fresh[i].Key]; ok && !m.taken[at] && exact == (m.known[at].Key == m.fresh[i].Key) {
				m.match[i], m.taken[at] = at, true
				paired++
			}
		}
	}
	return paired
}

// by pairs those of the entries left that are alone on both sides with some
// traits, if fits agrees too, and counts them.
func (m *matcher) by(traits traits, fits func(at int, fresh *Entry) bool) (paired int) {
	const several = -1
	note := func(index map[signature]int, s signature, at int) {
		if _, seen := index[s]; seen {
			at = several
		}
		index[s] = at
	}
	fresh, known := map[signature]int{}, map[signature]int{}
	for i := range m.fresh {
		if s := m.fresh[i].signature(traits); s != (signature{}) {
			note(fresh, s, i)
		}
	}
	for at := range m.known {
		s := m.known[at].signature(traits)
		if i, listed := fresh[s]; listed && i != several && m.match[i] < 0 {
			note(known, s, at)
		}
	}
	for s, at := range known {
		if i := fresh[s]; at != several && !m.taken[at] && (fits == nil || fits(at, &m.fresh[i])) {
			m.match[i], m.taken[at] = at, true
			paired++
		}
	}
	return paired
}

// recognise pairs the document's entries with ours. To take a new entry for an
// old one loses it, so the less two have in common, the more other entries must
// show that the publisher's keys are unstable:
//
//	one entry has a new key, and the same link, title and date   it is the old one
//	one has a new key, and the same title and text               it is new: "Build failed", again
//	most have new keys, and the same titles and texts            they are the old ones
func (c *comparison) recognise() {
	m := c.matcher
	kept := m.byKey()
	if kept == len(m.fresh) || kept == len(m.known) {
		return
	}
	held := c.old.Ledger.Entries
	// Some hubs make up ids for what they push.
	m.by(link, func(at int, _ *Entry) bool { return at < len(held) && held[at].Pushed && c.origin != push })
	dated := m.by(link|title|date, nil)
	if c.origin == push || 2*kept > len(m.fresh) {
		return
	}

	sure := slices.Clone(m.match)
	dated += m.by(title|date, nil) + m.by(link|date, nil)
	// Where other entries kept their dates, another date means another entry.
	datesTell := dated > 0 && !stampedTogether(m.fresh)
	sameDate := func(at int, fresh *Entry) bool { return !datesTell || m.known[at].Date == fresh.Date }
	renamed := dated + m.by(link|text, sameDate) + m.by(text, sameDate)
	c.regenerated = (renamed > 1 && 2*renamed > min(len(held), len(m.fresh))) ||
		(kept == 0 && (c.relocated || (renamed > 0 && c.old.Ledger.Regenerates)))
	switch {
	case !c.regenerated:
		m.match = sure
	case c.relocated:
		m.by(title, nil) // a new site may write links, dates and texts in its own way
	default:
		m.by(link|title, sameDate)
	}
}

// stampedTogether reports whether all entries bear one time, as when that is the time of the request.
func stampedTogether(entries []Entry) bool {
	return len(entries) > 2 && !slices.ContainsFunc(entries, func(e Entry) bool { return max(e.Date-entries[0].Date, entries[0].Date-e.Date) > 1 })
}

// rules names the way that documents are read, which the digests depend on.
func rules(charset string) string { return "2 " + charset }

// Outdated reports whether the ledger was made by an earlier release, or with another charset setting.
func (l *Ledger) Outdated(charset string) bool { return l.Rules != rules(charset) }

// Reread brings an outdated ledger up to date, from the publisher's last
// document as it reads now, so that no entry seems new or edited because its
// text decodes differently. Entries whose keys have changed are paired in order.
func (l *Ledger) Reread(original []document.Entry, charset string) {
	l.Rules = rules(charset)
	fresh := make([]Entry, len(original))
	for i := range original {
		fresh[i] = newEntry(&original[i], 0)
	}
	m := newMatcher(&Ledger{Entries: l.Entries}, fresh)
	m.byKey()
	var left []int
	for at, e := range l.Entries {
		if !m.taken[at] && !e.Unplaced {
			left = append(left, at)
		}
	}
	for i, at := range m.match {
		if at < 0 && len(left) > 0 {
			at, left = left[0], left[1:]
		}
		if at >= 0 && !l.Entries[at].Pushed {
			e := &l.Entries[at]
			if e.Content != fresh[i].Content {
				l.Meta = document.Sum{} // readers are owed a version with the text as it reads now
			}
			fresh[i].knownAs(e.Key)
			e.identity, e.Fields = fresh[i].identity, fresh[i].Fields
		}
	}
}
