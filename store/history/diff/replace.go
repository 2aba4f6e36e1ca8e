package diff

import "slices"

// replace takes in a whole polled document.
func (c *comparison) replace() *Result {
	old := &c.old.Ledger
	c.readTombstones()
	window, stays := c.window()
	var ahead, missing []sourced
	for i, e := range c.oldWindow() {
		switch {
		case stays[i]:
		case c.aheadOfPolls(&e.Entry, window):
			ahead = append(ahead, e)
		default:
			missing = append(missing, e)
		}
	}
	o := orderOf(old.Entries)
	next := atHead(window, ahead, o)
	c.Ledger.Address = hash(c.old.Feed.URL)
	c.Ledger.Regenerates = c.regenerated
	c.Ledger.Rules = rules(c.old.Feed.Settings.Charset)
	c.Ledger.Unordered = old.Unordered || !inDateOrder(old.Entries, entriesOf(window))
	c.withdrawCopies(window)

	entriesChanged := c.Change.New+c.Change.Edited+c.Change.Retracted+len(c.returned)+len(missing) > 0
	frameChanged := c.doc.Meta != old.Meta || c.doc.Body.Format != c.old.Body.Format
	if !c.Change.First && !c.relocated && !entriesChanged && !frameChanged {
		c.keepBody(next)
		return &c.Result
	}
	c.Change.Doubted = c.doubts(next, missing, o)
	if c.Change.Doubted {
		return &c.Result
	}
	c.Change.TurnedOver = old.Width > 1 && c.Change.New > 1 && c.Change.New == len(c.doc.Entries)
	c.settleMissing(missing, window)
	c.Ledger.rememberState(pastState{stateOf(old.Meta, old.Entries), c.Version})
	c.Ledger.Meta = c.doc.Meta
	c.Ledger.Width = len(c.doc.Entries)
	edited := slices.ContainsFunc(next, func(e sourced) bool { return !e.fromDoc || e.renamed() })
	if edited || len(next) != len(c.doc.Entries) {
		c.publish(c.splice(c.doc.Body, next), next)
	} else {
		c.publish(c.doc.Body, next)
	}
	return &c.Result
}

// window returns the document's entries, and which of the old body's are among them.
func (c *comparison) window() (window []sourced, stays []bool) {
	stays = make([]bool, len(c.old.Ledger.Entries))
	restamped := c.allRestamped()
	for i := range c.doc.Entries {
		entry, at := c.listed(i)
		was := c.other(i)
		switch {
		case at >= 0:
			window = append(window, c.revise(at, i, restamped))
			stays[at] = true
		case was != nil && was.State == Purged:
			c.Purged = append(c.Purged, i)
		case was != nil && was.buries(&entry) && c.recent(was.Since): // the poll lags behind the tombstone
			c.noteBytes(*was, i)
		default:
			window = append(window, c.admit(i))
		}
	}
	return window, stays
}

// noteBytes keeps the document's entry i for one that is only known by its tombstone.
func (c *comparison) noteBytes(was Kept, i int) {
	c.Undecided = true
	if len(was.Fragment.Bytes) == 0 {
		was.Identity = c.unserved(i).Identity
		was.Fragment = c.doc.Body.Entry(i)
		c.Others = append(c.Others, was)
		c.Dirty = true
	}
}

// revise compares the old body's entry at an index with the document's entry i, which is the same one.
func (c *comparison) revise(at, i int, restamped bool) sourced {
	old, fresh := c.old.Ledger.Entries[at], c.matcher.fresh[i]
	renamed := fresh.Key != old.Key && fresh.Key != old.Alias
	result := sourced{Entry: old.editedTo(fresh), fromDoc: true, index: i}
	switch {
	case old.Pushed && c.recent(old.Changed) && c.doc.Body.Format == c.old.Body.Format &&
		old.supersedes(&fresh) && fresh.Fields&^old.Fields == 0:
		return sourced{Entry: old, index: at} // the poll lags behind a pushed edit
	case renamed && fresh.Text != old.Text:
		// A reader that went direct would see this text, as a new entry, even if it ignores edits.
		result.newID = !c.relocated && !old.Pushed
		c.Change.Edited++
	case !renamed && fresh.Content != old.Content:
		c.noteEdit(at, i)
	case !renamed && fresh.Dates != old.Dates && c.believesDate(&old, &c.doc.Entries[i], restamped):
		c.Change.Edited++
		result.Redated = fresh.Dates
	default:
		old.Alias = result.Alias
		old.Content = fresh.Content
		old.Link = fresh.Link
		old.Fields = fresh.Fields
		old.Copy = fresh.Copy
		old.Pushed = false
		old.Unplaced = false
		result.Entry = old
		return result
	}
	if fresh.Updated != 0 && old.Updated != 0 && !restamped && !renamed {
		c.advanced = c.advanced || fresh.Updated > old.Updated
		c.regressed = c.regressed || fresh.Updated < old.Updated
	}
	return result
}

// aheadOfPolls reports whether the window lacks a pushed entry only because it is older than the push.
func (c *comparison) aheadOfPolls(e *Entry, window []sourced) bool {
	if _, deleted := c.tombstones[e.Key]; deleted || !e.Pushed || !c.recent(e.Changed) || c.doc.Body.Format != c.old.Body.Format {
		return false
	}
	return len(window) == 0 || slices.ContainsFunc(window, func(listed sourced) bool { return listed.compareAge(e) <= 0 })
}

// keepBody notes what a document that changes nothing for readers says of their entries.
func (c *comparison) keepBody(entries []sourced) {
	old := &c.old.Ledger
	c.Ledger.Entries = slices.Clone(old.Entries)
	for _, e := range entries {
		if e.fromDoc {
			at := c.matcher.match[e.index]
			e.Unplaced = old.Entries[at].Unplaced // its place is still our choice
			c.Ledger.Entries[at] = e.Entry
		}
	}
	c.Dirty = c.Dirty || !slices.Equal(c.Ledger.Entries, old.Entries) ||
		c.Ledger.Address != old.Address || c.Ledger.Unordered != old.Unordered || c.Ledger.Regenerates != old.Regenerates
}
