package diff

import (
	"cmp"
	"slices"
)

// An order is the way that a feed lists its entries.
type order int

const (
	oldestFirst order = iota - 1
	unknownOrder
	newestFirst
)

// orderOf goes by the majority of neighbours, so a pinned post does not mislead it.
func orderOf(entries []Entry) order {
	votes := 0
	for i := 1; i < len(entries); i++ {
		votes += entries[i-1].compareAge(&entries[i])
	}
	return order(cmp.Compare(votes, 0))
}

// OldestFirst reports whether the feed lists its newest entries last.
func (l *Ledger) OldestFirst() bool { return orderOf(l.Entries) == oldestFirst }

// compareAge orders by the publisher's dates, or without them by arrival.
func (e *Entry) compareAge(other *Entry) int {
	if e.Date != 0 && other.Date != 0 && e.Date != other.Date {
		return cmp.Compare(e.Date, other.Date)
	}
	return cmp.Compare(e.Added, other.Added)
}

// inDateOrder reports whether the publisher dated all entries of the windows, and sorted each the same way.
func inDateOrder(windows ...[]Entry) bool {
	var rises, falls bool
	for _, window := range windows {
		var last int64
		for _, e := range window {
			switch {
			case e.Unplaced:
				continue
			case e.Date == 0:
				return false
			case last != 0:
				rises = rises || e.Date > last
				falls = falls || e.Date < last
			}
			last = e.Date
		}
	}
	return !rises || !falls
}

// atHead puts entries where the feed puts its newest.
func atHead(body, newest []sourced, o order) []sourced {
	if o == oldestFirst {
		return slices.Concat(body, newest)
	}
	return slices.Concat(newest, body)
}
