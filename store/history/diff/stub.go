package diff

import (
	"slices"

	"feedweir/store/document"
)

// A shape is the least that an entry is expected to have.
type shape struct {
	fields uint64
	size   int
}

// exceeds reports whether an entry lacks one of the shape's fields, or has less than half its size.
func (s shape) exceeds(e *Entry, size int) bool { return s.fields&^e.Fields != 0 || 2*size < s.size }

// A usual is what the feed's polled entries are like, to judge a pushed one by.
type usual struct {
	shape
	links map[uint64]int
	since int64 // a date from which an entry can be news
}

func (c *comparison) usualEntry() usual {
	u := usual{links: map[uint64]int{}}
	var dates []int64
	for i, e := range c.old.Ledger.Entries {
		if u.links[e.Link]++; e.Pushed {
			continue
		}
		if len(dates) == 0 {
			u.shape = shape{e.Fields, sizeOf(c.old.Body, i)}
		}
		u.shape, dates = shape{u.fields & e.Fields, min(u.size, sizeOf(c.old.Body, i))}, append(dates, e.Date)
	}
	// From here on pushes evict the polled entries, and the last few are no fair sample.
	if len(c.old.Ledger.Entries)-len(dates) >= mergeRoom {
		u.shape = shape{}
	}
	if slices.Sort(dates); len(dates) > 0 {
		u.since = min(dates[len(dates)/2], c.now.Add(-lagAllowance).Unix())
	}
	return u
}

// doubtsNews reports whether a pushed entry that we do not know may still be an
// old one: it has a known entry's link, or most of the window is newer. If it
// is news, a poll will show it.
func (u *usual) doubtsNews(e *Entry) bool {
	return (e.Link != 0 && u.links[e.Link] == 1 && len(u.links) > 1) || (e.Date != 0 && e.Date < u.since)
}

func sizeOf(body document.Body, i int) int { return body.Spans[i].End - body.Spans[i].Start }
