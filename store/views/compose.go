package views

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

func (p *piece) archived() diff.Archived {
	return diff.Archived{Key: p.Key, Changed: p.Changed, Fragment: p.fragment}
}

func (b *build) merged(p *piece) document.Fragment {
	p.origin.Seen = feeds.Version(p.date()).Time()
	return p.fragment.Merged(b.state.Format, p.origin)
}

// admit lets in the entries on offer, but for duplicates. The oldest go first, so that the first copy is the one that stays.
func (b *build) admit() {
	slices.SortStableFunc(b.news, byRank)
	for _, p := range slices.Backward(slices.Concat(b.news, b.others.best())) {
		if b.view.Dedupe && b.claims.duplicate(p) {
			continue
		}
		if b.view.merges() {
			p.fragment = b.merged(p)
			// Readers know an entry by its id alone, so the second source to use one gets another.
			switch held, fresh := b.claims.take(digest("id", p.item.ID), p.Key, 0); {
			case held.Owner != ownerOf(p.Key):
				p.fragment = p.fragment.WithID("urn:feedweir:" + hex.EncodeToString(p.Key[:]))
			case !fresh && p.news && !b.retracted[p.Key]:
				continue // the view has had it, longer ago than the ledgers remember
			}
		}
		p.Changed, b.admitted = b.version, append(b.admitted, p)
	}
	slices.Reverse(b.admitted)
}

// compose makes the next document, if readers would gain anything by it.
func (b *build) compose() {
	pieces := slices.Clone(b.admitted)
	for i := range b.old.Ledger.Entries {
		if p := b.window[b.old.Ledger.Entries[i].Key]; p != nil {
			pieces = append(pieces, p)
		}
	}
	window, out := b.arrange(pieces)
	isShown := func(p *piece) bool { return b.window[p.Key] != nil }
	frame, meta := b.frame()
	// That entries left a source is no reason, as an entry that is filtered out pushes them out too.
	if b.changed = b.changed || meta != b.old.Ledger.Meta || frame.Format != b.old.Body.Format || len(b.window) > b.view.room().entries ||
		slices.ContainsFunc(b.admitted, func(p *piece) bool { return p.news }) ||
		slices.ContainsFunc(window, func(p *piece) bool { return !isShown(p) }); !b.changed {
		b.admitted = nil
		return
	}
	first := b.old.Feed.Edition.Version == 0
	if !first {
		// An old entry that finds no place is left out: in the archive, a catch-up would bring it.
		out = slices.DeleteFunc(out, func(p *piece) bool { return !isShown(p) && !p.news })
	}
	b.next.Change = feeds.Change{Changed: true, First: first}
	b.next.Version = b.version
	if !first {
		b.spreadOverVersions(slices.Concat(window, out))
	}
	b.keepLedger(window, out, meta)
	fragments := make([]document.Fragment, len(window))
	for i, p := range window {
		fragments[i] = p.fragment
	}
	b.next.Body = frame.Splice(fragments)
}

// arrange returns the entries of the document in its order, and those that have no place in it.
func (b *build) arrange(pieces []*piece) (window, out []*piece) {
	if b.only == nil {
		if window, out = b.view.room().split(pieces); b.view.merges() {
			slices.SortStableFunc(window, newestFirst)
		}
		return window, out
	}
	place := make(map[document.Sum]int, len(b.only.Ledger.Entries))
	for i := range b.only.Ledger.Entries {
		place[b.only.tag.key(b.only.Ledger.Entries[i].Key)] = i
	}
	for _, p := range pieces {
		if i, listed := place[p.Key]; listed {
			p.fragment, window = b.only.Body.Entry(i), append(window, p)
		} else {
			out = append(out, p)
		}
	}
	inPlace := func(a, c *piece) int { return cmp.Compare(place[a.Key], place[c.Key]) }
	slices.SortFunc(window, inPlace)
	if b.only.Ledger.OldestFirst() {
		slices.Reverse(window) // which decides between equal ranks
	}
	window, past := b.view.room().split(window)
	slices.SortFunc(window, inPlace)
	return window, slices.Concat(past, out)
}

