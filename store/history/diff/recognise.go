package diff

import (
	"slices"
	"time"
)

// recognise pairs the document's entries with ours. To take a new entry for an
// old one hides it, so the less two have in common, the more other entries must
// show that the publisher's keys are unstable:
//
//	one entry has a new key, and the same link, title and date   it is the old one
//	one has a new key, and the same title and text               it is new: "Build failed", again
//	most have new keys, and the same titles and texts            they are the old ones
func (c *comparison) recognise() {
	m := c.matcher
	kept := m.byKey()
	if kept == len(m.fresh) || kept == len(m.known) {
		return
	}
	window := c.old.Ledger.Entries
	// Some hubs make up ids for what they push. Another date shows another post at the same link.
	m.by(link, func(at int, fresh *Entry) bool {
		return c.origin != push && at < len(window) && window[at].Pushed && withinZones(window[at].Date, fresh.Date)
	})
	dated := m.by(link|title|date, nil)
	if c.origin == push || 2*kept > len(m.fresh) {
		return
	}
	sure, taken := slices.Clone(m.match), slices.Clone(m.taken)
	dated += m.by(title|date, nil) + m.by(link|date, nil)
	realDates := !stampedTogether(m.fresh)
	bothReal := realDates && !stampedTogether(window)
	if c.relocated && bothReal && timedExactly(m.known) {
		dated += m.by(date, nil) // a new site may write ids, links, titles and texts in its own way
	}
	// Where other entries kept their dates, another date means another entry.
	datesTell := dated > 0 && realDates
	sameDate := func(at int, fresh *Entry) bool { return !datesTell || m.known[at].Date == fresh.Date }
	renamed := dated + m.by(link|text, sameDate) + m.by(text, sameDate)
	mostRenamed := renamed > 1 && 2*renamed > min(len(window), len(m.fresh))
	c.regenerated = mostRenamed || (kept == 0 && (c.relocated || (renamed > 0 && c.old.Ledger.Regenerates)))
	switch {
	case !c.regenerated:
		m.match = sure
		m.taken = taken
	case c.relocated && bothReal:
		c.pairByTitle(datesTell)
	case c.relocated:
		m.by(title, nil)
	default:
		m.by(link|title, sameDate)
	}
}

// pairByTitle pairs entries across a move whose dates differ, if other entries show
// that the new site writes dates in another time zone, or less exactly.
func (c *comparison) pairByTitle(datesTell bool) {
	m := c.matcher
	var newest int64
	for _, id := range m.known {
		newest = max(newest, id.Date)
	}
	shifts := map[int64]int{}
	m.by(title, func(at int, fresh *Entry) bool {
		if known := m.known[at].Date; withinZones(known, fresh.Date) {
			shifts[fresh.Date-known]++
		}
		return false
	})
	inexact := len(shifts) > 1 && !datesTell
	m.by(title, func(at int, fresh *Entry) bool {
		known := m.known[at].Date
		if known == 0 || fresh.Date == 0 {
			return true
		}
		// One that is dated after all that we know is new, unless another's date moved just as far.
		return shifts[fresh.Date-known] > 1 || (inexact && fresh.Date <= newest && withinZones(known, fresh.Date))
	})
}

// timedExactly reports whether dates have times of their own, and not just a day or the hour of a schedule.
func timedExactly(known []*Entry) bool {
	const day = 24 * 60 * 60
	times := map[int64]bool{}
	for _, id := range known {
		if id.Date != 0 {
			times[id.Date%day] = true
		}
	}
	// Summer time gives a schedule two.
	return len(times) > 2 || slices.ContainsFunc(known, func(e *Entry) bool { return e.Date%(15*60) != 0 })
}

// withinZones reports whether two dates may be one, as one is missing or they differ only as time zones do.
func withinZones(a, b int64) bool {
	return a == 0 || b == 0 || max(a-b, b-a) <= int64(anyZone/time.Second)
}

// stampedTogether reports whether all entries bear one time, as when that is the time of the request.
func stampedTogether(entries []Entry) bool {
	return len(entries) > 2 && !slices.ContainsFunc(entries, func(e Entry) bool { return max(e.Date-entries[0].Date, entries[0].Date-e.Date) > 1 })
}
