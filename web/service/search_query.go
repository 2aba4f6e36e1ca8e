package service

import (
	"cmp"
	"slices"
	"strings"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

const maxSearchWords = 16

// A FeedFilter chooses feeds.
type FeedFilter struct {
	Search string      `form:"q" doc:"Words of a title, an address or an id."`
	State  feeds.State `form:"state" doc:"A feed's state, or missed or stray."`
	Folder string      `form:"folder" doc:"A folder, like News / Local, with those in it."`
	Host   string      `form:"host"`
}

// A FeedQuery selects and orders feeds.
type FeedQuery struct {
	FeedFilter
	Sort string

	words []string
}

func feedSorts() []string { return []string{"title", "newest", "next", "readers", "added"} }

// searchWords gives "" for a word of accents alone. To drop it would make the search find everything.
func searchWords(search string) (words []string) {
	for typed := range strings.FieldsSeq(search) {
		folded := strings.Fields(listing.Fold(typed))
		if len(folded) == 0 {
			folded = []string{""}
		}
		words = append(words, folded...)
	}
	return words
}

func readFeedQuery(filter FeedFilter, sort string) (FeedQuery, error) {
	q := FeedQuery{FeedFilter: filter, Sort: cmp.Or(sort, "title")}
	q.words = searchWords(q.Search)
	q.Folder = cmp.Or(feeds.FormatFolder(feeds.ParseFolder(q.Folder)), q.Folder)
	if name, err := HostName(strings.TrimSpace(q.Host)); err == nil {
		q.Host = name
	}
	switch {
	case len(q.words) > maxSearchWords:
		return q, Invalid("a search may have at most %d words", maxSearchWords)
	case q.State != "" && !slices.Contains(ListStates(), q.State):
		return q, Invalid("state must be one of %v", ListStates())
	case !slices.Contains(feedSorts(), q.Sort):
		return q, Invalid("sort must be one of %v", feedSorts())
	}
	return q, nil
}

// search is all of the query but its state and order.
func (q *FeedQuery) search() *listing.Search {
	return &listing.Search{Words: q.words, Host: q.Host, Folder: q.Folder}
}

func (q *FeedQuery) takesState(state feeds.State, missed bool) bool {
	return state == q.State || (q.State == "" && state != stateStray) || (q.State == stateMissed && missed)
}
