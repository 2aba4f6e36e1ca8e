package store

import (
	"iter"
	"slices"
)

// dismiss archives the missing entries that scrolled out, and retracts those
// that vanished while a witness stayed: an older entry, nearer to the window's
// end. A false retraction loses an entry, so every doubt counts against one.
func (r *reconciler) dismiss(missing, picks []pick, o order) {
	if len(missing) == 0 {
		return
	}
	// When new entries could have displaced the missing ones, an older entry
	// that stays may just be pinned. It is believed once, unless its date gives it away.
	newcomers := r.newcomers(picks)
	displaced := newcomers >= len(missing)
	witnesses := r.witnesses(picks, displaced)
	before := oldestSoFar(slices.All(witnesses), len(witnesses))
	after := oldestSoFar(slices.Backward(witnesses), len(witnesses))
	var newest pick
	if len(picks) > 0 {
		newest = newestOf(picks)
	}
	// A gap at the window's edge is a retraction only if that edge is surely its head.
	// Playlists, for one, are not in the order of their dates.
	sorted := o != unknownOrder && slices.IsSortedFunc(r.held.ledger.Slots, func(a, b slot) int { return int(o) * b.compareAge(&a) })
	gainedAtHead, gainedAtEnd, _ := r.gains(picks)
	if o == oldestFirst {
		gainedAtEnd = gainedAtHead
	}
	for _, p := range missing {
		opposite, witness := before[p.index], after[p.index]
		if o == oldestFirst {
			opposite, witness = witness, opposite
		}
		guessed := !sorted || gainedAtEnd || (p.slot.Date == 0 && newcomers > 0)
		switch {
		case r.retracted[p.slot.Key].Tombstone:
		case witness == nil, witness.compareAge(&p.slot) > 0, p.slot.misplaced(), guessed && opposite == nil:
			r.depart(p)
		case displaced && witness.standsApart(&p.slot, &newest.slot):
			witness.Outlived = true
			r.depart(p)
		default:
			witness.Outlived = witness.Outlived || displaced
			r.retract(p.slot.Key, false)
		}
	}
}

// newcomers counts the entries that the publisher's window has for the first time, though a push may have brought them before.
func (r *reconciler) newcomers(picks []pick) int {
	count := r.change.New
	for _, p := range picks {
		if at, known := r.slotAt[p.slot.Key]; known && p.fromDoc && r.held.ledger.Slots[at].Unplaced {
			count++
		}
	}
	return count
}

// witnesses returns, at their held positions, the entries that stay as they were.
func (r *reconciler) witnesses(picks []pick, displaced bool) []*slot {
	held := r.held.ledger.Slots
	witnesses := make([]*slot, len(held))
	for i := range picks {
		s := &picks[i].slot
		at, known := r.slotAt[s.Key]
		if known && picks[i].fromDoc && s.Changed != r.version && !held[at].misplaced() && (!displaced || !s.Outlived) {
			witnesses[at] = s
		}
	}
	return witnesses
}

// misplaced reports whether nothing tells where the publisher has the entry.
func (s *slot) misplaced() bool { return s.Unplaced && (s.Date == 0 || s.Pushed) }

func newestOf(picks []pick) pick {
	return slices.MaxFunc(picks, func(a, b pick) int { return a.slot.compareAge(&b.slot) })
}

// standsApart reports whether an entry is so much older than the rest of the window that it must be pinned.
func (s *slot) standsApart(next, newest *slot) bool {
	return s.Date != 0 && next.Date != 0 && next.Date-s.Date > 10*max(newest.Date-next.Date, 3600)
}

// oldestSoFar returns, for each index, the oldest slot met on the way to it.
func oldestSoFar(way iter.Seq2[int, *slot], length int) []*slot {
	result := make([]*slot, length)
	var oldest *slot
	for i, s := range way {
		result[i] = oldest
		if s != nil && (oldest == nil || s.compareAge(oldest) <= 0) {
			oldest = s
		}
	}
	return result
}
