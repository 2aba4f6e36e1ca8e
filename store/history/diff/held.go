package diff

import (
	"cmp"
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// HoldFor is how long a doubtful pushed entry waits for a poll's copy.
// Many readers keep the first that they see of an entry, so a stub should not reach them.
const HoldFor = 3 * time.Hour

// hold keeps the document's entry i from readers for now.
func (c *comparison) hold(i int) {
	c.Change.NeedsFetch = true
	c.Awaited = c.origin == push
	held, was := c.unserved(i), c.other(i)
	if was == nil {
		c.keep(held, Held)
		return
	}
	if was.State == Held && (held.Content == was.Content || was.supersedes(&held.Entry)) {
		return
	}
	held.Added = was.Added
	held.Superseded = was.Content
	c.keep(held, Held)
}

// withdrawCopies sets aside the held entries whose links a poll lists under other ids alone.
func (c *comparison) withdrawCopies(window []sourced) {
	var links map[uint64]int
	for at, other := range c.old.Others {
		if other.State != Held || c.matcher.taken[len(c.old.Ledger.Entries)+at] {
			continue
		}
		if links == nil {
			links = linkCounts(entriesOf(window))
		}
		if identifies(links, other.Link) {
			c.keep(other, Withdrawn)
		}
	}
}

// Release serves and announces held entries as they are, as no poll has brought a copy in time.
func Release(old *Stored, due []Kept, now time.Time) *Result {
	c := withoutDocument(old, now)
	polledLinks := linkCounts(slices.DeleteFunc(slices.Clone(old.Ledger.Entries), func(e Entry) bool { return e.Pushed }))
	var released []Kept
	for _, held := range due {
		// A poll that found the window unchanged has listed it too.
		if old.Feed.Poll.Succeeded.After(held.Since.Time()) && identifies(polledLinks, held.Link) {
			c.keep(held, Withdrawn)
		} else {
			released = append(released, held)
		}
	}
	if len(released) > 0 {
		c.serve(released)
	}
	return &c.Result
}

// serve puts entries from outside the window at its head, oldest first.
func (c *comparison) serve(kept []Kept) {
	o := orderOf(c.old.Ledger.Entries)
	fragments := make([]document.Fragment, len(kept))
	added := make([]sourced, len(kept))
	for i, k := range kept {
		c.bringBack(&k)
		k.State = Listed
		k.Since = 0
		k.Pushed = true
		k.Unplaced = true
		fragments[i] = k.Fragment.In(c.old.Body.Format)
		added[i] = sourced{Entry: k.Entry, fromDoc: true, index: i}
	}
	c.doc.Body = c.old.Body.Splice(fragments)
	c.matcher.match = slices.Repeat([]int{-1}, len(kept))
	if o != oldestFirst {
		slices.Reverse(added)
	}
	for i := range added {
		added[i].newID = true // its bytes have the id that it is to be served under
	}
	slices.Reverse(c.headlines)
	next := c.evict(atHead(c.oldWindow(), added, o), o, len(added))
	c.publish(c.splice(c.old.Body, next), next)
}

// bringBack makes an entry that was kept from readers one that they are owed.
func (c *comparison) bringBack(k *Kept) {
	k.Changed = c.Version
	if !k.neverServed() {
		c.Updated = append(c.Updated, k.Key)
		return
	}
	k.Added = c.Version
	item := k.Fragment.Item()
	c.announce(feeds.Headline{Key: k.Key, Title: item.Title, Link: item.URL, Post: feeds.Post{Dated: cmp.Or(item.Published, item.Modified)}})
}
