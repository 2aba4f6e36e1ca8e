package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
	"feedweir/store/work"
)

// cursors holds the place in the log up to which all views are built.
const (
	cursors   = db.Table[changelog.Cursor](engine.Meta)
	cursorKey = "views/cursor"
)

const (
	// The place is saved seldom, as a build that is repeated finds nothing to do.
	saveEvery = 30 * time.Second
	// rest follows a pass that concerned no view, so that a busy log is read in batches.
	rest       = 10 * time.Millisecond
	retryAfter = 2 * time.Second
	logPage    = 1000
	builders   = 4
)

// FollowViews keeps views up to date until the context ends. Every node runs it,
// and one at a time does the work.
func (k *Keeper) FollowViews(ctx context.Context) {
	follow := func(ctx context.Context) error {
		if err := k.followAlone(ctx); !errors.Is(err, db.ErrBusy) {
			return err
		}
		return nil
	}
	work.Run(ctx, k.db, k.db.Log, work.Task{Name: "keep views up to date", Do: follow, Every: retryAfter, Retry: retryAfter})
}

// startFollowing returns the log's end. It saves that as the follower's place
// when the first view is made, as the follower saves none while there is no view.
func startFollowing(t *db.Tx) (changelog.Cursor, error) {
	end, err := changelog.End(t)
	if err != nil {
		return end, err
	}
	existing, err := db.Records(t, definitions.Name(), engine.Range{Limit: 1})
	if err != nil || len(existing) > 0 {
		return end, err
	}
	return end, cursors.Put(t, cursorKey, end)
}

func (k *Keeper) followAlone(ctx context.Context) error {
	ctx, release, err := k.db.Exclusive(ctx, "views")
	if err != nil {
		return err
	}
	defer release()
	grown, stop := k.db.Wakeups(func(signal db.Signal) bool { return signal.Topic == changelog.Topic })
	defer stop()
	f, err := newFollower(ctx, k)
	for err == nil {
		var built int
		built, err = f.Pass(ctx)
		if built == 0 {
			work.Sleep(ctx, rest)
		}
		wait := saveEvery
		if len(f.todo) > 0 {
			wait = retryAfter
		}
		select {
		case <-grown:
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// A follower reads the log, and builds the views that it concerns.
type follower struct {
	*Keeper
	index index
	todo  map[string]*backlog // by view
	// failing holds the views whose last build failed, and when to try each again.
	failing map[string]time.Time

	cursor, saved changelog.Cursor
	savedAt       time.Time
}

// newFollower goes on where the last one stopped.
func newFollower(ctx context.Context, k *Keeper) (*follower, error) {
	f := &follower{Keeper: k, index: newIndex(), todo: map[string]*backlog{}, failing: map[string]time.Time{}, savedAt: k.db.Now()}
	return db.View(ctx, k.db, func(r db.Reader) (_ *follower, err error) {
		err = f.index.load(r)
		if err != nil {
			return nil, err
		}
		f.saved, err = db.OrZero(cursors.Get(r, cursorKey))
		if err != nil {
			return nil, err
		}
		f.cursor = f.saved
		if f.cursor == (changelog.Cursor{}) || len(f.index.views) == 0 {
			err = f.skipToEnd(r)
		}
		return f, err
	})
}

// skipToEnd does without the log, by having every view look at all of its sources.
func (f *follower) skipToEnd(r db.Reader) (err error) {
	err = f.index.load(r)
	if err != nil {
		return err
	}
	for id := range f.index.views {
		todo := f.backlogOf(id)
		todo.everything = true
		todo.skipped = true
	}
	f.cursor, err = changelog.End(r)
	return err
}

func (f *follower) backlogOf(id string) *backlog {
	if f.todo[id] == nil {
		f.todo[id] = &backlog{feeds: map[string]*logged{}}
	}
	return f.todo[id]
}

// Pass reads the log to its end, builds the views that are behind, and counts them.
func (f *follower) Pass(ctx context.Context) (built int, _ error) {
	for more := true; more; {
		var err error
		more, err = db.View(ctx, f.db, f.readPage)
		if err != nil {
			return 0, fmt.Errorf("read the change log: %w", err)
		}
	}
	if err := f.skipUnmatched(ctx); err != nil {
		return 0, fmt.Errorf("read the new entries: %w", err)
	}
	built = f.buildAll(ctx)
	if now := f.db.Now(); len(f.todo) == 0 && f.cursor != f.saved && now.Sub(f.savedAt) >= saveEvery && len(f.index.views) > 0 {
		// Failing that, the next follower only has more to read.
		f.savedAt = now
		if f.db.Update(ctx, func(t *db.Tx) error { return cursors.Put(t, cursorKey, f.cursor) }) == nil {
			f.saved = f.cursor
		}
	}
	return built, nil
}

func (f *follower) readPage(r db.Reader) (more bool, _ error) {
	page, err := changelog.Read(r, f.cursor, logPage)
	if errors.Is(err, changelog.ErrCursorExpired) || errors.Is(err, changelog.ErrCursorAhead) {
		return false, f.skipToEnd(r)
	}
	events := 0
	for i := 0; i < len(page.Records) && err == nil; i++ {
		events += len(page.Records[i].Events)
		err = f.note(r, &page.Records[i])
	}
	if err == nil {
		f.cursor = page.Next
	}
	return len(page.Records) == logPage || events == logPage, err
}

// note adds a record to the backlog of each view that it may concern.
func (f *follower) note(r db.Reader, record *changelog.Record) error {
	if feeds.IsView(record.FeedID) {
		if record.Version != 0 {
			return nil
		}
		todo := f.backlogOf(record.FeedID)
		todo.everything = true
		todo.reread = true
		return f.index.reload(r, record.FeedID)
	}
	var feed feeds.Feed
	if f.index.hasFolders() {
		var err error
		feed, err = db.OrZero(catalog.Get(r, record.FeedID))
		if err != nil {
			return err
		}
	}
	for id := range f.index.concerning(record.FeedID, feed.Settings.Folders) {
		if record.Start.Compare(f.index.views[id].after) >= 0 {
			f.backlogOf(id).note(record)
		}
	}
	return nil
}

// buildAll keeps in the backlog a view that fails, so that it holds up no other and misses nothing.
func (f *follower) buildAll(ctx context.Context) (built int) {
	type outcome struct {
		id      string
		sources []string
		err     error
	}
	outcomes := make(chan outcome, len(f.todo))
	var group errgroup.Group
	group.SetLimit(builders)
	for id, todo := range f.todo {
		if !f.db.Now().Before(f.failing[id]) {
			group.Go(func() error {
				b, err := f.refresh(ctx, id, todo)
				o := outcome{id: id, err: err}
				if err == nil {
					o.sources = slices.Collect(maps.Keys(b.state.Members))
				}
				outcomes <- o
				return nil
			})
		}
	}
	_ = group.Wait() // the errors are in the outcomes
	close(outcomes)
	for o := range outcomes {
		built++
		if o.err == nil || db.Missing(o.err) { // one that is removed, or whose definition is damaged, is done with
			f.index.follow(o.id, o.sources)
			delete(f.todo, o.id)
			delete(f.failing, o.id)
			continue
		}
		if _, known := f.failing[o.id]; !known && ctx.Err() == nil {
			f.db.Log.Warn("could not build a view yet", "view", feeds.LogID(o.id), "error", o.err)
		}
		f.failing[o.id] = f.db.Now().Add(retryAfter / 2)
	}
	return built
}
