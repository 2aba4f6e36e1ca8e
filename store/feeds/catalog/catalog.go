// Package catalog keeps feeds by id and by address. Every write of a feed goes
// through its Writer, so that all that derives from the feed keeps in step.
package catalog

import (
	"context"
	"iter"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	feedTable = db.Table[feeds.Feed](engine.Feeds)
	journals  = db.Table[feeds.Journal](engine.Journals)

	feedCount = db.Counter("census")
)

// Topic says that readers of the feed whose id is the signal's key would now get another answer.
const Topic = db.Topic(engine.Feeds)

// TopicTerms says that the Terms of that feed have changed, and with them who may read it.
const TopicTerms = db.Topic(engine.Addresses)

// A Catalog has the operations on feeds that are transactions of their own.
type Catalog struct {
	db     *db.DB
	writer *Writer
}

// New returns the catalog of a database.
func New(d *db.DB, writer *Writer) *Catalog { return &Catalog{d, writer} }

// Get reads a feed.
func Get(r db.Reader, id string) (feeds.Feed, error) { return feedTable.Get(r, id) }

// Get returns the feed with an id.
func (c *Catalog) Get(ctx context.Context, id string) (feeds.Feed, error) {
	return feedTable.Load(ctx, c.db, id)
}

// All visits every feed but views and merged ones, in the order of their ids. The loop's body may use the store.
func (c *Catalog) All(ctx context.Context) iter.Seq2[feeds.Feed, error] {
	return func(yield func(feeds.Feed, error) bool) {
		for feed, err := range feedTable.Walk(ctx, c.db, "") {
			if !feed.IsView() && !feed.IsMerged() && !yield(feed, err) {
				return
			}
		}
	}
}

// Count returns how many feeds there are, without strays and merged ones.
func (c *Catalog) Count(ctx context.Context) (int, error) {
	return db.View(ctx, c.db, feedCount.Get)
}

// Journal returns a feed's journal, which is empty until its first fetch.
func (c *Catalog) Journal(ctx context.Context, id string) (feeds.Journal, error) {
	return db.OrZero(journals.Load(ctx, c.db, id))
}
