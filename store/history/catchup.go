package history

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"feedweir/store/db"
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
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Reading, error) {
		s, err := newStep(r, feed, since)
		if err != nil {
			return Reading{}, err
		}
		s.room = catchUpBytes - len(s.Body.Bytes)
		windowFits := s.room > 0
		if !windowFits {
			s.room = catchUpBytes // the reader takes large replies, or cannot read this feed at all
		}
		switch err := s.addArchived(r); {
		case err != nil:
			return Reading{}, err
		case len(s.missed) == 0:
			return Reading{Feed: feed, Body: s.Body, Through: s.through, Older: s.older}, nil
		case windowFits && s.size > s.room:
			// Not even one version's entries fit beside the window, so it waits for a step of its own.
			s.through = min(s.through, feed.Edition.Version-1)
		default:
			s.missed = append(s.missed, s.window(math.MinInt64)...)
		}
		return s.reading(), nil
	})
}

// Delta returns only the entries that came or changed after a version, in steps as CatchUp does.
func (h *History) Delta(ctx context.Context, id string, since feeds.Version) (Reading, error) {
	return readCopy(ctx, h, id, func(r db.Reader, feed feeds.Feed) (Reading, error) {
		s, err := newStep(r, feed, since)
		if err != nil {
			return Reading{}, err
		}
		s.room = deltaBytes
		s.add(s.window(since))
		err = s.addArchived(r)
		return s.reading(), err
	})
}

// A step gathers every entry that changed after one version and up to another,
// which is as late as its room allows. It has at least one version's entries.
type step struct {
	diff.Stored
	since, through feeds.Version
	older          feeds.Version // the newest batch with entries of another format
	missed         []missed
	size, room     int
}

type missed struct {
	diff.Archived
	left feeds.Version // when it left the window
}

// inWindow is when an entry left that has not.
const inWindow = feeds.Version(math.MaxInt64)

// size allows for what a start tag may gain in another frame.
func (m *missed) size() int {
	size := len(m.Fragment.Bytes) + len(m.Fragment.Scope.Base) + len(m.Fragment.Scope.Lang) + 32
	for prefix, namespace := range m.Fragment.Scope.Namespaces {
		size += len(` xmlns:=""`) + len(prefix) + len(namespace)
	}
	return size
}

func newStep(r db.Reader, feed feeds.Feed, since feeds.Version) (*step, error) {
	stored, err := ReadStored(r, feed)
	return &step{Stored: stored, since: since, through: feed.Edition.Version}, err
}

// window returns the current entries that changed after a version.
func (s *step) window(since feeds.Version) (entries []missed) {
	for i, entry := range s.Ledger.Entries {
		if entry.Changed > since {
			entries = append(entries, missed{diff.Archived{Key: entry.Key, Changed: entry.Changed, Fragment: s.Body.Entry(i)}, inWindow})
		}
	}
	return entries
}

// add takes entries in, and then gives up the latest versions until the rest fit.
func (s *step) add(entries []missed) {
	s.missed = append(s.missed, entries...)
	for i := range entries {
		s.size += entries[i].size()
	}
	if s.size <= s.room {
		return
	}
	sizes := map[feeds.Version]int{}
	for i := range s.missed {
		sizes[s.missed[i].Changed] += s.missed[i].size()
	}
	versions := slices.Sorted(maps.Keys(sizes))
	for last := len(versions) - 1; last > 0 && s.size > s.room; last-- {
		s.size, s.through = s.size-sizes[versions[last]], versions[last]-1
	}
	s.missed = slices.DeleteFunc(s.missed, func(m missed) bool { return m.Changed > s.through })
}

func (s *step) addArchived(r db.Reader) error {
	if s.Feed.Edition.Archive.Last <= s.since {
		return nil
	}
	skip := s.Ledger.RetractedKeys()
	for _, entry := range s.Ledger.Entries {
		skip[entry.Key] = true
	}
	for row, err := range archive.Scan(r, batchesFrom(s.Feed.ID, s.since+1)) {
		if err != nil {
			return err
		}
		_, left := splitArchiveKey(row.Key)
		var entries []missed
		for _, entry := range row.Value.Entries {
			switch {
			case entry.Changed <= s.since || entry.Changed > s.through || skip[entry.Key]:
			case entry.Fragment.Format != s.Body.Format:
				s.older = left
			default:
				entries = append(entries, missed{entry, left})
			}
		}
		if s.add(entries); row.Value.Floor > s.through {
			break
		}
	}
	return nil
}

// reading splices the entries in the feed's own order, each once and as it last was.
func (s *step) reading() Reading {
	slices.SortStableFunc(s.missed, func(a, b missed) int { return cmp.Compare(b.left, a.left) })
	seen := make(map[document.Sum]bool, len(s.missed))
	s.missed = slices.DeleteFunc(s.missed, func(m missed) bool {
		repeated := seen[m.Key]
		seen[m.Key] = true
		return repeated
	})
	if s.Ledger.OldestFirst() {
		slices.SortStableFunc(s.missed, func(a, b missed) int { return cmp.Compare(a.left, b.left) })
	}
	reading := Reading{Feed: s.Feed, Through: s.through, Older: s.older}
	fragments := make([]document.Fragment, len(s.missed))
	for i, m := range s.missed {
		if fragments[i] = m.Fragment; m.left != inWindow {
			reading.Recovered++
		}
	}
	reading.Body = s.Body.Splice(fragments)
	return reading
}
