package web

import (
	"cmp"
	"context"
	"math"
	"net/url"
	"slices"
	"strings"

	"feedweir/store"
)

const maxSearchWords = 16

// A feedQuery selects and orders feeds.
type feedQuery struct {
	Search, Folder, Host, Sort string
	State                      store.State

	words []string
}

func feedSorts() []string { return []string{"title", "newest", "next", "readers", "added"} }

func readFeedQuery(query url.Values) (feedQuery, error) {
	q := feedQuery{
		Search: query.Get("q"), Folder: query.Get("folder"), Host: query.Get("host"),
		Sort: cmp.Or(query.Get("sort"), "title"), State: store.State(query.Get("state")),
	}
	q.words = strings.Fields(fold(q.Search))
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

// finds applies all but the state.
func (q *feedQuery) finds(feed *store.Feed) bool {
	inFolder := func(folder []string) bool {
		return strings.HasPrefix(folderName(folder)+folderJoint, q.Folder+folderJoint)
	}
	if (q.Host != "" && feed.Host() != q.Host) || (q.Folder != "" && !slices.ContainsFunc(feed.Settings.Folders, inFolder)) {
		return false
	}
	if len(q.words) == 0 {
		return true
	}
	text := fold(feed.Settings.Title + "\n" + feed.Edition.Title + "\n" + feed.URL)
	return !slices.ContainsFunc(q.words, func(word string) bool {
		// The log names a feed by the start of its id, and a reader by its address here.
		names := func(id string) bool {
			return (len(word) >= len(store.LogID(id)) && strings.HasPrefix(id, word)) || strings.HasSuffix(word, "/f/"+id)
		}
		return !names(feed.ID) && !slices.ContainsFunc(feed.Merged, names) && !strings.Contains(text, word)
	})
}

func (q *feedQuery) takesState(state store.State, missed bool) bool {
	return state == q.State || (q.State == "" && state != stateStray) || (q.State == stateMissed && missed)
}

// A sortKey is all that is held of each feed while a list is put in order.
type sortKey struct {
	rank      int64
	title, id string
}

func (k sortKey) compare(other sortKey) int {
	return cmp.Or(cmp.Compare(k.rank, other.rank), strings.Compare(k.title, other.title), strings.Compare(k.id, other.id))
}

// keyMaker returns a func that gives each feed its place in an order.
func (s *Server) keyMaker(ctx context.Context, sort string) func(*store.Feed) sortKey {
	hosts := map[string]*store.Host{}
	return func(feed *store.Feed) sortKey {
		key := sortKey{title: store.SortKey(feed.Title()), id: feed.ID}
		switch sort {
		case "newest":
			key.rank = -feed.Edition.LastNew.Unix()
		case "added":
			key.rank = -feed.Added.UnixMilli()
		case "readers":
			key.rank = -int64(feed.Audience.Count())
		case "next":
			if hosts[feed.Host()] == nil {
				hosts[feed.Host()] = s.hostOf(ctx, feed)
			}
			key.rank = math.MaxInt64
			if at, _ := s.nextPoll(feed, hosts[feed.Host()]); !at.IsZero() {
				key.rank = at.UnixMilli()
			}
		}
		return key
	}
}
