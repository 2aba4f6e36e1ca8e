package views

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

// browseStep is about how many entries one page of a view's history looks at.
// Copies of a story that the view never served are told apart only within one step.
const browseStep = 10_000

// A place is where a page of a view's history begins: in the period that starts at a rank, after some entries.
type place struct {
	top  int64
	done int
}

func (p place) String() string { return fmt.Sprintf("%d.%d", p.top, p.done) }

func parsePlace(text string) (p place, _ error) {
	if text == "" {
		return place{top: topRank}, nil
	}
	if _, err := fmt.Sscanf(text, "%d.%d", &p.top, &p.done); err != nil || p.done < 0 || p.String() != text {
		return p, history.ErrBadPage
	}
	return p, nil
}

// browse returns a page of a view's history: its sources' entries under its definition, newest first.
func (k *Keeper) browse(ctx context.Context, stored *history.Stored, selection history.Selection) (history.Found, error) {
	from, err := parsePlace(selection.Page)
	if err != nil {
		return history.Found{}, err
	}
	b := newBuild(stored.Reader(), k.db.Now())
	if err := b.load(stored.Feed.ID); err != nil {
		return history.Found{}, err
	}
	found := history.Found{Feed: stored.Feed}
	found.Frame, err = stored.Frame()
	if err != nil || selection.Hidden {
		return found, err
	}
	sources, err := b.members()
	if err != nil {
		return found, err
	}
	sources = slices.DeleteFunc(sources, func(feed feeds.Feed) bool { return !stored.MayShow(&feed) })
	s := newScan(b.Snapshot, sources, false)
	s.top = from.top
	entries := b.period(s, browseStep)
	entries = slices.DeleteFunc(entries, func(c *candidate) bool { return !c.wanted() })
	if !s.done() && s.top >= selection.Since.Unix() {
		found.Next = place{top: s.top}.String()
	}
	ids := map[uint64]bool{}
	for i := from.done; i < len(entries) && ctx.Err() == nil; i++ {
		entry := b.found(entries[i], found.Frame.Format, ids)
		if selection.Takes(&entry) && !found.Add(entry, selection.Limit) {
			found.Next = place{entries[0].source.rank, i}.String()
			break
		}
	}
	return found, cmp.Or(b.Err(), ctx.Err())
}

// period judges the next entries of a scan, with those of that time which only the view still holds. They come newest first.
func (b *build) period(s *scan, size int) (entries []*candidate) {
	top := s.top
	met := map[*candidate]bool{}
	s.next(size, func(source *history.Stored, theirs *history.Entry) {
		c := b.judge(source, theirs)
		met[c] = true
		entries = append(entries, c)
	})
	for e := range b.stored.Scan(func(p *history.PageInfo) bool { return p.Newest > s.top && p.Oldest <= top }) {
		if !e.HasBytes() || !e.State.Served() || e.Rank() <= s.top || e.Rank() > top || met[b.candidates[e.Key]] {
			continue
		}
		if _, found := b.SourceEntry(&e); !found && !s.listedOnly {
			entries = append(entries, b.rejudge(&e))
		}
	}
	b.dropDuplicates(entries)
	slices.SortFunc(entries, func(x, y *candidate) int {
		return cmp.Or(cmp.Compare(y.source.rank, x.source.rank), cmp.Compare(y.source.serial, x.source.serial), slices.Compare(x.Key[:], y.Key[:]))
	})
	return entries
}

// found returns an entry as the view serves it.
func (b *build) found(c *candidate, format document.Format, ids map[uint64]bool) history.FoundEntry {
	theirs, has := b.SourceEntry(&c.Entry)
	if !has {
		entry := history.NewFoundEntry(&c.Entry, c.Fragment)
		entry.Left = true
		return entry
	}
	fragment := c.Fragment
	switch source := b.Source(c.Reference.Source); {
	case !b.view.merges():
		fragment = c.Reference.Named(source.Bytes(&theirs))
	case !c.wasListed() || !c.HasBytes():
		if c.Reference.ID == 0 {
			b.claimID(c, ids)
		}
		fragment = source.Merged(&theirs, &c.Entry, format)
	}
	entry := history.NewFoundEntry(&theirs, fragment)
	entry.Source = c.Reference.Source
	return entry
}
