package history

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// What one step may weigh. CommaFeed refuses a reply of over 5 MB, and FreshRSS
// cuts a delivery at 3 MiB. The margin is for the links that a reply gains.
const (
	catchUpBytes = 4<<20 - 16<<10
	deltaBytes   = 2 << 20
)

// CatchUp returns a feed's current document, plus the entries that came or
// changed after a version and have left again. If those are too many for one
// reply it adds the oldest, and the reader goes on from Reading.Through.
func (h *History) CatchUp(ctx context.Context, id string, since feeds.Version) (Reading, error) {
	return readStored(ctx, h, id, func(stored *Stored) (Reading, error) {
		s, err := newStep(stored, since)
		if err != nil {
			return Reading{}, err
		}
		s.room = catchUpBytes - len(s.body.Bytes)
		windowFits := s.room > 0
		if !windowFits {
			s.room = catchUpBytes // the reader takes large replies, or cannot read this feed at all
		}
		s.addArchived()
		switch {
		case len(s.missed) == 0:
			return Reading{Feed: s.Feed, Body: s.body, Through: s.through, Older: s.older}, nil
		case windowFits && s.size > s.room:
			// Not even one version's entries fit beside the window, so it waits for a step of its own.
			s.through = min(s.through, s.Feed.Edition.Version-1)
		default:
			s.missed = append(s.missed, s.changedAfter(math.MinInt64)...)
		}
		return s.reading(), nil
	})
}

// Delta returns only the entries that came or changed after a version, in steps as CatchUp does.
func (h *History) Delta(ctx context.Context, id string, since feeds.Version) (Reading, error) {
	return readStored(ctx, h, id, func(stored *Stored) (Reading, error) {
		s, err := newStep(stored, since)
		if err != nil {
			return Reading{}, err
		}
		s.room = deltaBytes
		s.add(s.changedAfter(since))
		s.addArchived()
		return s.reading(), nil
	})
}

// A step gathers every entry that changed after one version and up to another,
// which is as late as its room allows. It has at least one version's entries.
type step struct {
	*Stored
	window []Entry
	body   document.Body

	since, through feeds.Version
	older          feeds.Version // when the last entries of another format left
	missed         []Entry
	size, room     int
}

// servedSize allows for what a start tag may gain in another frame.
func servedSize(f document.Fragment) int {
	size := len(f.Bytes) + len(f.Scope.Base) + len(f.Scope.Lang) + 32
	for prefix, namespace := range f.Scope.Namespaces {
		size += len(` xmlns:=""`) + len(prefix) + len(namespace)
	}
	return size
}

func newStep(stored *Stored, since feeds.Version) (*step, error) {
	window, body, err := stored.Current()
	return &step{Stored: stored, window: window, body: body, since: since, through: stored.Feed.Edition.Version}, err
}

// changedAfter returns the window's entries that changed after a version.
func (s *step) changedAfter(since feeds.Version) (entries []Entry) {
	for i, e := range s.window {
		if e.Changed > since {
			e.Fragment = s.listedFragment(s.window, s.body, i)
			entries = append(entries, e)
		}
	}
	return entries
}

// add takes entries in, and then gives up the latest versions until the rest fit.
func (s *step) add(entries []Entry) {
	s.missed = append(s.missed, entries...)
	for i := range entries {
		s.size += servedSize(entries[i].Fragment)
	}
	if s.size <= s.room {
		return
	}
	sizes := map[feeds.Version]int{}
	for i := range s.missed {
		sizes[s.missed[i].Changed] += servedSize(s.missed[i].Fragment)
	}
	versions := slices.Sorted(maps.Keys(sizes))
	for last := len(versions) - 1; last > 0 && s.size > s.room; last-- {
		s.size -= sizes[versions[last]]
		s.through = versions[last] - 1
	}
	s.missed = slices.DeleteFunc(s.missed, func(e Entry) bool { return e.Changed > s.through })
}

func (s *step) addArchived() {
	for at, info := range s.head.Pages {
		if info.LastLeft <= s.since || info.Floor > s.through || s.Feed.Settings.Mirrors() {
			continue
		}
		var entries []Entry
		for _, e := range s.Page(at) {
			if !e.archived() || e.Changed <= s.since || e.Changed > s.through {
				continue
			}
			fragment, served := s.fragmentOf(&e)
			switch {
			case !served:
			case fragment.Format != s.body.Format:
				s.older = max(s.older, e.Since)
			default:
				e.Fragment = fragment
				entries = append(entries, e)
			}
		}
		s.add(entries)
	}
}

// reading splices the entries in the feed's own order.
func (s *step) reading() Reading {
	reading := Reading{Feed: s.Feed, Through: s.through, Older: s.older}
	var listed, left []Entry
	for _, e := range s.missed {
		if e.State == diff.Listed {
			listed = append(listed, e)
		} else {
			left = append(left, e)
		}
	}
	slices.SortFunc(left, lastLeftFirst)
	entries := slices.Concat(listed, left)
	if OldestFirst(s.window) {
		slices.Reverse(left)
		entries = slices.Concat(left, listed)
	}
	reading.Recovered = len(left)
	reading.Body = s.body.Splice(fragmentsOf(entries))
	return reading
}

func lastLeftFirst(a, b Entry) int {
	return cmp.Or(cmp.Compare(b.Since, a.Since), cmp.Compare(b.Serial, a.Serial))
}

func fragmentsOf(entries []Entry) []document.Fragment {
	fragments := make([]document.Fragment, len(entries))
	for i := range entries {
		fragments[i] = entries[i].Fragment
	}
	return fragments
}
