package store

import (
	"slices"
	"time"

	"feedweir/store/document"
)

const (
	// nowish is how near to the present a date must be to pass for "now".
	nowish = 10 * time.Minute
	// anyZone is how far off "now" may be if it is written in the wrong time zone.
	anyZone = 14*time.Hour + nowish
)

// replace takes in a whole polled document, which is the publisher's window.
func (r *reconciler) replace() {
	old := r.held.ledger.Slots
	r.bury()
	picks, listed := r.pickWindow()
	verbatim := len(picks) == len(r.doc.Entries) && !slices.ContainsFunc(picks, func(p pick) bool { return !p.fromDoc })

	var kept, missing []pick
	lagging := r.lagsBehind(picks)
	for i, s := range old {
		if p := (pick{slot: s, index: i}); !listed[s.Key] && lagging(&s) {
			kept = append(kept, p)
		} else if !listed[s.Key] {
			missing = append(missing, p)
		}
	}
	o := orderOf(old)
	picks = atHead(picks, kept, o)

	changed := r.change.First || r.change.New+r.change.Edited+r.change.Retracted > 0 || len(r.returned) > 0 || len(missing) > 0 ||
		r.doc.Meta != r.ledger.Meta || r.doc.Body.Format != r.held.body.Format
	if !changed {
		r.confirm(picks)
		return
	}
	if r.doubted(picks, missing, o) {
		r.reconciled = reconciled{change: Change{Doubted: true}}
		return
	}

	r.change.TurnedOver = r.ledger.Width > 1 && r.change.New > 1 && r.change.New == len(r.doc.Entries)
	r.dismiss(missing, picks, o)
	r.ledger.Past = append(r.ledger.Past, pastState{stateOf(r.ledger.Meta, old), r.version})
	r.ledger.Meta, r.ledger.Width = r.doc.Meta, len(r.doc.Entries)
	if verbatim && len(kept) == 0 {
		r.publish(r.doc.Body, picks)
	} else {
		r.publish(r.splice(r.doc.Body, picks), picks)
	}
}

// pickWindow picks the document's entries, and returns the set of their keys.
func (r *reconciler) pickWindow() (picks []pick, listed map[document.Sum]bool) {
	listed = make(map[document.Sum]bool, len(r.doc.Entries))
	sameFormat := r.doc.Body.Format == r.held.body.Format
	restamped := r.allRestamped()
	for i := range r.doc.Entries {
		entry := &r.doc.Entries[i]
		at, known := r.slotAt[entry.Key]
		if x := r.retracted[entry.Key]; !known && x.Tombstone && r.recent(x.Version) {
			continue // the poll lags behind the tombstone
		}
		listed[entry.Key] = true
		if !known {
			picks = append(picks, r.admit(i))
			continue
		}
		s := r.held.ledger.Slots[at]
		switch {
		case s.Pushed && sameFormat && r.recent(s.Changed) && s.outranks(entry):
			picks = append(picks, pick{slot: s, index: at}) // the poll lags behind a pushed edit
		case entry.Content != s.Content || (entry.Dates != s.Dates && !restamped && !r.datedNow(entry, nowish)):
			r.change.Edited++
			edited := s.edit(entry, r.version)
			if edited.Updated != 0 && s.Updated != 0 && !restamped {
				r.advanced, r.regressed = r.advanced || edited.Updated > s.Updated, r.regressed || edited.Updated < s.Updated
			}
			picks = append(picks, pick{edited, true, i})
		default:
			s.Pushed, s.Unplaced = false, false
			picks = append(picks, pick{s, true, i})
		}
	}
	return picks, listed
}

// outranks reports whether the entry is an earlier state of the slot.
func (s *slot) outranks(entry *document.Entry) bool {
	if entry.Content == s.Content {
		return false
	}
	updated := newSlot(entry, 0).Updated
	if updated != 0 && s.Updated != 0 && updated != s.Updated {
		return updated < s.Updated
	}
	return entry.Content == s.Superseded
}

// allRestamped reports whether every known entry that has a date has a new
// one, as when a feed dates its entries by the time of the request.
func (r *reconciler) allRestamped() bool {
	var restamped []*document.Entry
	for i := range r.doc.Entries {
		entry := &r.doc.Entries[i]
		if at, known := r.slotAt[entry.Key]; known && r.held.ledger.Slots[at].Dates != entry.Dates {
			restamped = append(restamped, entry)
		} else if known && !dateOf(entry).IsZero() {
			return false
		}
	}
	return len(restamped) > 1 || (len(restamped) == 1 && r.datedNow(restamped[0], anyZone))
}

func (r *reconciler) datedNow(entry *document.Entry, within time.Duration) bool {
	return r.now.Sub(entry.Published).Abs() < within || r.now.Sub(entry.Updated).Abs() < within
}

// lagsBehind returns a test for pushed entries that the document lacks only
// because it is older than they are.
func (r *reconciler) lagsBehind(window []pick) func(*slot) bool {
	var oldest *slot
	freshLinks := map[uint64]bool{}
	for i := range window {
		s := &window[i].slot
		if oldest == nil || s.compareAge(oldest) < 0 {
			oldest = s
		}
		if s.Added == r.version && s.Link != 0 {
			freshLinks[s.Link] = true
		}
	}
	return func(s *slot) bool {
		_, retracted := r.retracted[s.Key]
		scrolledOut := oldest != nil && s.compareAge(oldest) < 0
		renamed := freshLinks[s.Link] // the hub made up an id for it
		return s.Pushed && r.recent(s.Changed) && r.doc.Body.Format == r.held.body.Format &&
			!retracted && !scrolledOut && !renamed
	}
}

// confirm notes, in a document that changes nothing, the pushed entries that it shows.
func (r *reconciler) confirm(picks []pick) {
	for _, p := range picks {
		if s := &r.ledger.Slots[r.slotAt[p.slot.Key]]; s.Pushed && !p.slot.Pushed {
			s.Pushed, r.ledgerChanged = false, true
		}
	}
	r.ledger.trim()
}
