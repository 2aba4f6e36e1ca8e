package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"feedweir/store/db"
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
	Page  string // the Next of the call before; empty for the first page
	Limit int    // zero for as many as fit in a reply
}

// Found is one page of a Selection.
type Found struct {
	Feed    feeds.Feed
	Entries []FoundEntry  // those of the window, and then those that left it, the latest first
	Frame   document.Body // the current document, to splice them into
	// Next is empty on the last page. Others may hold few entries or none, as a call looks at a bounded number.
	Next string
}

// A FoundEntry is an entry as it last was.
type FoundEntry struct {
	Fragment document.Fragment
	Seen     time.Time // when it came or last changed
	Left     bool      // it is no longer in the window
}

// A place is where an entry is kept: in the batch of a version, or in the window.
type place struct {
	left  feeds.Version
	index int
}

func (p place) String() string {
	if p.left == inWindow {
		p.left = 0
	}
	return fmt.Sprintf("%d.%d", p.left, p.index)
}

func parsePlace(text string) (p place, _ error) {
	if _, err := fmt.Sscanf(cmp.Or(text, "0.0"), "%d.%d", &p.left, &p.index); err != nil || p.left < 0 || p.index < 0 || (text != "" && p.String() != text) {
		return p, ErrBadPage
	}
	p.left = cmp.Or(p.left, inWindow)
	return p, nil
}

// Browse returns a page of the entries that a feed has or had, without those that were retracted.
func (h *History) Browse(ctx context.Context, id string, s Selection) (Found, error) {
	from, err := parsePlace(s.Page)
	if err != nil {
		return Found{}, err
	}
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Found, error) {
		stored, err := ReadStored(r, feed)
		if err != nil {
			return Found{}, err
		}
		found := Found{Feed: feed, Frame: stored.Body}
		var size, examined, examinedSize int
		for k, err := range keptFrom(r, &stored, from) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return Found{}, err
			}
			if k.left != inWindow && k.left.Time().Before(s.Since.Truncate(time.Second)) {
				break
			}
			if examined++; examined > examinedEntries || examinedSize > examinedBytes {
				found.Next = place{k.left, k.index}.String()
				break
			}
			if examinedSize += len(k.Fragment.Bytes); !s.takes(&k.Archived) {
				continue
			}
			if size += k.size(); len(found.Entries) > 0 && (size > catchUpBytes || len(found.Entries) == s.Limit) {
				found.Next = place{k.left, k.index}.String()
				break
			}
			found.Entries = append(found.Entries, FoundEntry{k.Fragment, k.Changed.Time(), k.left != inWindow})
		}
		return found, nil
	})
}

func (s *Selection) takes(entry *diff.Archived) bool {
	if s.Query == nil && s.Since.IsZero() {
		return true
	}
	item := entry.Fragment.Item()
	return !cmp.Or(item.Published, item.Modified, entry.Changed.Time()).Before(s.Since) && s.Query.Keeps(&item)
}

type kept struct {
	missed
	index int
}

// keptFrom visits a feed's entries from a place on, the latest first.
func keptFrom(r db.Reader, stored *diff.Stored, from place) iter.Seq2[kept, error] {
	return func(yield func(kept, error) bool) {
		lines, skip := stored.Ledger.Entries, stored.Ledger.RetractedKeys()
		oldestFirst := stored.Ledger.OldestFirst()
		for n := range lines {
			i := n
			if oldestFirst {
				i = len(lines) - 1 - n
			}
			if skip[lines[i].Key] = true; from.left != inWindow || n < from.index {
				continue
			}
			entry := diff.Archived{Key: lines[i].Key, Changed: lines[i].Changed, Fragment: stored.Body.Entry(i)}
			if !yield(kept{missed{entry, inWindow}, n}, nil) {
				return
			}
		}
		for row, err := range archive.Scan(r, batchesBackFrom(stored.Feed.ID, from.left)) {
			if err != nil {
				yield(kept{}, err)
				return
			}
			_, left := splitArchiveKey(row.Key)
			if oldestFirst {
				slices.Reverse(row.Value.Entries)
			}
			for n, entry := range row.Value.Entries {
				repeated := skip[entry.Key]
				if skip[entry.Key] = true; repeated || (left == from.left && n < from.index) {
					continue
				}
				if !yield(kept{missed{entry, left}, n}, nil) {
					return
				}
			}
		}
	}
}

// LeftAfter visits the entries that left a feed's window after a version and
// are not back in it, the latest first and each as it last was.
func LeftAfter(r db.Reader, stored *diff.Stored, since feeds.Version) iter.Seq2[diff.Archived, error] {
	return func(yield func(diff.Archived, error) bool) {
		if last := stored.Feed.Edition.Archive.Last; last > since {
			for k, err := range keptFrom(r, stored, place{left: last}) {
				if (err == nil && k.left <= since) || !yield(k.Archived, err) {
					return
				}
			}
		}
	}
}
