package bulk

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	selections    = db.Table[[]string](engine.Imports) // "selection/" and the id
	keptSelection = 24 * time.Hour
)

// ErrSelectionExpired means that the feeds were counted too long ago.
var ErrSelectionExpired = errors.New("these feeds were counted over a day ago; count them again")

// Select remembers the feeds that were counted for the operator, so that a change applies to just those.
func (e *Editor) Select(ctx context.Context, feedIDs []string) (id string, _ error) {
	// The same feeds get the same id, so reloading a page stores nothing more.
	id = feeds.Digest(strings.Join(slices.Sorted(slices.Values(feedIDs)), " "))
	return id, e.db.Update(ctx, func(t *db.Tx) error {
		return selections.PutDue(t, "selection/"+id, feedIDs, t.Now.Add(keptSelection))
	})
}

// Selected returns the feeds of a selection.
func (e *Editor) Selected(ctx context.Context, id string) ([]string, error) {
	feedIDs, err := selections.Load(ctx, e.db, "selection/"+id)
	if db.Missing(err) {
		return nil, ErrSelectionExpired
	}
	return feedIDs, err
}
