package web

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"feedweir/store"
)

const (
	maxFolderNames = 500
	maxSearchWords = 16
)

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

// keyMaker returns a func that gives each feed its place in an order.
func (s *Server) keyMaker(ctx context.Context, sort string) func(*store.Feed) sortKey {
	order, hosts := newAlphabet(), map[string]*store.Host{}
	return func(feed *store.Feed) sortKey {
		key := sortKey{title: order.key(feed.Title()), id: feed.ID}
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

// A feedList is one page of the feeds that a query finds.
type feedList struct {
	paging
	Feeds []feedSummary `json:"feeds"`

	Query   feedQuery   `json:"-"`
	Counts  stateCounts `json:"-"` // of what the query finds in any state
	Folders []string    `json:"-"`
}

func (s *Server) listFeeds(r *http.Request) (list feedList, err error) {
	if list.Query, err = readFeedQuery(r.URL.Query()); err != nil {
		return list, err
	}
	if list.paging, err = readPaging(r); err != nil {
		return list, err
	}
	keys, err := s.findFeeds(r.Context(), &list)
	if err != nil {
		return list, err
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), strings.Compare(a.title, b.title), strings.Compare(a.id, b.id))
	})
	list.Feeds = []feedSummary{}
	for _, key := range cut(&list.paging, keys) {
		feed, err := s.store.Feed(r.Context(), key.id)
		if err == nil {
			list.Feeds = append(list.Feeds, s.summarise(r, &feed))
		} else if !errors.Is(err, store.ErrNotFound) {
			return list, err
		}
	}
	return list, nil
}

// findFeeds also fills in the list's counts and folders, to read every feed only once.
func (s *Server) findFeeds(ctx context.Context, list *feedList) (keys []sortKey, _ error) {
	q, now, folders := &list.Query, s.store.Now(), map[string]bool{}
	keyOf := s.keyMaker(ctx, q.Sort)
	list.Counts = stateCounts{}
	for feed, err := range s.store.Feeds(ctx) {
		if err != nil {
			return nil, err
		}
		for _, folder := range feed.Settings.Folders {
			for depth := 1; depth <= len(folder) && len(folders) < maxFolderNames; depth++ {
				folders[folderName(folder[:depth])] = true
			}
		}
		if !q.finds(&feed) {
			continue
		}
		s.countIn(list.Counts, &feed, now)
		if q.takesState(s.stateOf(&feed), mayHaveMissed(&feed, now)) {
			keys = append(keys, keyOf(&feed))
		}
	}
	if q.Folder != "" {
		folders[q.Folder] = true
	}
	list.Folders = slices.Sorted(maps.Keys(folders))
	sortFolders(list.Folders)
	return keys, nil
}

func (s *Server) getFeeds(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listFeeds(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

func (s *Server) feedsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listFeeds(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "feeds", page{Title: "Feeds", Section: "feeds", Body: list})
}
