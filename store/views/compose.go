package views

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

// compose gives each candidate its state, and returns what is to be stored.
func (b *build) compose() (*history.Draft, error) {
	l, err := b.arrange()
	if err != nil {
		return nil, err
	}
	d := &history.Draft{Filters: l.filters, Size: l.size}
	d.Ledger = b.stored.Ledger()
	if !b.worthAVersion(&l) {
		return b.sameWindow(d), nil
	}
	d.Dirty = true
	d.Change = feeds.Change{Changed: true, First: b.stored.Feed.Edition.Version == 0}
	d.Ledger.Meta = l.meta
	d.Ledger.Width = len(l.entries)

	placed := make(map[*candidate]bool, len(l.entries))
	for _, c := range l.entries {
		placed[c] = true
	}
	all := slices.SortedFunc(maps.Values(b.candidates), byRight)
	all = slices.DeleteFunc(all, func(c *candidate) bool { return !c.stored() && !placed[c] && (!c.news || !c.wanted()) })
	b.claimIDs(all)
	for _, c := range all {
		b.settle(c, placed[c])
	}
	d.Version = b.spreadOverVersions(all, d.Change.First)
	b.tell(d, all)

	var fragments []document.Fragment
	for _, c := range l.entries {
		d.Window = append(d.Window, c.Entry)
		fragments = append(fragments, c.Fragment)
	}
	d.Body = l.frame
	if l.filters == "" {
		d.Body = l.frame.Splice(fragments)
		keepSplicedBytes(d)
	}
	for _, c := range all {
		if !placed[c] {
			d.Others = append(d.Others, c.Entry)
		}
	}
	return d, nil
}

// sameWindow stores only what the build has learned of the view's entries.
func (b *build) sameWindow(d *history.Draft) *history.Draft {
	d.HistoryChanged = b.historyChanged
	for i := range b.window {
		d.Window = append(d.Window, b.own(&b.window[i]).Entry)
	}
	for _, c := range b.candidates {
		if !c.stored() || c.wasListed() {
			continue
		}
		if c.source.state == diff.Purged {
			c.State = diff.Purged
			d.Dirty = true
		}
		d.Others = append(d.Others, c.Entry)
	}
	return d
}

// keepSplicedBytes stores an entry as the document has it, as its start tag may have gained attributes.
func keepSplicedBytes(d *history.Draft) {
	for i, span := range d.Body.Spans {
		if span.End-span.Start != len(d.Window[i].Fragment.Bytes) {
			d.Window[i].Fragment = d.Body.Entry(i)
		}
	}
}

// settle gives an entry its state. Only a merged window keeps bytes, to be read
// without its sources, and any entry does whose source has let it expire.
func (b *build) settle(c *candidate, placed bool) {
	switch {
	case placed:
		c.State = diff.Listed
	case c.wanted() && (c.offered || c.wasServed()):
		c.State = diff.Left
	case c.wanted():
	case c.source.state == diff.Purged:
		c.State = diff.Purged
	case c.source.found && !c.source.state.Served():
		c.State = diff.Withdrawn
	case c.wasServed():
		c.State = diff.Excluded
	}
	restored := c.updated && !c.wasServed()
	if c.news || restored || (placed && (c.edited || !c.wasListed())) {
		c.Changed = b.version
	}
	if placed {
		c.Since = 0
	} else if !c.stored() || c.State != c.before.State {
		c.Since = b.version
	}
	switch {
	case placed && b.view.merges():
		b.render(c)
	case !c.HasBytes() || (!placed && !c.wasListed()):
	case b.sourceHas(c):
		c.Fragment = document.Fragment{}
	}
}

// sourceHas reports whether an entry's bytes are safe with its source, or went with that by the operator's wish.
func (b *build) sourceHas(c *candidate) bool {
	_, found := b.SourceEntry(&c.Entry)
	return found || (c.Reference.Source != "" && b.Source(c.Reference.Source) == nil)
}

