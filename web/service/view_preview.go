package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"feedweir/store/views"
)

// A DropCause says why a view leaves an entry out.
type DropCause string

const (
	droppedByQuery   DropCause = "query"
	droppedDuplicate DropCause = "duplicate"
	droppedByLimit   DropCause = "limit"
	droppedAsOld     DropCause = "needs_refill"
)

// A ViewPreview is what a view's address would give once it is saved, and what it would leave out.
type ViewPreview struct {
	Sources int            `json:"sources"`
	Private bool           `json:"private"`
	Total   int            `json:"total" doc:"The entries that its address would give."`
	Kept    int            `json:"kept"`
	Dropped int            `json:"dropped"`
	Entries []PreviewEntry `json:"entries" doc:"The newest 200, newest first."`
}

// PreviewEntry is an entry, and whether a view would keep it.
type PreviewEntry struct {
	FeedID    string    `json:"feed_id"`
	FeedTitle string    `json:"feed_title"`
	Title     string    `json:"title"`
	Link      string    `json:"link,omitempty"`
	Published time.Time `json:"published,omitzero"`
	Kept      bool      `json:"kept"`
	Cause     DropCause `json:"dropped_by,omitempty" enum:"query,duplicate,limit,needs_refill"`
	Term      string    `json:"term,omitempty" doc:"The first term of the query that it fails, as written."`
}

// Preview tries a definition. The id is that of the view that it would change, if any.
func (s *ViewService) Preview(ctx context.Context, id string, d *ViewDefinition, refill bool) (ViewPreview, error) {
	view := views.View{ID: id}
	if err := s.define(ctx, &view, d); err != nil {
		return ViewPreview{}, err
	}
	tried, err := s.store.Views.Preview(ctx, view, refill)
	if err != nil {
		return ViewPreview{}, ViewProblem(err)
	}
	p := ViewPreview{Sources: tried.Sources, Private: tried.Private, Total: tried.Total, Entries: make([]PreviewEntry, len(tried.Entries))}
	for i := range tried.Entries {
		v := &tried.Entries[i]
		p.Entries[i] = PreviewEntry{
			FeedID: v.FeedID, FeedTitle: v.FeedTitle, Title: headlineOf(&v.Item), Link: webLink(v.Item.URL),
			Published: cmp.Or(v.Item.Published, v.Item.Modified), Kept: v.Kept, Cause: causeOf(v), Term: v.DroppedBy,
		}
		if v.Kept {
			p.Kept++
		}
	}
	p.Dropped = len(p.Entries) - p.Kept
	return p, nil
}

func causeOf(v *views.Verdict) DropCause {
	switch {
	case v.Kept:
		return ""
	case v.Duplicate:
		return droppedDuplicate
	case v.PastLimit:
		return droppedByLimit
	case v.NeedsRefill:
		return droppedAsOld
	default:
		return droppedByQuery
	}
}

// A DropCount counts the entries that one cause, or one term, drops.
type DropCount struct {
	Cause DropCause
	Term  string
	Count int
}

// Drops lists what drops entries, the most first.
func (p ViewPreview) Drops() (drops []DropCount) {
	for _, entry := range p.Entries {
		switch i := slices.IndexFunc(drops, func(d DropCount) bool { return d.Cause == entry.Cause && d.Term == entry.Term }); {
		case entry.Kept:
		case i < 0:
			drops = append(drops, DropCount{entry.Cause, entry.Term, 1})
		default:
			drops[i].Count++
		}
	}
	slices.SortStableFunc(drops, func(a, b DropCount) int { return b.Count - a.Count })
	return drops
}
