package events

import (
	"slices"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// A Filter picks events. The zero Filter picks all but those of views and merged feeds, which repeat others'.
type Filter struct {
	Types []changelog.EventType `cbor:"types,omitempty"`
	// With Feeds or Folders, an event must be of one of the feeds or views, or from in or under one of the folders.
	Feeds   []string   `cbor:"feeds,omitempty"`
	Folders [][]string `cbor:"folders,omitempty"`
	// PublicOnly leaves out feeds that have credentials, or had them at the time.
	PublicOnly bool `cbor:"-"`
}

func (f *Filter) takesType(kind changelog.EventType) bool {
	return len(f.Types) == 0 || slices.Contains(f.Types, kind)
}

// mayTakeFeed saves reading a feed that takesSource would refuse for its id alone.
func (f *Filter) mayTakeFeed(id string) bool {
	return slices.Contains(f.Feeds, id) || !feeds.IsView(id) && (len(f.Feeds) == 0 || len(f.Folders) > 0)
}

func (f *Filter) takesSource(s *source) bool {
	switch {
	case f.PublicOnly && s.private, !f.mayTakeFeed(s.ID):
		return false
	case s.repeats != "":
		return slices.Contains(f.Feeds, s.ID) && !slices.Contains(f.Feeds, s.repeats)
	case len(f.Folders) == 0, slices.Contains(f.Feeds, s.ID):
		return true
	}
	return slices.ContainsFunc(s.Folders, func(filed []string) bool {
		return slices.ContainsFunc(f.Folders, func(wanted []string) bool {
			return len(wanted) <= len(filed) && slices.Equal(wanted, filed[:len(wanted)])
		})
	})
}

// Takes reports whether the filter picks an event.
func (f *Filter) Takes(found *Found) bool {
	return f.takesType(found.Type) && f.takesSource(found.source)
}
