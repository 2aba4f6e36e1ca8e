package listing

import (
	"context"

	"feedweir/store/feeds"
)

// Card is the former name of Item.
type Card = Item

// CardOf is the former name of ItemOf.
func CardOf(feed *feeds.Feed) *Item { return ItemOf(feed) }

// FindCards is the former name of Find.
func (x *Index) FindCards(ctx context.Context, search *Search, visit func(*Item)) error {
	return x.Find(ctx, search, visit)
}
