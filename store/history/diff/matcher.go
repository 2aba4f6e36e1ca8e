package diff

import (
	"slices"

	"feedweir/store/document"
)

// A matcher pairs a document's entries with those that we know.
type matcher struct {
	known []Identity // those of the body, then the others
	fresh []Entry    // the document's
	match []int      // for each fresh entry, its index in known, or -1
	taken []bool     // for each known entry
}

func newMatcher(window []Entry, others []Kept, fresh []Entry) *matcher {
	m := &matcher{fresh: fresh, match: slices.Repeat([]int{-1}, len(fresh))}
	m.known = make([]Identity, 0, len(window)+len(others))
	for i := range window {
		m.known = append(m.known, window[i].Identity)
	}
	for i := range others {
		m.known = append(m.known, others[i].Identity)
	}
	m.taken = make([]bool, len(m.known))
	return m
}

func (m *matcher) pair(i, at int) {
	m.match[i] = at
	m.taken[at] = true
}

// byKey pairs the entries whose keys we know, and counts them.
func (m *matcher) byKey() (paired int) {
	index := make(map[document.Sum]int, len(m.known))
	for at, id := range slices.Backward(m.known) {
		index[id.Key] = at
		if id.Alias != (document.Sum{}) {
			index[id.Alias] = at
		}
	}
	// An entry's own key goes before another's alias, or two would end up with one key.
	for _, exact := range []bool{true, false} {
		for i := range m.fresh {
			if at, ok := index[m.fresh[i].Key]; ok && !m.taken[at] && exact == (m.known[at].Key == m.fresh[i].Key) {
				m.pair(i, at)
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
			m.pair(i, at)
			paired++
		}
	}
	return paired
}
