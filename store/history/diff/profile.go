package diff

import "slices"

// A shape is the least that an entry is expected to have.
type shape struct {
	fields uint64
	size   int
}

// exceeds reports whether an entry lacks one of the shape's fields, or has less than half its size.
func (s shape) exceeds(e *Entry, size int) bool { return s.fields&^e.Fields != 0 || 2*size < s.size }

// An entryProfile describes a typical polled entry, to judge a pushed one by.
type entryProfile struct {
	shape
	links map[uint64]int
	// oldBefore is a day ago, or the window's median date if that is earlier.
	oldBefore int64
}

func (c *comparison) profile() entryProfile {
	window := c.old.Ledger.Entries
	p := entryProfile{links: linkCounts(window)}
	var dates []int64
	for i, e := range window {
		if e.Pushed {
			continue
		}
		size := sizeOf(c.old.Body, i)
		if len(dates) == 0 {
			p.shape = shape{e.Fields, size}
		}
		p.shape = shape{p.fields & e.Fields, min(p.size, size)}
		dates = append(dates, e.Date)
	}
	// From here on pushes evict the polled entries, and the last few are no fair sample.
	if len(window)-len(dates) >= mergeRoom {
		p.shape = shape{}
	}
	if len(dates) > 0 {
		slices.Sort(dates)
		p.oldBefore = min(dates[len(dates)/2], c.now.Add(-lagAllowance).Unix())
	}
	return p
}

// doubts reports whether a pushed entry may be a stub, or a known entry under an id that the hub made up.
func (p *entryProfile) doubts(e *Entry, size int) bool {
	return p.exceeds(e, size) || identifies(p.links, e.Link)
}

// identifies reports whether exactly one entry has a link, in a feed whose entries have links of their own.
func identifies(links map[uint64]int, link uint64) bool { return links[link] == 1 && len(links) > 1 }

// isOldPost reports whether a pushed entry that we do not know is no news. YouTube
// pushes edits of old videos, but a hub also retries what we missed while we were down.
func (c *comparison) isOldPost(p *entryProfile, e *Entry) bool {
	if e.Date == 0 || e.Date >= p.oldBefore {
		return false
	}
	age := c.now.Unix() - e.Date
	return e.Date < c.old.Feed.Added.Unix() || age > int64(c.old.Retention.Seconds())
}
