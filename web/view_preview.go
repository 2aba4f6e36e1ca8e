package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"feedweir/store/views"
	"feedweir/web/internal/mask"
)

// A dropCause says why a view leaves an entry out.
type dropCause string

const (
	droppedByQuery   dropCause = "query"
	droppedDuplicate dropCause = "duplicate"
	droppedByLimit   dropCause = "limit"
)

// A preview is what a view would make of its sources' newest entries.
type preview struct {
	Sources int            `json:"sources"`
	Private bool           `json:"private"`
	Kept    int            `json:"kept"`
	Dropped int            `json:"dropped"`
	Entries []previewEntry `json:"entries"`
}

type previewEntry struct {
	FeedID    string    `json:"feed_id"`
	FeedTitle string    `json:"feed_title"`
	Title     string    `json:"title"`
	Link      string    `json:"link,omitempty"`
	Published time.Time `json:"published,omitzero"`
	Kept      bool      `json:"kept"`
	Cause     dropCause `json:"dropped_by,omitempty"`
	Term      string    `json:"term,omitempty"` // of the query, as it was written
}

// previewView tries a definition. The id is that of the view that it would change, if any.
func (s *Server) previewView(r *http.Request, id string, d *viewDefinition) (preview, error) {
	view := views.View{ID: id}
	if err := s.define(r, &view, d); err != nil {
		return preview{}, err
	}
	tried, err := s.store.Views.PreviewView(r.Context(), view)
	if err != nil {
		return preview{}, viewProblem(err)
	}
	ids := make([]string, len(tried.Entries))
	for i := range tried.Entries {
		ids[i] = tried.Entries[i].FeedID
	}
	hide, err := s.censorFor(r.Context(), ids)
	p := preview{Sources: tried.Sources, Private: tried.Private, Entries: make([]previewEntry, len(tried.Entries))}
	for i := range tried.Entries {
		v := &tried.Entries[i]
		p.Entries[i] = previewEntry{
			FeedID: v.FeedID, FeedTitle: mask.Text(v.FeedTitle), Title: hide.headline(&v.Item), Link: hide.link(v.Item.URL),
			Published: cmp.Or(v.Item.Published, v.Item.Modified), Kept: v.Kept, Cause: causeOf(v), Term: v.DroppedBy,
		}
		if v.Kept {
			p.Kept++
		}
	}
	p.Dropped = len(p.Entries) - p.Kept
	return p, err
}

func causeOf(v *views.Verdict) dropCause {
	switch {
	case v.Kept:
		return ""
	case v.Duplicate:
		return droppedDuplicate
	case v.PastLimit:
		return droppedByLimit
	default:
		return droppedByQuery
	}
}

// A dropCount counts the entries that one cause, or one term, drops.
type dropCount struct {
	Cause dropCause
	Term  string
	Count int
}

// Drops lists what drops entries, the most first.
func (p preview) Drops() (drops []dropCount) {
	for _, entry := range p.Entries {
		switch i := slices.IndexFunc(drops, func(d dropCount) bool { return d.Cause == entry.Cause && d.Term == entry.Term }); {
		case entry.Kept:
		case i < 0:
			drops = append(drops, dropCount{entry.Cause, entry.Term, 1})
		default:
			drops[i].Count++
		}
	}
	slices.SortStableFunc(drops, func(a, b dropCount) int { return b.Count - a.Count })
	return drops
}

func (s *Server) postPreview(w http.ResponseWriter, r *http.Request) error {
	d, err := readJSON[viewDefinition](w, r)
	if err != nil {
		return err
	}
	p, err := s.previewView(r, "", &d)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, p)
}
