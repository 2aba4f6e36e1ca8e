package views

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

// A Keeper has the operations on views.
type Keeper struct {
	db    *db.DB
	feeds *catalog.Writer
	// building spares this node from building one view twice at once, of which only one could commit.
	building sync.Map // view id to *sync.Mutex
}

// New returns the views of a database, which from then on hear of every change to a feed.
func New(d *db.DB, writer *catalog.Writer, h *history.History) *Keeper {
	k := &Keeper{db: d, feeds: writer}
	h.BrowseView = k.browse
	writer.Observe(k.noteChange)
	return k
}

// noteChange logs what matters to views but makes no new version.
func (k *Keeper) noteChange(t *db.Tx, before, after *feeds.Feed) error {
	switch {
	case before == nil: // its first document will be logged
		return nil
	case after == nil && before.IsView():
		k.building.Delete(before.ID)
		return errors.Join(definitions.Delete(t, before.ID), states.Delete(t, before.ID), dropLegacyClaims(t, before.ID), logRedefined(t, before.ID))
	case before.IsView() && before.HasCopy() && !after.HasCopy(): // its document was damaged
		return logRedefined(t, before.ID)
	case before.IsView() || !before.HasCopy():
		return nil
	case after == nil:
		return changelog.Append(t, before)
	case before.Terms() != after.Terms(), before.IsMerged() != after.IsMerged(), before.Edition.HistoryChanged != after.Edition.HistoryChanged:
		return changelog.Append(t, after)
	}
	return nil
}

// logRedefined has the follower look at all of a view again. No version marks such a record.
func logRedefined(t *db.Tx, id string) error { return changelog.Append(t, &feeds.Feed{ID: id}) }

// Get returns the view with an id.
func (k *Keeper) Get(ctx context.Context, id string) (View, error) {
	stored, err := definitions.Load(ctx, k.db, id)
	return stored.View, err
}

// All visits every view, in the order of their ids.
func (k *Keeper) All(ctx context.Context) iter.Seq2[View, error] {
	return func(yield func(View, error) bool) {
		for stored, err := range definitions.Walk(ctx, k.db, "") {
			if !yield(stored.View, err) {
				return
			}
		}
	}
}

// ViewSources returns the ids of the feeds that a view follows now.
func (k *Keeper) ViewSources(ctx context.Context, id string) ([]string, error) {
	s, err := db.OrZero(states.Load(ctx, k.db, id))
	return slices.Sorted(maps.Keys(s.members())), err
}

// A LostSource is a source that was removed from feedweir.
type LostSource struct {
	Title string    `cbor:"title"`
	At    time.Time `cbor:"at"`
}

// LostSources returns the last sources that a view lost by their removal since it was last changed, oldest first.
func (k *Keeper) LostSources(ctx context.Context, id string) ([]LostSource, error) {
	s, err := db.OrZero(states.Load(ctx, k.db, id))
	return s.Lost, err
}

// Using returns the views that a feed is a source of.
func (k *Keeper) Using(ctx context.Context, feed *feeds.Feed) (using []View, _ error) {
	own := slices.Concat([]string{feed.ID}, feed.Merged)
	for v, err := range k.All(ctx) {
		if err != nil {
			return nil, err
		}
		if v.covers(feed) || slices.ContainsFunc(own, func(id string) bool { return slices.Contains(v.Feeds, id) }) {
			using = append(using, v)
		}
	}
	return using, nil
}

// Create saves a view under a new id, and builds it. Bad input gets an *Error or a *query.Error.
func (k *Keeper) Create(ctx context.Context, v View) (View, error) {
	v.ID = feeds.NewViewID()
	if err := k.check(ctx, &v, nil); err != nil {
		return View{}, err
	}
	err := k.db.Update(ctx, func(t *db.Tx) error {
		feed := feeds.Feed{ID: v.ID, Added: t.Now, Kept: true, Settings: feeds.Settings{Title: v.Name}, Audience: feeds.Audience{LastRead: t.Now}}
		end, err := startFollowing(t)
		if err != nil {
			return err
		}
		return errors.Join(k.feeds.Save(t, nil, &feed), definitions.Put(t, v.ID, definition{View: v, After: end}), logRedefined(t, v.ID))
	})
	if err != nil {
		return View{}, err
	}
	k.buildNow(ctx, v.ID)
	return v, nil
}

