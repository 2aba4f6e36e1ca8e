package diff

import (
	"time"

	"feedweir/store/document"
)

const (
	// nowish is how near to the present a date must be to pass for "now".
	nowish = 10 * time.Minute
	// anyZone is how far off "now" may be if it is written in the wrong time zone.
	anyZone = 14*time.Hour + nowish
)

// believesDate reports whether an entry whose dates alone have changed counts
// as edited. Some feeds stamp entries with the time of the request, which must
// not make a version at each poll. So a date that may be such a stamp is
// believed only once it stays:
//
//	09:00, then 10:00 at ten                       edited: its first move
//	then 11:00 at eleven, then 12:00 at twelve     not edited
//	then 12:00 at one                              edited
func (c *comparison) believesDate(old *Entry, fresh *document.Entry, restamped bool) bool {
	movedBefore := old.Redated != document.Sum{}
	if fresh.Dates == old.Redated || (!restamped && (!movedBefore || !c.datedNow(fresh, nowish))) {
		return true
	}
	c.Undecided = true
	c.Recheck = c.Recheck || !movedBefore || old.Redated == old.Dates
	old.Redated = fresh.Dates
	return false
}

// allRestamped reports whether every known entry that has a date has a new one.
func (c *comparison) allRestamped() bool {
	var restamped []*document.Entry
	for i := range c.doc.Entries {
		entry := &c.doc.Entries[i]
		if _, at := c.listed(i); at >= 0 && c.old.Ledger.Entries[at].Dates != entry.Dates {
			restamped = append(restamped, entry)
		} else if at >= 0 && !dateOf(entry).IsZero() {
			return false
		}
	}
	return len(restamped) > 1 || (len(restamped) == 1 && c.datedNow(restamped[0], anyZone))
}

func (c *comparison) datedNow(entry *document.Entry, within time.Duration) bool {
	return c.now.Sub(entry.Published).Abs() < within || c.now.Sub(entry.Updated).Abs() < within
}
