package views

import (
	"context"
	"maps"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/history/diff"
)

const (
	previewEntries = 200
	// previewHorizon keeps a preview quick enough to follow typing.
	previewHorizon = 4000
)

// A Preview shows what a view's address would give once it is saved.
type Preview struct {
	Sources int
	Private bool
	Total   int       // entries in the window
	Entries []Verdict // the newest of those and of what the sources list
}

// A Verdict says whether an entry is in the window, and if not, why.
type Verdict struct {
	FeedID, FeedTitle string
	Item              document.Item
	Kept              bool
	DroppedBy         string // the term of the query, as it was written
	Duplicate         bool
	PastLimit         bool
	// NeedsRefill says that it matches, but came under an earlier definition.
	NeedsRefill bool
}

// Preview builds a view as saving it would, and stores nothing. With an ID it is
// a change to that view. Bad input gets the errors of Create.
func (k *Keeper) Preview(ctx context.Context, v View, refill bool) (Preview, error) {
	if err := v.tidy(); err != nil {
		return Preview{}, err
	}
	return db.View(ctx, k.db, func(r db.Reader) (Preview, error) {
		feed, changed, err := unsaved(r, v)
		if err != nil {
			return Preview{}, err
		}
		if refill {
			changed.Refills++
		}
		b := newBuild(r, k.db.Now())
		b.horizon = previewHorizon
		if err := b.open(feed, changed); err != nil {
			return Preview{}, err
		}
		draft, err := b.run(&backlog{everything: true})
		if err != nil {
			return Preview{}, err
		}
		return Preview{len(b.sources), b.private, len(draft.Window), b.verdicts(draft.Window)}, b.Err()
	})
}

// unsaved returns a view's records as they would be with a definition.
func unsaved(r db.Reader, v View) (feed feeds.Feed, d definition, err error) {
	if feeds.IsView(v.ID) {
		d, err = db.OrZero(definitions.Get(r, v.ID))
	}
	if err == nil {
		_, err = checkedSources(r, &v, d.Feeds)
	}
	if err == nil && d.ID != "" {
		feed, err = catalog.Get(r, v.ID)
	} else {
		v.ID = feeds.NewViewID()
		feed.ID = v.ID
	}
	if err == nil {
		d.After, err = changelog.End(r)
	}
	d.View = v
	d.Edits++
	return feed, d, err
}

func (b *build) verdicts(window []history.Entry) (verdicts []Verdict) {
	shown := map[*candidate]bool{}
	for i := range window {
		shown[b.candidates[window[i].Key]] = true
	}
	for s := newScan(b.Snapshot, b.sources, true); !s.done() && s.examined < previewEntries; {
		s.next(previewEntries, func(source *history.Stored, theirs *history.Entry) { shown[b.judge(source, theirs)] = true })
	}
	maps.DeleteFunc(shown, func(c *candidate, _ bool) bool { return c.repeated })
	entries := slices.SortedFunc(maps.Keys(shown), newestFirst)
	kept := stories{}
	for _, c := range b.inPlay() {
		if c.wanted() {
			kept.add(c.Reference.Story)
		}
	}
	for _, c := range entries[:min(len(entries), previewEntries)] {
		v := Verdict{FeedID: c.Reference.Source, FeedTitle: b.state.Members[c.Reference.Source].Title, Item: b.itemOf(c), DroppedBy: c.droppedBy}
		contended := c.offered || c.wasServed()
		switch {
		case c.droppedBy != "":
		case c.duplicate || (!contended && kept.has(c.Reference.Story)):
			v.Duplicate = true
		case c.State == diff.Listed && c.Changed != 0:
			v.Kept = true
		case contended || len(window) >= b.view.room().entries:
			v.PastLimit = true
		default:
			v.NeedsRefill = true
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}
