package store

import "slices"

const (
	// A document that looks outdated is believed when it comes this often in a
	// row, and once more for each time that such a doubt lately proved right.
	doubtsToBelieve = 3
	maxFlaps        = 5
)

// doubted reports whether to set a polled window aside for now.
func (r *reconciler) doubted(picks, missing []pick, o order) bool {
	poll := &r.held.feed.Poll
	return !r.change.First && poll.Doubts+1 < doubtsToBelieve+min(poll.Flaps, maxFlaps) && r.outdated(picks, missing, o)
}

// outdated reports whether the window looks like a hiccup or an older server's
// copy. Any sign that it is the newer one settles the matter, or two servers
// that alternate could lock us onto the older.
func (r *reconciler) outdated(picks, missing []pick, o order) bool {
	switch {
	case r.change.Retracted > 0 || r.advanced:
		return false
	case r.change.New > 0:
		return r.slidBack(picks, missing, o)
	case len(r.returned) > len(missing) || r.bringsBackNewest(picks):
		return false
	case r.regressed || 2*len(missing) > len(r.held.ledger.Slots) || r.repeatsPast(picks):
		return true
	case len(missing) == 0:
		return false
	}
	newest := newestOf(missing)
	return !slices.ContainsFunc(picks, func(p pick) bool {
		return p.fromDoc && !r.returned[p.slot.Key] && p.slot.compareAge(&newest.slot) >= 0
	})
}

// slidBack reports whether the window lost its head and gained only at its
// end, as an older copy that we never saw does.
func (r *reconciler) slidBack(picks, missing []pick, o order) bool {
	gainedFirst, gainedLast, stayed := r.gains(picks)
	if !stayed || len(missing) == 0 {
		return false
	}
	head, lost, gainedAtHead := 0, missing[0], gainedFirst
	if o == oldestFirst {
		head, lost, gainedAtHead = len(r.held.ledger.Slots)-1, missing[len(missing)-1], gainedLast
	}
	return lost.index == head && !gainedAtHead && !slices.ContainsFunc(picks, func(p pick) bool {
		return p.slot.Added == r.version && p.slot.Date > lost.slot.Date
	})
}

// gains reports whether new entries stand before the last and after the first
// of the entries that stayed, and whether any did.
func (r *reconciler) gains(picks []pick) (early, late, stayed bool) {
	anyNew := false
	for _, p := range picks {
		if _, held := r.slotAt[p.slot.Key]; held && p.fromDoc {
			stayed, early = true, anyNew
		} else if !held && !r.returned[p.slot.Key] {
			anyNew, late = true, late || stayed
		}
	}
	return early, late, stayed
}

// bringsBackNewest reports whether an entry returns that is dated after all that we hold.
func (r *reconciler) bringsBackNewest(picks []pick) bool {
	var latest int64
	for _, s := range r.held.ledger.Slots {
		latest = max(latest, s.Date)
	}
	return slices.ContainsFunc(picks, func(p pick) bool { return r.returned[p.slot.Key] && p.slot.Date > latest })
}

// repeatsPast reports whether the window is one that a poll lately replaced.
func (r *reconciler) repeatsPast(picks []pick) bool {
	state := stateOf(r.doc.Meta, slotsOf(picks))
	return state != stateOf(r.ledger.Meta, r.held.ledger.Slots) &&
		slices.ContainsFunc(r.ledger.Past, func(p pastState) bool { return p.Sum == state && r.recent(p.Until) })
}
