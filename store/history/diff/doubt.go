package diff

import "slices"

const (
	// A document that looks outdated is believed when it comes this often in a
	// row, and once more for each time that such a doubt lately proved right.
	doubtsToBelieve = 3
	maxFlaps        = 5
)

// doubts reports whether the document looks stale, so that missing entries are kept for now.
func (c *comparison) doubts(next, missing []sourced, o order) bool {
	feed := &c.old.Feed
	// A merged feed's document has been judged already, as that of the feed which it follows.
	if c.Change.First || c.relocated || feed.IsMerged() || feed.Settings.Mirrors() {
		return false
	}
	return feed.Poll.Doubts+1 < doubtsToBelieve+min(feed.Poll.Flaps, maxFlaps) && c.outdated(next, missing, o)
}

// outdated reports whether the window looks like a hiccup or an older server's
// copy. Any sign that it is the newer one settles the matter, or two servers
// that alternate could lock us onto the older.
func (c *comparison) outdated(next, missing []sourced, o order) bool {
	old := &c.old.Ledger
	switch {
	case c.Change.Retracted > 0 || c.advanced:
		return false
	case c.Change.New > 0:
		return c.slidBack(next, missing, o)
	case len(c.returned) > len(missing) || c.bringsBackNewest(next):
		return false
	case len(c.returned) > 0 && c.Ledger.Unordered && next[0].Date != 0:
		return false // on a ranked page entries do come back, and the newest may be the one to go
	case c.regressed || 2*len(missing) > len(old.Entries) || c.repeatsPast(next):
		return true
	case len(missing) == 0:
		return false
	}
	newest := slices.MaxFunc(missing, func(a, b sourced) int { return a.compareAge(&b.Entry) })
	return !slices.ContainsFunc(next, func(e sourced) bool {
		return e.fromDoc && !c.returned[e.Key] && e.compareAge(&newest.Entry) >= 0
	})
}

// slidBack reports whether the window lost its head and gained only at its
// end, as an older copy that we never saw does: 4 3 2, then 3 2 1.
func (c *comparison) slidBack(next, missing []sourced, o order) bool {
	if len(missing) == 0 {
		return false
	}
	way, lost, head := slices.All(next), missing[0], 0
	if o == oldestFirst {
		way = slices.Backward(next)
		lost = missing[len(missing)-1]
		head = len(c.old.Ledger.Entries) - 1
	}
	stayed := false
	for _, e := range way {
		isNew := e.Added == c.Version
		if isNew && (!stayed || e.Date > lost.Date) {
			return false
		}
		stayed = stayed || (e.fromDoc && !isNew)
	}
	return lost.index == head
}

// bringsBackNewest reports whether an entry returns that is dated after all that we hold.
func (c *comparison) bringsBackNewest(next []sourced) bool {
	var latest int64
	for _, e := range c.old.Ledger.Entries {
		latest = max(latest, e.Date)
	}
	return slices.ContainsFunc(next, func(e sourced) bool { return c.returned[e.Key] && e.Date > latest })
}

// repeatsPast reports whether the window is one that a poll lately replaced.
func (c *comparison) repeatsPast(next []sourced) bool {
	old := &c.old.Ledger
	state := stateOf(c.doc.Meta, entriesOf(next))
	return state != stateOf(old.Meta, old.Entries) &&
		slices.ContainsFunc(old.Past, func(p pastState) bool { return p.Sum == state && c.recent(p.Until) })
}
