package diff

import (
	"slices"

	"feedweir/store/document"
)

// A matcher pairs a document's entries with those that we know.
type matcher struct {
	known []*Entry // those of the body, then the others
	fresh []Entry  // the document's
	match []int    // for each fresh entry, its index in known, or -1
	taken []bool   // for each known entry
}

func newMatcher(window []Entry, others []Kept, fresh []Entry) *matcher {
	m := &matcher{fresh: fresh, match: slices.Repeat([]int{-1}, len(fresh))}
	m.known = make([]*Entry, 0, len(window)+len(others))
	for i := range window {
		m.known = append(m.known, &window[i])
	}
	for i := range others {
		m.known = append(m.known, &others[i].Entry)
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
	for at, e := range slices.Backward(m.known) {
		index[e.Key] = at
		if e.Alias != (document.Sum{}) {
			index[e.Alias] = at
		}
	}
	pairWhere := func(fits func(known, fresh *Entry) bool) {
		for i := range m.fresh {
			if m.match[i] >= 0 {
				continue
			}
			if at, ok := index[m.fresh[i].Key]; ok && !m.taken[at] && fits(m.known[at], &m.fresh[i]) {
				m.pair(i, at)
				paired++
			}
		}
	}
	pairWhere(func(known, fresh *Entry) bool { return known.Key == fresh.Key && known.Content == fresh.Content })
	paired += m.byWording()
	// An entry's own key goes before another's alias, or two would end up with one key.
	pairWhere(func(known, fresh *Entry) bool { return known.Key == fresh.Key })
	pairWhere(func(_, _ *Entry) bool { return true })
	return paired
}

// byWording pairs unchanged entries, and counts them. An entry's key
// changes when another with the same id joins it in the document, or leaves.
func (m *matcher) byWording() (paired int) {
	type wording struct{ content, dates document.Sum }
	unpaired := map[wording]int{}
	claimed := map[document.Sum]bool{}
	for i, at := range m.match {
		if e := &m.fresh[i]; at < 0 && !e.Copy {
			unpaired[wording{e.Content, e.Dates}] = i
			claimed[e.Key] = true
		}
	}
	for at, e := range m.known {
		if m.taken[at] || e.Copy || claimed[e.Key] {
			continue
		}
		if i, listed := unpaired[wording{e.Content, e.Dates}]; listed && m.match[i] < 0 {
			m.pair(i, at)
			paired++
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
		if s := m.fresh[i].signature(traits); s != (signature{}) && !m.fresh[i].Copy {
			note(fresh, s, i)
		}
	}
	for at := range m.known {
		s := m.known[at].signature(traits)
		if i, listed := fresh[s]; listed && i != several && m.match[i] < 0 && !m.known[at].Copy {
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