// ChangeView edits a view. Change may run more than once. The window loses the entries
// that no longer match, and gains only those that it has had before, as readers would show others as unread.
func (k *Keeper) ChangeView(ctx context.Context, id string, change func(*View) error) (View, error) {
	return k.redefine(ctx, id, func(d *definition) error {
		known := d.Feeds
		d.Feeds = slices.Clone(known)
		if err := change(&d.View); err != nil {
			return err
		}
		d.ID = id
		return k.check(ctx, &d.View, known)
	})
}

// RefillView brings in the sources' current entries that match, but came under an earlier query or limit.
func (k *Keeper) RefillView(ctx context.Context, id string) error {
	_, err := k.redefine(ctx, id, func(d *definition) error {
		d.Refills++
		return nil
	})
	return err
}

// redefine changes a definition outside its transaction, as checking one may read every feed.
func (k *Keeper) redefine(ctx context.Context, id string, change func(*definition) error) (View, error) {
	for {
		// The old definition first takes in all that has happened under it.
		var after changelog.Cursor
		if b, err := k.refresh(ctx, id, &backlog{reread: true}); err == nil {
			after = b.logEnd
		}
		feed, err := db.View(ctx, k.db, func(r db.Reader) (feeds.Feed, error) { return catalog.Get(r, id) })
		if err != nil {
			return View{}, err
		}
		d, err := definitions.Load(ctx, k.db, id)
		if err == nil {
			err = change(&d)
		}
		if err != nil {
			return View{}, err
		}
		d.Edits++
		d.After = later(d.After, after)
		err = k.commit(ctx, &feed, func(t *db.Tx, feed *feeds.Feed) error {
			feed.Settings.Title = d.Name
			return errors.Join(definitions.Put(t, id, d), logRedefined(t, id))
		})
		if err == nil {
			k.buildNow(ctx, id)
			return d.View, nil
		} else if !errors.Is(err, history.ErrOvertaken) {
			return View{}, err
		}
	}
}

// buildNow lets whoever saved a view read it at once. The view is saved whether or not this works.
func (k *Keeper) buildNow(ctx context.Context, id string) {
	_, err := k.refresh(ctx, id, &backlog{everything: true})
	if err == nil {
		err = VisitSources(ctx, k, []catalog.Visit{{FeedID: id}})
	}
	if err != nil {
		k.db.Log.Warn("a view is saved, but not built yet", "view", feeds.LogID(id), "error", err)
	}
}

// check tidies a view and finds its faults. Known lists the feeds that it had before, which may have been removed since.
func (k *Keeper) check(ctx context.Context, v *View, known []string) error {
	if err := v.tidy(); err != nil {
		return err
	}
	sources, err := db.View(ctx, k.db, func(r db.Reader) ([]feeds.Feed, error) { return checkedSources(r, v, known) })
	if err != nil {
		return err
	}
	switch {
	case v.Name != "":
	case v.AllFeeds:
		v.Name = "All feeds"
	case len(v.Folders) > 0:
		v.Name = v.Folders[0][len(v.Folders[0])-1]
	case len(sources) == 1:
		v.Name = sources[0].ShownTitle()
	}
	v.Name = cmp.Or(v.Name, "Merged feeds")
	return nil
}

// commit changes a view's records if they are as they were when its feed was read.
func (k *Keeper) commit(ctx context.Context, read *feeds.Feed, write func(*db.Tx, *feeds.Feed) error) error {
	return k.db.Update(ctx, func(t *db.Tx) error {
		before, err := catalog.Lock(t, read.ID)
		if err != nil {
			return err
		}
		if before.Edition.Revision != read.Edition.Revision {
			return history.ErrOvertaken
		}
		after := before
		if err := write(t, &after); err != nil {
			return err
		}
		after.Edition.Revision = before.Edition.Revision + 1
		return k.feeds.Save(t, &before, &after)
	})
}
