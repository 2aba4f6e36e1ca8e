package diff

import (
	"cmp"
	"slices"

	"feedweir/store/document"
)

// settleMissing archives the entries that the window no longer has, or retracts
// them. Without a tombstone, only a feed that has always been in date order can
// show a retraction: an entry goes while an older one stays. If a newer entry
// came too, the older may just be pinned, so most of the window must be older.
// With higher numbers newer:
//
//	5 4 3 2, then 5 3 2     4 was retracted
//	5 3 2, then 6 3 2       5 was retracted
//	9 8 7 1, then 10 9 8 1  7 scrolled out
//	3 1 4 2, then 3 6 1 4   2 scrolled out, as every entry of a ranked page does
func (c *comparison) settleMissing(missing, window []sourced) {
	var stayed []int64 // their dates
	var newestCome int64
	for _, e := range window {
		if e.fromDoc && c.firstPolled(e.index) {
			newestCome = max(newestCome, e.Date)
		} else {
			stayed = append(stayed, e.Date)
		}
	}
	slices.Sort(stayed)
	for _, e := range missing {
		older, _ := slices.BinarySearch(stayed, e.Date)
		believed := !c.Ledger.Unordered && !c.relocated && !e.Pushed && older > 0 && (newestCome < e.Date || 2*older > len(window))
		if believed && !c.retracted[e.Key].Tombstone {
			c.retract(retraction{Key: e.Key}, true)
		}
		c.remove(e)
	}
}

// firstPolled reports whether the last window lacked the document's entry i, though a push may have brought it.
func (c *comparison) firstPolled(i int) bool {
	_, at := c.listed(i)
	return at < 0 || (c.old.Ledger.Entries[at].Unplaced && c.old.Ledger.Entries[at].Pushed)
}

// remove archives an entry that leaves the body, apart from the rest if it is retracted.
func (c *comparison) remove(e sourced) {
	archived := Archived{e.Key, e.Changed, c.fragment(e)}
	if _, retracted := c.retracted[e.Key]; retracted && !c.returned[e.Key] {
		c.Withdrawn = append(c.Withdrawn, archived)
	} else {
		c.Departed = append(c.Departed, archived)
	}
	c.Ledger.Departed = append(c.Ledger.Departed, departure{e.identity})
}

// retract makes sure that an entry is served no more, from the archive either.
func (c *comparison) retract(r retraction, known bool) {
	_, already := c.retracted[r.Key]
	r.Version = c.Version
	c.retracted[r.Key], c.Ledger.Retracted, c.LedgerChanged = r, append(c.Ledger.Retracted, r), true
	if known && !already {
		c.Retracted = append(c.Retracted, r.Key)
	}
	// What may be in the archive needs a new version too, as its pages are cached.
	if known || c.old.Feed.Edition.Archive.Last != 0 {
		c.Change.Retracted++
	}
}

// readTombstones retracts the entries that the document's tombstones name,
// except those that it also lists, or that have been updated since (RFC 6721).
func (c *comparison) readTombstones() {
	if len(c.doc.Deleted) == 0 {
		return
	}
	listed, known := map[document.Sum]bool{}, map[document.Sum]Entry{}
	for i := range c.doc.Entries {
		listed[c.doc.Entries[i].Key] = true
	}
	for at, id := range slices.Backward(c.matcher.known) {
		entry := Entry{identity: id}
		if at < len(c.old.Ledger.Entries) {
			entry = c.old.Ledger.Entries[at]
		}
		known[id.Key], known[id.Alias] = entry, entry
	}
	for i, key := range c.doc.Deleted {
		entry, isKnown := known[key]
		tombstone := retraction{Key: cmp.Or(entry.Key, key), Tombstone: true, When: max(entry.Updated, c.now.Unix())}
		if when := c.doc.DeletedAt[i]; !when.IsZero() {
			tombstone.When = when.Unix()
		}
		// A date in the future shows a wrong clock, and not a later update.
		outlived := !tombstone.covers(&entry) && entry.Updated <= c.now.Unix()
		if tombstone.When = max(tombstone.When, entry.Updated); !listed[key] && !outlived && !c.retracted[tombstone.Key].Tombstone {
			c.retract(tombstone, isKnown)
		}
	}
}

// covers reports whether a retraction is a tombstone that is no older than the entry's last update.
func (r retraction) covers(e *Entry) bool {
	return r.Tombstone && e.Updated <= cmp.Or(r.When, int64(r.Version))
}
