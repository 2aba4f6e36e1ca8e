package events

import (
	"slices"

	"github.com/fxamacker/cbor/v2"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// A Filter picks events. The zero Filter picks those of all feeds; see feeds.Feed.InAllFeeds.
type Filter struct {
	Types []changelog.EventType `cbor:"types,omitempty"`
	// With Feeds or Folders, an event must be of one of the feeds or views, or
	// from in or under one of the folders. Only Feeds picks a private one.
	Feeds   []string   `cbor:"feeds,omitempty"`
	Folders [][]string `cbor:"folders,omitempty"`
	// AllFeeds picks all feeds beside Feeds and Folders.
	AllFeeds bool `cbor:"all_feeds,omitempty"`
	// Key is the id of a key. The filter then picks among the events that this key sees, and tells them as to it.
	Key string `cbor:"key,omitempty"`
	// Unrestricted lets folders and "all" pick private feeds and keys' feeds too. It is for the
	// operator's own reading, and for a webhook of an earlier release until it names its private feeds.
	Unrestricted bool `cbor:"unrestricted"`
	// Inherited marks a webhook that was made to name the private feeds that it had.
	Inherited bool `cbor:"inherited,omitempty"`
}

// UnmarshalCBOR makes a filter Unrestricted if an earlier release stored it.
func (f *Filter) UnmarshalCBOR(data []byte) error {
	type plain Filter
	*f = Filter{Unrestricted: true}
	return cbor.Unmarshal(data, (*plain)(f))
}

// TakesAllFeeds reports whether the filter picks all feeds, whatever else it names.
func (f *Filter) TakesAllFeeds() bool { return f.AllFeeds || len(f.Feeds)+len(f.Folders) == 0 }

// Restrict makes an Unrestricted filter name those of some private feeds that it picks.
func (f *Filter) Restrict(private []feeds.Feed) {
	if !f.Unrestricted {
		return
	}
	all := f.TakesAllFeeds()
	for _, feed := range private {
		if (all || feeds.FiledUnder(feed.Settings.Folders, f.Folders)) && !slices.Contains(f.Feeds, feed.ID) {
			f.Feeds = append(slices.Clip(f.Feeds), feed.ID)
			f.AllFeeds = all
			f.Inherited = true
		}
	}
	f.Unrestricted = false
}

func (f *Filter) takesType(kind changelog.EventType) bool {
	return len(f.Types) == 0 || slices.Contains(f.Types, kind)
}

// mayTakeFeed saves reading a feed that would be refused for its id alone.
func (f *Filter) mayTakeFeed(id string) bool {
	alike := func(name string) bool { return feeds.LogID(name) == feeds.LogID(id) }
	if slices.ContainsFunc(f.Feeds, alike) {
		return true
	}
	return !feeds.IsView(id) && (f.TakesAllFeeds() || len(f.Folders) > 0 || f.Key != "")
}

func (f *Filter) names(feed *feeds.Feed) bool {
	return slices.Contains(f.Feeds, feed.ID) || slices.Contains(f.Feeds, feed.OperatorAddress())
}

// Takes reports whether the filter picks an event of ScanStretch, whose reader must still be open.
// If its key cannot be read it says yes, and leaves the error to Events.
func (f *Filter) Takes(found *Found) bool {
	v := viewer{Filter: *f}
	if f.Key != "" {
		key, err := found.keys(f.Key)
		if err != nil {
			return true
		}
		v.key = key
	}
	return v.takes(found)
}
