package events

import (
	"slices"
	"time"

	"feedweir/store/access"
	"feedweir/store/accounts"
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
	private bool   // the feed was, at the time
	repeats string // the feed that it was merged into
	source  *source
	origin  *source // for a view's entry, the feed that it came from
	keys    func(id string) (*accounts.Key, error)
}

// A source is a feed as it is now, with the grants to it by key.
type source struct {
	feed *feeds.Feed
	own  map[string]*access.Grant
	// group has those to the feeds merged into it too, whose health is this feed's.
	group map[string]*access.Grant
}

func (f *Found) grants() map[string]*access.Grant {
	if f.Health != nil && !f.First {
		return f.source.group
	}
	return f.source.own
}

// A Scan is what a stretch of the log holds.
type Scan struct {
	Found []Found
	Next  changelog.Cursor
	More  bool // the log may go on past Next
}

// keep ends the scan after its first events.
func (s *Scan) keep(events int) {
	if events < len(s.Found) {
		*s = Scan{Found: s.Found[:events], Next: s.Found[events-1].Next, More: true}
	}
}

// ScanStretch finds the events in the next stretch of the log that pass a
// filter, or with nil all of them. Those of a removed feed went with it.
func ScanStretch(r db.Reader, after changelog.Cursor, filter *Filter) (Scan, error) {
	keys := keysOf(r)
	var v *viewer
	if filter != nil {
		v = &viewer{Filter: *filter}
		if filter.Key != "" {
			key, err := keys(filter.Key)
			if err != nil {
				return Scan{}, err
			}
			v.key = key
		}
	}
	result, err := newScanner(r, v).scan(after, stretch)
	for i := range result.Found {
		result.Found[i].keys = keys
	}
	return result, err
}

// keysOf returns a function that reads each key once.
func keysOf(r db.Reader) func(id string) (*accounts.Key, error) {
	known := map[string]*accounts.Key{}
	return func(id string) (*accounts.Key, error) {
		if known[id] == nil {
			key, err := access.OrRevoked(accounts.GetKey(r, id))
			if err != nil {
				return nil, err
			}
			known[id] = &key
		}
		return known[id], nil
	}
}

// A scanner reads the log for a viewer, or with nil for all viewers.
type scanner struct {
	r       db.Reader
	viewer  *viewer
	sources map[string]*source // nil for a feed that was removed
}

func newScanner(r db.Reader, v *viewer) *scanner { return &scanner{r, v, map[string]*source{}} }

func (s *scanner) scan(after changelog.Cursor, length int) (Scan, error) {
	page, err := s.read(after, length)
	if err != nil {
		return Scan{}, err
	}
	result := Scan{Next: page.Next, More: page.More}
	for _, record := range page.Records {
		found, err := s.find(record)
		if err != nil {
			return Scan{}, err
		}
		result.Found = append(result.Found, found...)
	}
	return result, nil
}

func (s *scanner) read(after changelog.Cursor, length int) (changelog.Page, error) {
	if v := s.viewer; v != nil && v.key != nil && !v.key.GivenAny() {
		return readIndexed(s.r, v.key.ID, after, length)
	}
	return changelog.Read(s.r, after, length)
}

// find returns the events of a record that the viewer takes.
func (s *scanner) find(record changelog.Record) ([]Found, error) {
	v := s.viewer
	wanted := func(event changelog.Event) bool { return v == nil || v.takesType(event.Type) }
	if !slices.ContainsFunc(record.Events, wanted) || (v != nil && !v.mayTakeFeed(record.FeedID)) {
		return nil, nil
	}
	source, err := s.sourceOf(record.FeedID)
	if source == nil {
		return nil, err
	}
	var all []Found
	for _, event := range record.Events {
		found := Found{Event: event, At: record.At, private: record.Private, repeats: record.Repeats, source: source}
		if v != nil && !v.takes(&found) {
			continue
		}
		if event.Source != "" {
			found.origin, err = s.sourceOf(event.Source)
			if err != nil {
				return nil, err
			}
			if found.origin == nil || (found.origin.feed.Private() && !source.feed.Private()) {
				continue // the view has lost the source, and may no longer name it
			}
		}
		all = append(all, found)
	}
	return all, nil
}

func (s *scanner) sourceOf(id string) (*source, error) {
	if known, ok := s.sources[id]; ok {
		return known, nil
	}
	feed, err := db.OrNil(catalog.Get(s.r, id))
	if feed == nil {
		s.sources[id] = nil
		return nil, err
	}
	found := &source{feed: feed}
	s.sources[id] = found
	if s.viewer != nil && s.viewer.key == nil {
		return found, nil
	}
	found.own, err = s.grantsTo(feed)
	found.group = found.own
	if err == nil && len(feed.Merged) > 0 {
		found.group, err = access.GrantsToGroup(s.r, feed)
	}
	return found, err
}

func (s *scanner) grantsTo(feed *feeds.Feed) (map[string]*access.Grant, error) {
	if s.viewer == nil {
		return access.GrantsTo(s.r, feed)
	}
	grant, err := access.GrantOf(s.r, s.viewer.key.ID, feed)
	return map[string]*access.Grant{s.viewer.key.ID: grant}, err
}
