package diff

import (
	"slices"

	"feedweir/store/document"
)

// A feed is taken for a curated list once this many of its last polls with news displaced an entry.
const (
	displacingPolls = 3
	watchedPolls    = 6
)

// settleMissing moves the entries that the window no longer has to the history,
// or withdraws them. Without a tombstone, only a feed that has always been in date
// order can show a retraction: an entry goes while an older one stays. If a newer
// entry came too, the older may just be pinned, so most of the window must be older.
// With higher numbers newer:
//
//	5 4 3 2, then 5 3 2     4 is withdrawn
//	5 3 2, then 6 3 2       5 was displaced: it is withdrawn, unless that is the feed's habit
//	9 8 7 1, then 10 9 8 1  7 scrolled out
//	3 1 4 2, then 3 6 1 4   2 scrolled out, as every entry of a ranked page does
func (c *comparison) settleMissing(missing, window []sourced) {
	var stayed []int64 // their dates
	var came []Entry
	var newestCome int64
	for _, e := range window {
		if e.fromDoc && c.firstPolled(e.index) {
			came = append(came, e.Entry)
			newestCome = max(newestCome, e.Date)
		} else {
			stayed = append(stayed, e.Date)
		}
	}
	slices.Sort(stayed)
	var displaced []sourced
	for _, e := range missing {
		_, deleted := c.tombstones[e.Key]
		older, _ := slices.BinarySearch(stayed, e.Date)
		vanished := !c.Ledger.Unordered && !c.relocated && !e.Pushed && older > 0 && (newestCome < e.Date || 2*older > len(window))
		switch {
		case deleted:
			c.remove(e, Deleted)
		case e.Copy: // the history needs only the first
			c.remove(e, Withdrawn)
		case !vanished:
			c.remove(e, Left)
		case len(c.doc.Entries) == c.old.Ledger.Width && displaces(came, &e.Entry):
			displaced = append(displaced, e)
		default:
			c.withdraw(e)
		}
	}
	if len(came) > 0 && !c.Change.First {
		c.settleDisplaced(displaced)
	}
}

// displaces reports whether a newer entry came in an entry's place, other than its own corrected copy.
func displaces(came []Entry, gone *Entry) bool {
	newer := false
	for i := range came {
		if came[i].Title != 0 && came[i].Title == gone.Title {
			return false
		}
		newer = newer || came[i].Date > gone.Date
	}
	return newer
}

func (c *comparison) settleDisplaced(displaced []sourced) {
	l := &c.Ledger
	if !l.Curated {
		var keys []document.Sum
		for _, e := range displaced {
			keys = append(keys, e.Key)
		}
		l.Displaced = slices.Concat(lastOf(l.Displaced, watchedPolls-1), [][]document.Sum{keys})
		quiet := func(keys []document.Sum) bool { return len(keys) == 0 }
		l.Curated = len(slices.DeleteFunc(slices.Clone(l.Displaced), quiet)) >= displacingPolls
	}
	if !l.Curated {
		for _, e := range displaced {
			c.withdraw(e)
		}
		return
	}
	earlier := slices.Concat(l.Displaced...)
	l.Displaced = nil
	for at, other := range c.old.Others {
		if other.State == Withdrawn && !c.matcher.taken[len(c.old.Ledger.Entries)+at] && slices.Contains(earlier, other.Key) && !c.keeps(other.Key) {
			c.bringBack(&other)
			c.keep(other, Left)
		}
	}
	for _, e := range displaced {
		c.remove(e, Left)
	}
}

// keeps reports whether this document has already given an entry outside the window a new state.
func (c *comparison) keeps(key document.Sum) bool {
	return slices.ContainsFunc(c.Others, func(k Kept) bool { return k.Key == key })
}

// firstPolled reports whether the last window lacked the document's entry i, though a push may have brought it.
func (c *comparison) firstPolled(i int) bool {
	_, at := c.listed(i)
	return at < 0 || (c.old.Ledger.Entries[at].Unplaced && c.old.Ledger.Entries[at].Pushed)
}

func (c *comparison) withdraw(e sourced) {
	c.Retracted = append(c.Retracted, e.Key)
	c.Change.Retracted++
	c.remove(e, Withdrawn)
}

// remove takes an entry out of the window.
func (c *comparison) remove(e sourced, state State) {
	e.DeletedAt = c.tombstones[e.Key]
	c.keep(Kept{e.Entry, c.fragment(e)}, state)
}
