package listing

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// ErrUnlisted means that the listing is still being built, or has met damage since the last Repair. The feeds themselves can be visited.
var ErrUnlisted = errors.New("the feeds are not all listed")

// A Summary counts the feeds, and names the latest few in trouble.
type Summary struct {
	States map[feeds.State]int
	// TurnedOver counts the feeds whose whole window lately turned over.
	TurnedOver int
	// Failing, which has the gone too, and Missed are ids, the latest first.
	Failing, Missed []string
}

// Summarise counts the turnovers after a time, and names some feeds of each trouble.
func (x *Index) Summarise(ctx context.Context, turnedOverAfter time.Time, named int) (Summary, error) {
	return db.View(ctx, x.db, func(r db.Reader) (summary Summary, err error) {
		summary.States, err = countStates(r)
		if err != nil {
			return summary, err
		}
		end := missIndex + newestFirst(turnedOverAfter.UnixMicro())
		for row, err := range r.Scan(engine.Listing, engine.Range{Prefix: missIndex}) {
			if err != nil {
				return summary, err
			} else if row.Key >= end {
				break
			}
			summary.TurnedOver++
			if summary.TurnedOver <= named {
				summary.Missed = append(summary.Missed, idIn(row.Key))
			}
		}
		failing, err := db.Records(r, engine.Listing, engine.Range{Prefix: failIndex, Limit: max(1, named)})
		for _, row := range failing[:min(len(failing), named)] {
			summary.Failing = append(summary.Failing, idIn(row.Key))
		}
		return summary, err
	})
}

func countStates(r db.Reader) (map[feeds.State]int, error) {
	if done, err := db.Migrated(r, migrationName); err != nil {
		return nil, err
	} else if !done {
		return nil, ErrUnlisted
	}
	sum, err := sumShards(r)
	if sum.Unsound {
		return nil, ErrUnlisted
	}
	return sum.Counts, err
}

// ByTitle returns the ids of the first feeds in some states, in the order of SortKey.
func (x *Index) ByTitle(ctx context.Context, states []feeds.State, limit int) ([]string, error) {
	return db.View(ctx, x.db, func(r db.Reader) (first []string, _ error) {
		for _, state := range states {
			prefix := titleIndex + string(state) + "/"
			for row, err := range r.Scan(engine.Listing, engine.Range{Prefix: prefix, Limit: limit}) {
				if err != nil {
					return nil, err
				}
				first = append(first, row.Key[len(prefix):])
			}
		}
		slices.Sort(first)
		first = first[:min(len(first), limit)]
		for i, row := range first {
			first[i] = idIn(row)
		}
		return first, nil
	})
}

// Folders returns up to a number of the folders that hold feeds, or with zero all, in no order.
func (x *Index) Folders(ctx context.Context, limit int) ([]Folder, error) {
	all, err := db.View(ctx, x.db, func(r db.Reader) (all []Folder, _ error) {
		if _, err := countStates(r); err != nil {
			return nil, err
		}
		for row, err := range folders.Scan(r, engine.Range{Prefix: folderKey, Limit: limit}) {
			if err != nil {
				return nil, err
			}
			all = append(all, row.Value)
		}
		return all, nil
	})
	if !errors.Is(err, ErrUnlisted) {
		return all, err
	}
	var counted countChanges
	for feed, err := range catalog.New(x.db, nil).All(ctx) {
		if err != nil {
			return nil, err
		}
		counted.add(place{Folders: feed.Settings.Folders}, 1)
	}
	all = slices.Collect(maps.Values(counted.folders))
	return all[:min(len(all), cmp.Or(limit, len(all)))], nil
}
