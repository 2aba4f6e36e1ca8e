package views

import (
	"cmp"
	"math"
	"slices"

	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

// The bounds of all ranks.
const (
	topRank    = math.MaxInt64
	bottomRank = math.MinInt64
)

// A scan reads the entries that some sources serve, a period at a time and the newest first.
type scan struct {
	*history.Snapshot
	sources    []feeds.Feed
	listedOnly bool
	top        int64 // the highest rank that is left
	examined   int
}

func newScan(s *history.Snapshot, sources []feeds.Feed, listedOnly bool) *scan {
	sources = slices.Clone(sources)
	slices.SortStableFunc(sources, func(a, b feeds.Feed) int { return cmp.Compare(newestRank(&b), newestRank(&a)) })
	return &scan{Snapshot: s, sources: sources, listedOnly: listedOnly, top: topRank}
}

// newestRank falls back on the version for a feed that an earlier release stored.
func newestRank(feed *feeds.Feed) int64 {
	return cmp.Or(feed.Edition.Newest, int64(feed.Edition.Version))
}

func (s *scan) done() bool { return s.top == bottomRank || s.Err() != nil }

// A pageRef is a page of a source that reaches into what is left of a scan.
type pageRef struct {
	source, page int
	newest       int64
	entries      int // zero if an earlier period has counted them
}

// next visits the entries of the next period, which has about size of them, in no order.
func (s *scan) next(size int, visit func(*history.Stored, *history.Entry)) {
	refs, floor := s.choosePages(size)
	slices.SortFunc(refs, func(a, b pageRef) int { return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.page, b.page)) })
	for _, ref := range refs {
		source := s.Source(s.sources[ref.source].ID)
		if source == nil {
			continue
		}
		for _, e := range source.Page(ref.page) {
			served := e.State == diff.Listed || (e.State == diff.Left && !s.listedOnly && !source.Feed.Settings.Mirrors())
			if rank := e.Rank(); served && e.Served() && e.HasBytes() && rank > floor && rank <= s.top {
				s.examined++
				visit(source, &e)
			}
		}
	}
	s.top = floor
}

// choosePages returns the pages that hold all entries above a floor. It opens no source that has none so new.
func (s *scan) choosePages(size int) (refs []pageRef, floor int64) {
	floor = bottomRank
	counted := 0
	for i := 0; i < len(s.sources) && newestRank(&s.sources[i]) > floor; i++ {
		source := s.Source(s.sources[i].ID)
		if source == nil {
			continue
		}
		for at, info := range source.Pages() {
			if info.Oldest > s.top || info.Newest <= floor || (s.listedOnly && info.Listed == 0) {
				continue
			}
			ref := pageRef{i, at, min(info.Newest, s.top), info.Entries}
			if info.Newest > s.top {
				ref.entries = 0
			}
			refs = append(refs, ref)
			counted += ref.entries
		}
		if counted > size {
			refs, floor = keepNewest(refs, floor, size)
			counted = 0
		}
	}
	return keepNewest(refs, floor, size)
}

// keepNewest keeps the newest pages that hold size entries, and raises the floor to the rest.
func keepNewest(refs []pageRef, floor int64, size int) ([]pageRef, int64) {
	slices.SortFunc(refs, func(a, b pageRef) int { return cmp.Compare(b.newest, a.newest) })
	for i, ref := range refs {
		if size <= 0 && ref.newest < refs[i-1].newest {
			return refs[:i], ref.newest
		}
		size -= ref.entries
	}
	return refs, floor
}
