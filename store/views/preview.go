package views

import (
	"context"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/views/query"
)

const previewEntries = 200

// A Preview shows what a view would make of its sources' newest entries.
type Preview struct {
	Sources int
	Private bool
	Entries []Verdict // newest first
}

// A Verdict says whether an entry is kept, and if not, why.
type Verdict struct {
	FeedID, FeedTitle string
	Item              document.Item
	Kept              bool
	DroppedBy         string // the term of the query, as it was written
	Duplicate         bool
	PastLimit         bool
}

// PreviewView tries a view without saving it. Bad input gets the errors of CreateView.
// With the ID of a saved view, the feeds that it lost to removal are no fault.
func (k *Keeper) PreviewView(ctx context.Context, v View) (Preview, error) {
	if err := v.tidy(); err != nil {
		return Preview{}, err
	}
	q, err := query.Parse(v.Query)
	if err != nil {
		return Preview{}, err
	}
	return db.View(ctx, k.db, func(r db.Reader) (preview Preview, err error) {
		var saved definition
		if v.ID != "" {
			if saved, err = db.OrZero(definitions.Get(r, v.ID)); err != nil {
				return preview, err
			}
		}
		sources, err := checkedSources(r, &v, saved.Feeds)
		if err != nil {
			return preview, err
		}
		now := k.db.Now()
		pieces, err := newestOf(ctx, r, sources, diff.NextVersion(new(feeds.Feed), now))
		feeds := make(map[tag]*feeds.Feed, len(sources))
		for i := range sources {
			feeds[tagOf(sources[i].ID)], preview.Private = &sources[i], preview.Private || sources[i].Settings.Request.Private()
		}
		preview.Sources, preview.Entries = len(sources), make([]Verdict, len(pieces))
		links := newClaims(nil, "", now)
		for i, p := range slices.Backward(pieces) {
			feed, term := feeds[tagIn(p.Key)], q.DroppedBy(&p.item)
			preview.Entries[i] = Verdict{FeedID: feed.ID, FeedTitle: feed.Title(), Item: p.item, DroppedBy: term, Duplicate: term == "" && v.Dedupe && links.duplicate(p)}
		}
		places := v.room().entries
		for i := range preview.Entries {
			if e := &preview.Entries[i]; e.DroppedBy == "" && !e.Duplicate {
				e.Kept, e.PastLimit, places = places > 0, places <= 0, places-1
			}
		}
		return preview, err
	})
}

// newestOf reads the sources that posted last first, and stops at those that have nothing newer than what it has.
func newestOf(ctx context.Context, r db.Reader, sources []feeds.Feed, now feeds.Version) ([]*piece, error) {
	slices.SortStableFunc(sources, func(a, b feeds.Feed) int { return b.Edition.LastNew.Compare(a.Edition.LastNew) })
	newest := shortlist{room: room{previewEntries, limitedBytes}}
	for i := range sources {
		if newest.cutoff != nil && sources[i].Edition.LastNew.Before(newest.cutoff.Added.Time()) {
			break
		}
		s, err := readSource(r, &sources[i])
		if err != nil {
			return nil, err
		} else if s == nil {
			continue
		}
		for _, at := range s.newestFirst() {
			p := s.piece(at)
			if p.rankByDate(now); newest.wants(p) && ctx.Err() == nil {
				p.read(s.Body.Entry(at))
				newest.add(p)
			}
		}
	}
	return newest.best(), ctx.Err()
}
