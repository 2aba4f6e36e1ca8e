// Package bulk changes the settings of many feeds, in batches that survive a kill.
package bulk

import (
	"context"
	"errors"
	"reflect"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	changes = db.Table[Change](engine.Imports) // "bulk/" and the id
	// Orders sort by when they began, so that of two changes to one feed the later holds.
	orders = db.Table[order](engine.Imports) // "order/", a time and the id, until it is finished

	keptChanges = 7 * 24 * time.Hour
	keptSkips   = 100
)

// Topic says that a change began or finished.
const Topic = db.Topic(engine.Imports)

// An Editor has the operations on bulk changes.
type Editor struct {
	db    *db.DB
	feeds *catalog.Writer
}

// New returns the editor of a database.
func New(d *db.DB, feeds *catalog.Writer) *Editor { return &Editor{d, feeds} }

// A Change is the progress of applying a patch to a list of feeds.
type Change struct {
	ID       string    `cbor:"id"`
	Began    time.Time `cbor:"began"`
	Finished time.Time `cbor:"finished,omitzero"`

	Items   int    `cbor:"items"`
	Done    int    `cbor:"done"` // changed, skipped, or found as wanted
	Changed int    `cbor:"changed"`
	Skipped int    `cbor:"skipped"`
	Skips   []Skip `cbor:"skips,omitempty"` // the first few
}

// A Skip is a feed that could not take the patch.
type Skip struct {
	FeedID string `cbor:"feed"`
	Cause  string `cbor:"cause"`
}

type order struct {
	Key     string   `cbor:"key"`
	ID      string   `cbor:"id"`
	FeedIDs []string `cbor:"feeds"`
	Patch   Patch    `cbor:"patch"`
}

// BeginBulkChange stores a change for FinishBulkChanges.
func (e *Editor) BeginBulkChange(ctx context.Context, feedIDs []string, patch Patch) (Change, error) {
	change := Change{ID: feeds.NewID(), Began: e.db.Now(), Items: len(feedIDs)}
	o := order{"order/" + change.Began.Format("20060102150405.000000/") + change.ID, change.ID, feedIDs, patch}
	write, err := orders.Prepare(o.Key, o, time.Time{})
	if err != nil {
		return change, err
	}
	return change, e.db.Update(ctx, func(t *db.Tx) error {
		t.Signal(Topic, o.ID)
		return errors.Join(t.Apply(write), changes.Put(t, "bulk/"+o.ID, change))
	})
}

// BulkChange returns a change. It is forgotten a week after it finished.
func (e *Editor) BulkChange(ctx context.Context, id string) (Change, error) {
	return changes.Load(ctx, e.db, "bulk/"+id)
}

// Rules say which settings a feed may have, and when it is then polled.
type Rules struct {
	Check func(feeds.Settings) error
	// Edit applies a Patch's Settings.
	Edit    func(settings *feeds.Settings, change []byte) error
	Planner feeds.Planner
}

// FinishBulkChanges does what is left of every change, oldest first. Each batch commits
// with the progress, so it may be killed at any point, or run on many nodes at once.
func (e *Editor) FinishBulkChanges(ctx context.Context, rules Rules) error {
	for o, err := range orders.Walk(ctx, e.db, "order/") {
		for finished := false; err == nil && !finished; {
			finished, err = db.Commit(ctx, e.db, func(t *db.Tx) (bool, error) { return e.advance(t, &o, rules) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance does one batch.
func (e *Editor) advance(t *db.Tx, o *order, rules Rules) (finished bool, _ error) {
	change, err := changes.Lock(t, "bulk/"+o.ID)
	if errors.Is(err, db.ErrDamaged) {
		change, err = Change{ID: o.ID, Began: t.Now, Items: len(o.FeedIDs)}, nil // a patch is safe to repeat
	}
	if err != nil || !change.Finished.IsZero() {
		return true, err
	}
	batch := o.FeedIDs[change.Done:min(change.Done+db.BatchSize, change.Items)]
	if err := catalog.LockAheadWithHosts(t, batch); err != nil {
		return false, err
	}
	for _, id := range batch {
		if err := e.patch(t, &change, id, o.Patch, rules); err != nil {
			return false, err
		}
		change.Done++
	}
	if change.Done < change.Items {
		return false, changes.Put(t, "bulk/"+o.ID, change)
	}
	change.Finished = t.Now
	t.Signal(Topic, o.ID)
	return true, errors.Join(orders.Delete(t, o.Key), changes.PutDue(t, "bulk/"+o.ID, change, t.Now.Add(keptChanges)))
}

func (e *Editor) patch(t *db.Tx, change *Change, id string, patch Patch, rules Rules) error {
	feed, err := catalog.Lock(t, id)
	if db.Missing(err) || feed.IsMerged() || feed.IsView() {
		change.skip(id, "the feed is no longer here")
		return nil
	} else if err != nil {
		return err
	}
	wanted := feed.Settings
	patch.Apply(&wanted)
	if len(patch.Settings) > 0 {
		if refusal := rules.Edit(&wanted, patch.Settings); refusal != nil {
			change.skip(id, refusal.Error())
			return nil
		}
	}
	if reflect.DeepEqual(wanted, feed.Settings) {
		return nil
	}
	if refusal := rules.Check(wanted); refusal != nil {
		change.skip(id, refusal.Error())
		return nil
	}
	change.Changed++
	_, err = e.feeds.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
		mayMend := feed.Poll.Failure != nil && !reflect.DeepEqual(wanted.Request, feed.Settings.Request)
		feed.Settings = wanted
		feed.Kept = true
		plan := rules.Planner(*feed, *journal)
		feed.Poll.Planned = plan.At
		feed.Poll.Reason = plan.Reason
		feed.Poll.Safety = plan.Safety
		feed.Poll.Share = plan.Share
		if wanted.Paused {
			feed.Poll.Requested = time.Time{}
		} else if mayMend {
			// Not as a requested poll, or thousands would get ahead of readers' first fetches.
			feed.Poll.Planned, feed.Poll.Reason = t.Now, "The feed is tried again with its new settings."
		}
		return nil
	})
	return err
}

func (c *Change) skip(feedID, cause string) {
	c.Skipped++
	if len(c.Skips) < keptSkips {
		c.Skips = append(c.Skips, Skip{feedID, cause})
	}
}