// render gives an entry of a merged window its bytes, unless it has them already.
func (b *build) render(c *candidate) {
	fresh := c.HasBytes() && c.Fragment.Format == b.state.Format && !c.edited && c.wasListed() && c.Reference.Form == c.before.Reference.Form
	if fresh {
		return
	}
	if theirs, found := b.SourceEntry(&c.Entry); found {
		c.Fragment = b.Source(c.Reference.Source).Merged(&theirs, &c.Entry, b.state.Format)
	} else {
		c.Fragment = c.Fragment.In(b.state.Format)
	}
}

// claimIDs gives another id to the second entry that uses one, as readers know an entry by its id alone.
func (b *build) claimIDs(all []*candidate) {
	if !b.view.merges() {
		return
	}
	claimed := map[uint64]bool{}
	for _, served := range []bool{true, false} {
		for _, c := range slices.Backward(all) {
			if c.stored() == served && c.Reference.ID == 0 && c.wanted() {
				b.claimID(c, claimed)
			}
		}
	}
}

func (b *build) claimID(c *candidate, claimed map[uint64]bool) {
	theirs, found := b.SourceEntry(&c.Entry)
	if !found {
		return
	}
	own, served := b.Source(c.Reference.Source).MergedIDs(&theirs, b.state.Format)
	if c.stored() {
		served = own // as the view gave it while it had one source
	}
	id := digest("id", served)
	taken := claimed[id] || slices.ContainsFunc(b.stored.Find(id), func(holder history.Entry) bool {
		other := b.candidates[holder.Key]
		gone := !holder.State.Served() || (other != nil && !other.wanted())
		// The same post may come back through another feed.
		samePost := gone && holder.Link == c.Link && holder.Title == c.Title
		return holder.Key != c.Key && !samePost
	})
	if taken && !c.stored() {
		served = replacedID(c.Key)
		id = digest("id", served)
	}
	if served != own {
		c.Reference.OwnID = served
	}
	c.Reference.ID = id
	claimed[id] = true
}

// replacedID is the id of an entry whose own id was taken.
func replacedID(key document.Sum) string { return "urn:feedweir:" + hex.EncodeToString(key[:]) }

// spreadOverVersions gives a large change several versions, the oldest entries
// first, as a catch-up can only pause between two versions. It returns the last.
func (b *build) spreadOverVersions(all []*candidate, first bool) feeds.Version {
	version, size := b.version, 0
	for _, c := range slices.Backward(all) {
		if c.Changed != b.version || first {
			continue
		}
		size += c.size()
		if size > diff.BytesPerVersion && size > c.size() {
			version++
			size = c.size()
		}
		c.Changed = version
	}
	for _, c := range all {
		if c.Since == b.version {
			c.Since = version
		}
	}
	return version
}

const keptHeadlines = 20

// tell notes the events and headlines.
func (b *build) tell(d *history.Draft, all []*candidate) {
	var headlines []feeds.Headline
	hidden := map[document.Sum]bool{}
	for _, c := range all {
		listed := c.State == diff.Listed
		hidden[c.Key] = !c.State.Served()
		switch {
		case !c.stored() && (c.news || c.announced):
			d.New = append(d.New, c.Key)
		case c.wasServed() && c.State == diff.Withdrawn:
			d.Retracted = append(d.Retracted, c.Key)
		case c.updated && c.State.Served() && (listed || !c.wasServed()):
			d.Updated = append(d.Updated, c.Key)
		}
		if (c.news || (listed && !c.wasListed())) && len(headlines) < keptHeadlines {
			headlines = append(headlines, b.headline(c))
		}
	}
	slices.Reverse(d.New)
	if len(headlines) > 0 {
		d.Posts = []feeds.Post{headlines[0].Post}
	}
	d.Ledger.AddHeadlines(headlines, hidden)
}

func (b *build) headline(c *candidate) feeds.Headline {
	item := b.itemOf(c)
	post := feeds.Post{Dated: cmp.Or(item.Published, item.Modified), Seen: b.now}
	return feeds.Headline{Key: c.Key, Title: item.Title, Link: item.URL, Post: post}
}

// itemOf reads a candidate, from its source if that has it.
func (b *build) itemOf(c *candidate) document.Item {
	if theirs, found := b.SourceEntry(&c.Entry); found {
		return b.Source(c.Reference.Source).Bytes(&theirs).Item()
	}
	return c.Fragment.Item()
}
