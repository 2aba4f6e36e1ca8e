package history

import (
	"context"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

// ArchivePage returns the page of a feed's archive that ends with a version.
func (h *History) ArchivePage(ctx context.Context, id string, page feeds.Version) (Reading, error) {
	return readStored(ctx, h, id, func(s *Stored) (Reading, error) {
		if page > s.Feed.LastArchivePage() {
			return Reading{}, db.ErrNotFound
		}
		_, frame, err := s.Current()
		if err != nil {
			return Reading{}, err
		}
		reading := Reading{Feed: s.Feed}
		if at, _ := slices.BinarySearch(s.head.Closed, page); at > 0 {
			reading.Older = s.head.Closed[at-1]
		}
		entries := s.leftBetween(reading.Older, page)
		if len(entries) == 0 && reading.Older == 0 && !slices.Contains(s.head.Closed, page) && page != s.Feed.Edition.Archive.Last {
			return Reading{}, db.ErrNotFound
		}
		if len(entries) > 0 && entries[0].Fragment.Format != frame.Format {
			frame = document.Empty(entries[0].Fragment.Format, s.Feed.Edition.Title, "urn:feedweir:"+feeds.Digest(id))
		}
		for i := range entries {
			entries[i].Fragment = entries[i].Fragment.In(frame.Format)
		}
		reading.Body = frame.Splice(fragmentsOf(entries))
		reading.Recovered = len(entries)
		return reading, nil
	})
}

// leftBetween returns the entries that left after one version and up to another, the last first.
func (s *Stored) leftBetween(after, upTo feeds.Version) (entries []Entry) {
	for e := range s.Scan(func(p *PageInfo) bool { return p.LastLeft > after && p.FirstLeft <= upTo }) {
		if !e.archived() || e.Since <= after || e.Since > upTo {
			continue
		}
		if fragment, served := s.fragmentOf(&e); served {
			e.Fragment = fragment
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, lastLeftFirst)
	return entries
}
