package diff

import "slices"

// replace takes in a whole polled document.
func (c *comparison) replace() *Result {
	old := &c.old.Ledger
	c.readTombstones()
	window, stays := c.window()
	verbatim := len(window) == len(c.doc.Entries) && !slices.ContainsFunc(window, func(e sourced) bool { return !e.fromDoc || e.renamed() })

	var ahead, missing []sourced
	for i, line := range old.Entries {
		if e := (sourced{Entry: line, index: i}); !stays[i] && c.aheadOfPolls(&line, window) {
			ahead = append(ahead, e)
		} else if !stays[i] {
			missing = append(missing, e)
		}
	}
	o := orderOf(old.Entries)
	next := atHead(window, ahead, o)

	c.Ledger.Address, c.Ledger.Regenerates = hash(c.old.Feed.URL), c.regenerated
	c.Ledger.Rules = rules(c.old.Feed.Settings.Charset)
	c.Ledger.Unordered = old.Unordered || !inDateOrder(old.Entries, linesOf(window))
	changed := c.Change.First || c.relocated || c.Change.New+c.Change.Edited+c.Change.Retracted+len(c.returned)+len(missing) > 0 ||
		c.doc.Meta != old.Meta || c.doc.Body.Format != c.old.Body.Format
	if !changed {
		c.keepBody(next)
		return &c.Result
	}
	if c.Change.Doubted = c.doubts(next, missing, o); c.Change.Doubted {
		return &c.Result
	}

	c.Change.TurnedOver = old.Width > 1 && c.Change.New > 1 && c.Change.New == len(c.doc.Entries)
	c.settleMissing(missing, window)
	c.Ledger.Past = append(slices.Clip(old.Past), pastState{stateOf(old.Meta, old.Entries), c.Version})
	c.Ledger.Meta, c.Ledger.Width = c.doc.Meta, len(c.doc.Entries)
	if verbatim && len(ahead) == 0 {
		c.publish(c.doc.Body, next)
	} else {
		c.publish(c.splice(c.doc.Body, next), next)
	}
	return &c.Result
}

// window returns the document's entries, and which of the old body's are among them.
func (c *comparison) window() (window []sourced, stays []bool) {
	stays = make([]bool, len(c.old.Ledger.Entries))
	restamped := c.allRestamped()
	for i := range c.doc.Entries {
		entry, at := c.listed(i)
		if at >= 0 {
			window, stays[at] = append(window, c.revise(at, i, restamped)), true
		} else if r := c.retracted[entry.Key]; !r.covers(&entry) || !c.recent(r.Version) {
			window = append(window, c.admit(i))
		} // else the poll lags behind the tombstone
	}
	return window, stays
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
		c.Change.Edited++
		c.Updated = append(c.Updated, old.Key)
	case !renamed && fresh.Dates != old.Dates && c.believesDate(&old, &c.doc.Entries[i], restamped):
		c.Change.Edited++
		result.Redated = fresh.Dates
	default:
		old.Alias, old.Content, old.Link, old.Fields = result.Alias, fresh.Content, fresh.Link, fresh.Fields
		old.Pushed, old.Unplaced = false, false
		result.Entry = old
		return result
	}
	if fresh.Updated != 0 && old.Updated != 0 && !restamped && !renamed {
		c.advanced, c.regressed = c.advanced || fresh.Updated > old.Updated, c.regressed || fresh.Updated < old.Updated
	}
	return result
}

// aheadOfPolls reports whether the window lacks a pushed entry only because it is older than the push.
func (c *comparison) aheadOfPolls(e *Entry, window []sourced) bool {
	if _, retracted := c.retracted[e.Key]; retracted || !e.Pushed || !c.recent(e.Changed) || c.doc.Body.Format != c.old.Body.Format {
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
	c.Ledger.trim()
	c.LedgerChanged = c.LedgerChanged || !slices.Equal(c.Ledger.Entries, old.Entries) ||
		c.Ledger.Address != old.Address || c.Ledger.Unordered != old.Unordered || c.Ledger.Regenerates != old.Regenerates
}
