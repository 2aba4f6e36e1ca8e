package diff

import (
	"slices"
	"time"

	"feedweir/store/document"
)

// mergeRoom is how many entries may be added to the publisher's window, or as
// many again as it has if that is more. The next whole document trims it.
const mergeRoom = 100

// merge takes in part of a feed. It adds and edits, and absence means nothing.
func (c *comparison) merge() *Result {
	fits := !c.Change.First && c.doc.Body.Format == c.old.Body.Format
	c.Change.NeedsFetch = !fits || c.doc.Truncated || len(c.doc.Entries)+len(c.doc.Deleted) == 0
	if !c.Change.First {
		c.readTombstones()
	}
	next := c.oldWindow()
	profile := c.profile()
	var added []sourced
	for i := range c.doc.Entries {
		entry, at := c.listed(i)
		was := c.other(i)
		switch {
		case entry.Copy:
		case at >= 0:
			c.mergeEdit(&next[at], i)
		case was != nil && !was.yieldsTo(&entry):
			c.mergeOutside(was, i)
		case c.origin == push && was == nil && c.isOldPost(&profile, &entry):
			c.keepQuietly(i)
		case !fits, c.origin == push && profile.doubts(&entry, sizeOf(c.doc.Body, i)):
			c.hold(i)
		default:
			e := c.admit(i)
			e.Pushed = c.origin == push
			e.Unplaced = true
			added = append(added, e)
		}
	}
	if len(added)+c.Change.Edited+c.Change.Retracted == 0 {
		return &c.Result
	}
	next = slices.DeleteFunc(next, func(e sourced) bool {
		_, deleted := c.tombstones[e.Key]
		if deleted {
			c.remove(e, Deleted)
			c.Change.NeedsFetch = true // an older entry may have moved up into the publisher's window
		}
		return deleted
	})
	o := orderOf(c.old.Ledger.Entries)
	if c.origin == outdatedPoll {
		for i := range added {
			added[i].Added = c.old.Feed.Edition.First // they are older than ours, even without dates
		}
		next = atHead(added, next, o)
	} else {
		next = c.evict(atHead(next, added, o), o, len(added))
	}
	c.publish(c.splice(c.old.Body, next), next)
	return &c.Result
}

// yieldsTo reports whether a pushed copy is judged afresh, though the entry is known.
func (e *Entry) yieldsTo(pushed *Entry) bool {
	return e.State == Held || (e.State == Deleted && !e.buries(pushed))
}

func (c *comparison) mergeEdit(e *sourced, i int) {
	if c.matcher.fresh[i].Content == e.Content {
		return
	}
	if c.doc.Body.Format != c.old.Body.Format || !c.improves(&e.Entry, sizeOf(c.old.Body, e.index), i) {
		c.Change.NeedsFetch = true
		return
	}
	c.noteEdit(e.index, i)
	edited := e.editedTo(c.matcher.fresh[i])
	edited.Pushed = c.origin == push
	edited.Unplaced = e.Unplaced
	*e = sourced{Entry: edited, fromDoc: true, index: i}
}

// improves reports whether the document's entry i is a later version of ours.
// Some hubs push a stub of an entry or make up its id, and any may repeat an old push.
func (c *comparison) improves(ours *Entry, size, i int) bool {
	fresh := &c.matcher.fresh[i]
	renamed := fresh.Key != ours.Key && fresh.Key != ours.Alias
	stub := c.origin == push && !ours.Pushed && shape{ours.Fields, size}.exceeds(fresh, sizeOf(c.doc.Body, i))
	return !renamed && !stub && !ours.supersedes(fresh)
}

// mergeOutside stores an edit of an entry that has left the window. Only a poll brings such an entry back.
func (c *comparison) mergeOutside(was *Kept, i int) {
	fresh := c.matcher.fresh[i]
	edited := fresh.Content != was.Content && len(was.Fragment.Bytes) > 0
	c.Change.NeedsFetch = c.Change.NeedsFetch || edited || was.State.Restorable() || was.neverServed()
	if !edited || was.State == Deleted || !c.improves(&was.Entry, len(was.Fragment.Bytes), i) {
		return
	}
	next := was.editedTo(fresh)
	next.State = was.State
	next.Since = was.Since
	next.Changed = was.Changed
	next.Pushed = c.origin == push
	c.Others = append(c.Others, Kept{next, c.fragment(sourced{Entry: next, fromDoc: true, index: i})})
	c.Dirty = true
}

// unserved returns the document's entry i as one that no reader has had.
func (c *comparison) unserved(i int) Kept {
	entry, _ := c.listed(i)
	entry.Added = 0
	entry.Changed = 0
	entry.Pushed = true
	entry.Unplaced = true
	return Kept{entry, c.doc.Body.Entry(i)}
}

// keepQuietly puts an entry in the history, but in no catch-up or event.
func (c *comparison) keepQuietly(i int) {
	quiet := c.unserved(i)
	quiet.State = Left
	c.Others = append(c.Others, quiet)
	c.Dirty = true
	c.Change.NeedsFetch = true // if it is news after all, a poll shows it
}

// evict moves the entries at the window's end to the history, once pushes have filled it.
func (c *comparison) evict(entries []sourced, o order, added int) []sourced {
	limit := max(added, c.Ledger.Width+max(c.Ledger.Width, mergeRoom))
	excess := max(0, len(entries)-limit)
	kept, evicted := entries[:len(entries)-excess], entries[len(entries)-excess:]
	if o == oldestFirst {
		kept = entries[excess:]
		evicted = entries[:excess]
	}
	for _, e := range evicted {
		c.remove(e, Left)
	}
	return kept
}

// withoutDocument begins a change that no document brought.
func withoutDocument(old *Stored, now time.Time) *comparison {
	return newComparison(old, new(document.Document), now, push)
}
