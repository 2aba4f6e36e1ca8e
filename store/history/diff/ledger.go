package diff

import (
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

const (
	keptStates      = 4
	keptHeadlines   = 20
	keptSharedLinks = 64
)

// A Ledger is what the next document is compared with.
type Ledger struct {
	Entries []Entry      `cbor:"-"` // of the window, in its order; each is stored with its bytes
	Meta    document.Sum `cbor:"meta"`
	Width   int          `cbor:"width"` // entries in the publisher's own window

	// Past lists the states that polls lately replaced, to recognise an outdated server.
	Past      []pastState      `cbor:"past,omitempty"`
	Headlines []feeds.Headline `cbor:"headlines,omitempty"` // newest first
	// Unordered says that some window was not in the order of its dates.
	Unordered bool `cbor:"unordered,omitempty"`
	// Displaced has, for each of the last polls with news, the entries that made way for it.
	Displaced [][]document.Sum `cbor:"displaced,omitempty"`
	// Curated says that this is the feed's habit, so that such entries are not retracted.
	Curated bool `cbor:"curated,omitempty"`
	// SharedLinks has the links that several entries of one window had, such as a podcast's home page.
	SharedLinks []uint64 `cbor:"shared_links,omitempty"`
	// Regenerates says that the last poll gave all its entries new keys.
	Regenerates bool `cbor:"regenerates,omitempty"`
	// Address is a hash of the URL that was last polled.
	Address uint64 `cbor:"address,omitempty"`
	// Rules names how the digests were made; see Reread.
	Rules string `cbor:"rules,omitempty"`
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

func (l *Ledger) rememberState(state pastState) {
	l.Past = slices.Concat(lastOf(l.Past, keptStates-1), []pastState{state})
}

// AddHeadlines puts the headlines of new entries first, and drops those of entries that are served no more.
func (l *Ledger) AddHeadlines(fresh []feeds.Headline, hidden map[document.Sum]bool) {
	fresh = fresh[:min(len(fresh), keptHeadlines)]
	older := slices.DeleteFunc(slices.Clone(l.Headlines), func(old feeds.Headline) bool {
		return hidden[old.Key] || slices.ContainsFunc(fresh, func(h feeds.Headline) bool { return h.Key == old.Key })
	})
	l.Headlines = slices.Concat(fresh, older[:min(len(older), keptHeadlines-len(fresh))])
}

// NoteSharedLinks adds to SharedLinks those of the window.
func (l *Ledger) NoteSharedLinks() {
	counts := linkCounts(l.Entries)
	for _, e := range l.Entries {
		if counts[e.Link] > 1 && !slices.Contains(l.SharedLinks, e.Link) {
			l.SharedLinks = slices.Concat(lastOf(l.SharedLinks, keptSharedLinks-1), []uint64{e.Link})
		}
	}
}

func linkCounts(entries []Entry) map[uint64]int {
	counts := make(map[uint64]int, len(entries))
	for i := range entries {
		if link := entries[i].Link; link != 0 {
			counts[link]++
		}
	}
	return counts
}

func lastOf[T any](list []T, count int) []T { return list[max(0, len(list)-count):] }

// rules names the way that documents are read, which the digests depend on.
func rules(charset string) string { return "3 " + charset }

// Charset returns the setting under which the window was polled.
func (l *Ledger) Charset() string {
	_, charset, _ := strings.Cut(l.Rules, " ")
	return charset
}

// Outdated reports whether the ledger was made by an earlier release, or with another charset setting.
func (l *Ledger) Outdated(charset string) bool { return l.Rules != rules(charset) }

// Reread brings an outdated ledger up to date, from the publisher's last
// document as it reads now, so that no entry seems new or edited because its
// text decodes differently. Entries whose keys have changed are paired in order.
func (l *Ledger) Reread(original []document.Entry, charset string) {
	l.Rules = rules(charset)
	fresh := make([]Entry, len(original))
	for i := range original {
		fresh[i] = NewEntry(&original[i], 0)
	}
	m := newMatcher(l.Entries, nil, fresh)
	m.byKey()
	var unpaired []int
	for at, e := range l.Entries {
		if !m.taken[at] && !e.Unplaced {
			unpaired = append(unpaired, at)
		}
	}
	for i, at := range m.match {
		if at < 0 && len(unpaired) > 0 {
			at = unpaired[0]
			unpaired = unpaired[1:]
		}
		if at < 0 || l.Entries[at].Pushed {
			continue
		}
		e := &l.Entries[at]
		if e.Content != fresh[i].Content {
			l.Meta = document.Sum{} // readers are owed a version with the text as it reads now
		}
		fresh[i].knownAs(e.Key)
		e.Identity = fresh[i].Identity
		e.Fields = fresh[i].Fields
		e.Updated = fresh[i].Updated
	}
}
