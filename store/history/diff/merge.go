package diff

import "slices"

// mergeRoom is how many entries may be added to the publisher's window, or as
// many again as it has if that is more. The next whole document trims it.
const mergeRoom = 100

// merge takes in part of a feed. It adds and edits, and absence means nothing.
func (c *comparison) merge() *Result {
	if c.Change.First || c.doc.Body.Format != c.old.Body.Format || len(c.doc.Entries)+len(c.doc.Deleted) == 0 {
		c.Change.NeedsFetch = true
		return &c.Result
	}
	c.Change.NeedsFetch = c.doc.Truncated
	c.readTombstones()
	old := c.old.Ledger.Entries
	next := make([]sourced, len(old))
	for i, line := range old {
		next[i] = sourced{Entry: line, index: i}
	}

	var added []sourced
	usual := c.usualEntry()
	for i := range c.doc.Entries {
		entry, at := c.listed(i)
		r, retracted := c.retracted[entry.Key]
		switch known := c.matcher.match[i]; {
		case at >= 0:
			c.mergeEdit(&next[at], i)
		case retracted && (!r.Tombstone || r.covers(&entry)):
			c.Change.NeedsFetch = true // a replay, unless a poll shows otherwise
		case known >= 0 && !retracted:
			// It has scrolled out, and a hub that tells of an edit does not bring it back.
			c.Change.NeedsFetch = c.Change.NeedsFetch || c.matcher.known[known].Content != entry.Content
		case c.origin == push && !retracted && usual.doubtsNews(&entry):
			c.Change.NeedsFetch = true
		case c.origin == push && usual.exceeds(&entry, sizeOf(c.doc.Body, i)):
			// Many readers keep the first that they see of an entry, so a stub must not reach them.
			c.Change.NeedsFetch, c.Awaited = true, true
		default:
			e := c.admit(i)
			e.Pushed, e.Unplaced = c.origin == push, true
			added = append(added, e)
		}
	}
	if len(added)+c.Change.Edited+c.Change.Retracted == 0 {
		c.Ledger.trim()
		return &c.Result
	}

	next = slices.DeleteFunc(next, func(e sourced) bool {
		gone := c.retracted[e.Key].Tombstone
		if gone {
			c.remove(e)
			c.Change.NeedsFetch = true // an older entry may have moved up into the publisher's window
		}
		return gone
	})
	o := orderOf(old)
	if c.origin == outdatedPoll {
		for i := range added {
			added[i].Added = c.old.Feed.Edition.First // they are older than ours, even without dates
		}
		next = atHead(added, next, o)
	} else {
		next = c.evict(atHead(next, added, o), o, max(len(added), c.Ledger.Width+max(c.Ledger.Width, mergeRoom)))
	}
	c.publish(c.splice(c.old.Body, next), next)
	return &c.Result
}

func (c *comparison) mergeEdit(e *sourced, i int) {
	fresh := c.matcher.fresh[i]
	renamed := fresh.Key != e.Key && fresh.Key != e.Alias
	if fresh.Content == e.Content {
		return
	}
	// Some hubs push a stub of an entry or make up its id, and any may repeat an old push.
	stub := c.origin == push && !e.Pushed && shape{fields: e.Fields, size: sizeOf(c.old.Body, e.index)}.exceeds(&fresh, sizeOf(c.doc.Body, i))
	if renamed || stub || e.supersedes(&fresh) {
		c.Change.NeedsFetch = true
		return
	}
	c.Change.Edited++
	c.Updated = append(c.Updated, e.Key)
	edited := e.editedTo(fresh)
	edited.Pushed, edited.Unplaced = c.origin == push, e.Unplaced
	*e = sourced{Entry: edited, fromDoc: true, index: i}
}

// evict archives the entries at the window's end that are past its limit.
func (c *comparison) evict(entries []sourced, o order, limit int) []sourced {
	excess := max(0, len(entries)-limit)
	kept, evicted := entries[:len(entries)-excess], entries[len(entries)-excess:]
	if o == oldestFirst {
		kept, evicted = entries[excess:], entries[:excess]
	}
	for _, e := range evicted {
		c.remove(e)
	}
	return kept
}
