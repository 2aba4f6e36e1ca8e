package diff

import (
	"slices"
	"time"
)

// Restore brings back an entry that is Restorable. It joins the window until the
// next poll, so that every reader gets it, and is in the history from then on.
func Restore(old *Stored, entry Kept, now time.Time) *Result {
	c := withoutDocument(old, now)
	entry.Restored = true
	c.serve([]Kept{entry})
	return &c.Result
}

// Purge deletes an entry's bytes for good. It stays out even if the publisher still lists it.
func Purge(old *Stored, entry Entry, now time.Time) *Result {
	c := withoutDocument(old, now)
	c.keep(Kept{Entry: entry}, Purged)
	next := slices.DeleteFunc(c.oldWindow(), func(e sourced) bool { return e.Key == entry.Key })
	c.publish(c.splice(old.Body, next), next)
	return &c.Result
}
