package diff

import (
	"slices"

	"feedweir/store/document"
)

// readTombstones deletes the entries that the document's tombstones name,
// except those that it also lists, or that have been updated since (RFC 6721).
func (c *comparison) readTombstones() {
	if len(c.doc.Deleted) == 0 {
		return
	}
	settled := map[document.Sum]bool{}
	for i := range c.doc.Entries {
		entry, _ := c.listed(i)
		settled[entry.Key] = true
		settled[c.doc.Entries[i].Key] = true
	}
	known := map[document.Sum]Kept{}
	for _, k := range slices.Backward(c.old.Others) {
		known[k.Key] = k
		known[k.Alias] = k
	}
	for _, e := range c.old.Ledger.Entries {
		known[e.Key] = Kept{Entry: e}
		known[e.Alias] = Kept{Entry: e}
	}
	for i, key := range c.doc.Deleted {
		entry, isKnown := known[key]
		if !isKnown {
			entry.Key = key
			entry.State = Held // like one that no reader has had
		}
		when := max(entry.Updated, c.now.Unix())
		if at := c.doc.DeletedAt[i]; !at.IsZero() {
			when = at.Unix()
		}
		// A date in the future shows a wrong clock, and not a later update.
		outlived := entry.Updated > when && entry.Updated <= c.now.Unix()
		if outlived || settled[key] || settled[entry.Key] || entry.Restored || entry.State == Deleted || entry.State == Purged {
			continue
		}
		settled[entry.Key] = true
		c.bury(entry, max(when, entry.Updated))
	}
}

func (c *comparison) bury(entry Kept, when int64) {
	if entry.State.Served() {
		c.Change.Retracted++ // the history needs a new version too, as its pages are cached
		if !entry.neverServed() {
			c.Retracted = append(c.Retracted, entry.Key)
		}
	}
	if entry.State == Listed {
		c.tombstones[entry.Key] = when
		return
	}
	if entry.State == Expired {
		entry.Added = c.old.Feed.Edition.First // so that it is no news if it returns
	}
	entry.DeletedAt = when
	c.keep(entry, Deleted)
}
