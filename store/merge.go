package store

import (
	"slices"
)

// mergeRoom is how many entries pushes may add to the publisher's window, or
// as many again as it has if that is more. The next poll trims it.
const mergeRoom = 100

// merge takes in part of a feed: a push, or what survived of a damaged
// document. It adds and edits, and absence means nothing.
func (r *reconciler) merge() {
	if r.change.First || r.doc.Body.Format != r.held.body.Format || len(r.doc.Entries)+len(r.doc.Deleted) == 0 {
		r.change.NeedsFetch = true
		return
	}
	r.change.NeedsFetch = r.doc.Truncated
	r.bury()
	old := r.held.ledger.Slots
	picks := make([]pick, len(old))
	links := make(map[uint64]int, len(old))
	for i, s := range old {
		picks[i] = pick{slot: s, index: i}
		links[s.Link]++
	}

	var added []pick
	for i := range r.doc.Entries {
		entry := &r.doc.Entries[i]
		at, known := r.slotAt[entry.Key]
		_, retracted := r.retracted[entry.Key]
		gone, departed := r.departure[entry.Key]
		link := newSlot(entry, 0).Link
		switch {
		case known:
			r.mergeEdit(&picks[at], i)
		case departed && gone.Content == entry.Content:
			// A repeat of what has scrolled out.
		case retracted, r.via == byPush && link != 0 && links[link] == 1 && len(links) > 1:
			// A replay, or a known entry under an id that the hub made up: let a poll decide.
			r.change.NeedsFetch = true
		default:
			p := r.admit(i)
			p.slot.Pushed, p.slot.Unplaced = r.via == byPush, true
			added = append(added, p)
		}
	}
	if len(added)+r.change.Edited+r.change.Retracted == 0 {
		r.ledger.trim()
		return
	}

	picks = slices.DeleteFunc(picks, func(p pick) bool { return r.retracted[p.slot.Key].Tombstone })
	o := orderOf(old)
	picks = r.evict(atHead(picks, added, o), o, max(len(added), r.ledger.Width+max(r.ledger.Width, mergeRoom)))
	r.publish(r.splice(r.held.body, picks), picks)
}

func (r *reconciler) mergeEdit(p *pick, index int) {
	entry := &r.doc.Entries[index]
	if entry.Content == p.slot.Content {
		return
	}
	// Some hubs push a stub of an entry, and any may repeat an old push.
	slim := !p.slot.Pushed && 2*len(r.doc.Body.Entry(index).Bytes) < len(r.held.body.Entry(p.index).Bytes)
	if p.slot.outranks(entry) || (slim && r.via == byPush) {
		r.change.NeedsFetch = true
		return
	}
	r.change.Edited++
	edited := p.slot.edit(entry, r.version)
	edited.Pushed, edited.Unplaced = r.via == byPush, p.slot.Unplaced
	*p = pick{edited, true, index}
}

// evict archives the entries at the window's end that are past its limit.
func (r *reconciler) evict(picks []pick, o order, limit int) []pick {
	excess := max(0, len(picks)-limit)
	kept, evicted := picks[:len(picks)-excess], picks[len(picks)-excess:]
	if o == oldestFirst {
		kept, evicted = picks[excess:], picks[:excess]
	}
	for _, p := range evicted {
		r.depart(p)
	}
	return kept
}
