package events

import (
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// stretch is how much of the log is looked at in one snapshot.
const stretch = 1000

// A Found is an event of the log that has not been given its entry.
type Found struct {
	changelog.Event
	At      time.Time
	version feeds.Version
	feed    *feeds.Feed
	source  *source
}

// A Scan is what a stretch of the log holds.
type Scan struct {
	Found []Found
	Next  changelog.Cursor
	More  bool // the log may go on past Next
}

// ScanStretch finds the events in the next stretch of the log that pass a
// filter, or with nil all of them. Those of a removed feed went with it.
func ScanStretch(r db.Reader, after changelog.Cursor, filter *Filter) (Scan, error) {
	return scan(r, after, filter, stretch)
}

func scan(r db.Reader, after changelog.Cursor, filter *Filter, length int) (Scan, error) {
	page, err := changelog.Read(r, after, length)
	if err != nil {
		return Scan{}, err
	}
	result, known := Scan{Next: page.Next, More: page.More}, map[string]Found{}
	for _, record := range page.Records {
		if filter != nil {
			record.Events = slices.DeleteFunc(record.Events, func(e changelog.Event) bool { return !filter.takesType(e.Type) })
		}
		if len(record.Events) == 0 || filter != nil && !filter.mayTakeFeed(record.FeedID) {
			continue
		}
		found, ok := known[record.FeedID]
		if !ok {
			if found.feed, err = db.OrNil(catalog.Get(r, record.FeedID)); err != nil {
				return Scan{}, err
			} else if found.feed != nil {
				found.source = newSource(found.feed)
			}
			known[record.FeedID] = found
		}
		if found.feed == nil {
			continue
		}
		if record.Private || record.Repeats != "" {
			then := *found.source
			then.private, then.repeats, found.source = then.private || record.Private, record.Repeats, &then
		}
		if filter == nil || filter.takesSource(found.source) {
			found.At, found.version = record.At, record.Version
			for _, found.Event = range record.Events {
				result.Found = append(result.Found, found)
			}
		}
	}
	return result, nil
}

// keep ends the scan after its first events.
func (s *Scan) keep(events int) {
	if events < len(s.Found) {
		s.Found, s.Next, s.More = s.Found[:events], s.Found[events-1].Next, true
	}
}
