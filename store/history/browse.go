package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/views/query"
)

// What one call of Browse may look at, however few entries match.
const (
	examinedEntries = 20_000
	examinedBytes   = 64 << 20
)

// ErrBadPage means that a text is not the Next of an earlier call.
var ErrBadPage = errors.New("not a page of this feed's history: follow the link to the next page")

// A Selection chooses among all the entries that are kept of a feed.
type Selection struct {
	Query *query.Query
	// Since leaves out the entries that are dated earlier or, without a date, were found earlier.
	Since time.Time
	// Hidden chooses the entries that are held or withdrawn, in place of those that are served. It is for the operator.
	Hidden bool
	Page   string // the Next of the call before; empty for the first page
	Limit  int    // zero for as many as fit in a reply
}

// Found is one page of a Selection.
type Found struct {
	Feed    feeds.Feed
	Entries []FoundEntry  // those of the window, and then the others, the latest first
	Frame   document.Body // the current document, to splice them into
	// Next is empty on the last page. Others may hold few entries or none, as a call looks at a bounded number.
	Next string

	size int
}

// A FoundEntry is an entry as it last was.
type FoundEntry struct {
	Fragment document.Fragment
	Seen     time.Time  // when it came or last changed
	State    diff.State // of a view's entry, that in its source
	Left     bool       // it is no longer in its publisher's window
	Source   string     // of a view's entry, the feed's id
}

// NewFoundEntry describes a stored entry.
func NewFoundEntry(e *Entry, fragment document.Fragment) FoundEntry {
	seen := cmp.Or(e.Changed, e.Since, feeds.Version(e.Stamp))
	return FoundEntry{Fragment: fragment, Seen: seen.Time(), State: e.State, Left: e.State != diff.Listed, Source: e.Reference.Source}
}

// Add adds an entry, and reports false if the page has no room for it.
func (f *Found) Add(entry FoundEntry, limit int) bool {
	f.size += servedSize(entry.Fragment)
	if len(f.Entries) > 0 && (f.size > catchUpBytes || len(f.Entries) == limit) {
		return false
	}
	f.Entries = append(f.Entries, entry)
	return true
}

// Takes reports whether an entry passes the selection's query and time.
func (s *Selection) Takes(entry *FoundEntry) bool {
	if s.Query == nil && s.Since.IsZero() {
		return true
	}
	item := entry.Fragment.Item()
	return !cmp.Or(item.Published, item.Modified, entry.Seen).Before(s.Since) && s.Query.Keeps(&item)
}

// A place is where a page begins: at a serial outside the window, or without one at an index in it.
type place struct {
	serial Serial
	index  int
}

func (p place) String() string { return fmt.Sprintf("%d.%d", p.serial, p.index) }

func parsePlace(text string) (p place, _ error) {
	_, err := fmt.Sscanf(cmp.Or(text, "0.0"), "%d.%d", &p.serial, &p.index)
	if err != nil || p.index < 0 || (text != "" && p.String() != text) {
		return p, ErrBadPage
	}
	return p, nil
}

// Browse returns a page of the entries that a feed or a view has or had.
func (h *History) Browse(ctx context.Context, id string, selection Selection) (Found, error) {
	return readStored(ctx, h, id, func(s *Stored) (Found, error) {
		if s.Feed.IsView() {
			return h.BrowseView(ctx, s, selection)
		}
		from, err := parsePlace(selection.Page)
		if err != nil {
			return Found{}, err
		}
		window, frame, err := s.Current()
		if err != nil {
			return Found{}, err
		}
		found := Found{Feed: s.Feed, Frame: frame}
		var examined, examinedSize int
		for at, e := range s.selected(window, from, &selection) {
			examined++
			examinedSize += len(e.Fragment.Bytes)
			entry := NewFoundEntry(&e, s.Bytes(&e))
			spent := examined > 1 && (examined > examinedEntries || examinedSize > examinedBytes)
			if spent || ctx.Err() != nil || (selection.Takes(&entry) && !found.Add(entry, selection.Limit)) {
				found.Next = at.String()
				break
			}
		}
		return found, ctx.Err()
	})
}

// selected visits a feed's served or hidden entries from a place on, the latest first.
func (s *Stored) selected(window []Entry, from place, selection *Selection) iter.Seq2[place, Entry] {
	if OldestFirst(window) {
		slices.Reverse(window)
	}
	inPage := func(p *PageInfo) bool {
		return p.Listed < p.Entries && max(int64(p.Touched), p.Newest) >= selection.Since.Unix() && !s.Feed.Settings.Mirrors()
	}
	wanted := func(e *Entry) bool { return e.State == diff.Left && e.Served() && e.HasBytes() }
	if selection.Hidden {
		window = nil
		inPage = func(p *PageInfo) bool { return p.Hidden > 0 }
		wanted = (*Entry).hidden
	}
	return func(yield func(place, Entry) bool) {
		for i := from.index; from.serial == 0 && i < len(window); i++ {
			if !yield(place{index: i}, window[i]) {
				return
			}
		}
		for e := range s.scanBack(cmp.Or(from.serial, s.head.Next), inPage) {
			if wanted(&e) && !yield(place{serial: e.Serial}, e) {
				return
			}
		}
	}
}
