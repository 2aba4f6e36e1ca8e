package store

import (
	"slices"
	"time"

	"feedweir/store/document"
)

// lagAllowance is how far behind a publisher's cache or second server may be.
const lagAllowance = 24 * time.Hour

// A reconciled is a feed's records after a document was taken in.
type reconciled struct {
	change        Change
	version       Version
	body          document.Body // set if change.Changed
	ledger        ledger
	ledgerChanged bool
	departed      []archived
}

// A reconciler compares one document with what is held. It touches no storage.
type reconciler struct {
	reconciled
	held *holding
	doc  *document.Document
	via  route
	now  time.Time

	slotAt    map[document.Sum]int // index into held.ledger.Slots
	departure map[document.Sum]departure
	retracted map[document.Sum]retraction

	headlines []Headline
	returned  map[document.Sum]bool // entries that had departed or been retracted
	// Whether any edit has a later, or an earlier, date than what it replaces.
	advanced, regressed bool
}

// A pick is an entry of the next body: from the new document, or else from the held one.
type pick struct {
	slot    slot
	fromDoc bool
	index   int
}

func reconcile(held *holding, doc *document.Document, via route, now time.Time) *reconciled {
	r := &reconciler{
		held: held, doc: doc, via: via, now: now,
		slotAt:    make(map[document.Sum]int, len(held.ledger.Slots)),
		departure: make(map[document.Sum]departure, len(held.ledger.Departed)),
		retracted: held.ledger.retractions(),
		returned:  map[document.Sum]bool{},
	}
	r.version = max(held.feed.Edition.Version+1, Version(now.Unix()))
	r.ledger = held.ledger
	r.change = Change{First: !held.feed.HasCopy(), Truncated: doc.Truncated}
	for i, s := range held.ledger.Slots {
		r.slotAt[s.Key] = i
	}
	for _, d := range held.ledger.Departed {
		r.departure[d.Key] = d
	}
	if via == byPush || (doc.Truncated && held.feed.HasCopy()) {
		r.merge()
	} else {
		r.replace()
	}
	return &r.reconciled
}

func (r *reconciler) recent(v Version) bool { return r.now.Sub(v.Time()) < lagAllowance }

// admit picks an entry of the document that the held body lacks.
func (r *reconciler) admit(index int) pick {
	entry := &r.doc.Entries[index]
	_, departed := r.departure[entry.Key]
	_, retracted := r.retracted[entry.Key]
	if departed || retracted {
		r.returned[entry.Key] = true
	} else {
		r.change.New++
		post := Post{Dated: dateOf(entry), Seen: r.now}
		r.headlines = append(r.headlines, Headline{entry.Key, entry.Title, entry.Link, post, r.via == byPush})
	}
	return pick{newSlot(entry, r.version), true, index}
}

// depart moves a held entry to the archive.
func (r *reconciler) depart(p pick) {
	r.departed = append(r.departed, archived{p.slot.Key, p.slot.Changed, r.fragment(p)})
	r.ledger.Departed = append(r.ledger.Departed, departure{p.slot.Key, p.slot.Content})
}

// retract makes sure that an entry is served no more, from the archive either.
func (r *reconciler) retract(key document.Sum, tombstone bool) {
	retraction := retraction{key, r.version, tombstone}
	r.retracted[key], r.ledger.Retracted = retraction, append(r.ledger.Retracted, retraction)
	r.ledgerChanged = true
	// What may be in the archive needs a new version too, as its pages are cached.
	if _, shown := r.slotAt[key]; shown || r.held.feed.Edition.Archive.Last != 0 {
		r.change.Retracted++
	}
}

// bury acts on the document's tombstones, except for entries that it also lists.
func (r *reconciler) bury() {
	listed := make(map[document.Sum]bool, len(r.doc.Deleted))
	if len(r.doc.Deleted) > 0 {
		for i := range r.doc.Entries {
			listed[r.doc.Entries[i].Key] = true
		}
	}
	for _, key := range r.doc.Deleted {
		if !listed[key] && !r.retracted[key].Tombstone {
			r.retract(key, true)
		}
	}
}

func (r *reconciler) fragment(p pick) document.Fragment {
	if p.fromDoc {
		return r.doc.Body.Entry(p.index)
	}
	return r.held.body.Entry(p.index)
}

func (r *reconciler) splice(frame document.Body, picks []pick) document.Body {
	fragments := make([]document.Fragment, len(picks))
	for i, p := range picks {
		fragments[i] = r.fragment(p)
	}
	return frame.Splice(fragments)
}

// publish makes a new version of the picks.
func (r *reconciler) publish(body document.Body, picks []pick) {
	r.body, r.change.Changed, r.ledgerChanged = body, true, true
	r.ledger.Slots = slotsOf(picks)
	r.ledger.Departed = slices.DeleteFunc(r.ledger.Departed, func(d departure) bool { return r.returned[d.Key] })
	r.ledger.Retracted = slices.DeleteFunc(r.ledger.Retracted, func(x retraction) bool { return r.returned[x.Key] })

	slices.SortStableFunc(r.headlines, func(a, b Headline) int { return b.Post.time().Compare(a.Post.time()) })
	for _, headline := range slices.Backward(r.headlines) {
		r.change.posts = append(r.change.posts, headline.Post)
	}
	r.ledger.Headlines = slices.DeleteFunc(slices.Concat(r.headlines, r.ledger.Headlines), func(h Headline) bool {
		_, retracted := r.retracted[h.Key]
		return retracted && !r.returned[h.Key]
	})
	r.ledger.trim()
}

func slotsOf(picks []pick) []slot {
	slots := make([]slot, len(picks))
	for i, p := range picks {
		slots[i] = p.slot
	}
	return slots
}

// atHead puts entries where the feed puts its newest.
func atHead(picks, newest []pick, o order) []pick {
	if o == oldestFirst {
		return slices.Concat(picks, newest)
	}
	return slices.Concat(newest, picks)
}
