package web

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

const maxSearchWords = 16

// A feedQuery selects and orders feeds.
type feedQuery struct {
	Search, Folder, Host, Sort string
	State                      feeds.State

	words []string
}

func feedSorts() []string { return []string{"title", "newest", "next", "readers", "added"} }

func readFeedQuery(query url.Values) (feedQuery, error) {
	q := feedQuery{
		Search: query.Get("q"), Folder: query.Get("folder"), Host: query.Get("host"),
		Sort: cmp.Or(query.Get("sort"), "title"), State: feeds.State(query.Get("state")),
	}
	q.words = strings.Fields(listing.Fold(q.Search))
	switch {
	case len(q.words) > maxSearchWords:
		return q, invalid("a search may have at most %d words", maxSearchWords)
	case q.State != "" && !slices.Contains(listStates(), q.State):
		return q, invalid("state must be one of %v", listStates())
	case !slices.Contains(feedSorts(), q.Sort):
		return q, invalid("sort must be one of %v", feedSorts())
	}
	return q, nil
}

// firstWords cuts a title to a search that finds its like.
func firstWords(title string) string {
	words := strings.Fields(title)
	return strings.Join(words[:min(len(words), 2)], " ")
}

// search is all of the query but its state and order.
func (q *feedQuery) search() *listing.Search {
	return &listing.Search{Words: q.words, Host: q.Host, Folder: q.Folder}
}

func (q *feedQuery) takesState(state feeds.State, missed bool) bool {
	return state == q.State || (q.State == "" && state != stateStray) || (q.State == stateMissed && missed)
}