// frame returns what stands around the entries, and a digest of what it says.
func (b *build) frame() (document.Body, document.Sum) {
	switch {
	case b.only != nil:
		return b.only.Body, b.only.Ledger.Meta
	case !b.view.merges() && b.old.Body.Format != 0 && !b.old.Ledger.Unordered:
		return b.old.Body, b.old.Ledger.Meta // its feed is gone, or is being fetched again
	}
	// The view's id is the right to read it, and some readers pass a feed's own id on.
	name := sha256.Sum256([]byte(b.view.Name))
	return document.MergedFrame(cmp.Or(b.state.Format, document.Atom), b.view.Name, "urn:feedweir:"+feeds.Digest(b.view.ID), b.now), document.Sum(name[:])
}

// spreadOverVersions gives a large change several versions, the oldest entries
// first, as a catch-up can only pause between two versions.
func (b *build) spreadOverVersions(pieces []*piece) {
	pieces = slices.DeleteFunc(pieces, func(p *piece) bool { return p.Changed != b.version })
	slices.SortStableFunc(pieces, newestFirst)
	size := 0
	for _, p := range slices.Backward(pieces) {
		own := len(p.fragment.Bytes)
		if size += own; size > diff.BytesPerVersion && size > own {
			b.next.Version, size = b.next.Version+1, own
		}
		p.Changed = b.next.Version
	}
}

// keepLedger writes down the new window, what left it, and what is news.
func (b *build) keepLedger(window, out []*piece, meta document.Sum) {
	next, ledger := &b.next, &b.next.Ledger
	next.LedgerChanged = true
	ledger.Meta, ledger.Width, ledger.Unordered, ledger.Entries = meta, len(window), b.view.merges(), make([]diff.Entry, len(window))
	for i, p := range window {
		if ledger.Entries[i] = p.Entry; b.departed[p.Key] || b.retracted[p.Key] {
			ledger.Readmit(p.Key)
		}
	}
	slices.SortStableFunc(out, newestFirst)
	for _, p := range slices.Backward(out) {
		ledger.Depart(p.Key)
	}
	for _, p := range out {
		next.Departed = append(next.Departed, p.archived())
	}
	if ledger.OldestFirst() {
		slices.Reverse(next.Departed) // a batch is in its feed's order
	}
	for _, withdrawn := range next.Withdrawn {
		ledger.Depart(withdrawn.Key)
	}

	var headlines []feeds.Headline
	for _, p := range b.admitted {
		post := feeds.Post{Dated: cmp.Or(p.item.Published, p.item.Modified), Seen: b.now}
		if p.news || slices.Contains(window, p) {
			headlines = append(headlines, feeds.Headline{Key: p.Key, Title: p.item.Title, Link: p.item.URL, Post: post})
		}
		if p.news {
			next.New = append(next.New, p.Key)
		} else if b.retracted[p.Key] && slices.Contains(window, p) {
			next.Updated = append(next.Updated, p.Key)
		}
	}
	slices.Reverse(next.New)
	if len(headlines) > 0 {
		next.Posts = []feeds.Post{headlines[0].Post}
	}
	ledger.Headlines = slices.Concat(headlines, slices.DeleteFunc(ledger.Headlines, func(h feeds.Headline) bool {
		same := func(other feeds.Headline) bool { return other.Key == h.Key }
		return slices.ContainsFunc(headlines, same) || slices.ContainsFunc(next.Withdrawn, func(a diff.Archived) bool { return a.Key == h.Key })
	}))
	ledger.Trim()
}

// owners returns the entries whose new claims are to be kept: those that the view has, or has just archived.
func (b *build) owners() map[uint64]bool {
	owners := map[uint64]bool{}
	for i := range b.next.Ledger.Entries {
		owners[ownerOf(b.next.Ledger.Entries[i].Key)] = true
	}
	for _, departed := range b.next.Departed {
		owners[ownerOf(departed.Key)] = true
	}
	return owners
}
