package views

import (
	"context"
	"strings"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

// Follower lets a test make the passes that FollowViews would.
type Follower = follower

// FollowerOf returns a follower of a store's views.
func FollowerOf(ctx context.Context, k *Keeper) (*Follower, error) {
	return newFollower(ctx, k)
}

// DatabaseOf lets a test damage a store's records.
func DatabaseOf(k *Keeper) *db.DB { return k.db }

// EventsOf returns a feed's events after a cursor, each as its type and its entry's title.
func EventsOf(ctx context.Context, k *Keeper, id string, from changelog.Cursor) (events []string, _ changelog.Cursor, _ error) {
	page, err := db.View(ctx, k.db, func(r db.Reader) (changelog.Page, error) {
		feed, err := catalog.Get(r, id)
		if err != nil {
			return changelog.Page{}, err
		}
		page, err := changelog.Read(r, from, 1<<20)
		for _, record := range page.Records {
			for i := 0; i < len(record.Events) && record.FeedID == id && err == nil; i++ {
				event := record.Events[i]
				var found map[document.Sum]document.Fragment
				found, err = history.Entries(r, feed, []document.Sum{event.Entry})
				events = append(events, strings.TrimPrefix(string(event.Type), "entry.")+":"+found[event.Entry].Item().Title)
			}
		}
		return page, err
	})
	return events, page.Next, err
}

// ReadLog and Build are the halves of a pass.
func (f *follower) ReadLog(ctx context.Context) error {
	_, err := db.View(ctx, f.db, f.readPage)
	return err
}

func (f *follower) Build(ctx context.Context) { f.buildAll(ctx) }

// SaveUnchecked gives a view a query that this release would refuse.
func SaveUnchecked(ctx context.Context, k *Keeper, id, query string) error {
	_, err := k.redefine(ctx, id, func(d *definition) error {
		d.Query = query
		return nil
	})
	return err
}
