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
	"time"

	"feedweir/store"
)

// Beside a feed's own states, a list can show these.
const (
	stateStray  store.State = "stray"  // a reader asked for it, and it has never worked
	stateMissed store.State = "missed" // its whole window lately turned over
)

const (
	// missedFor is how long the operator is told of a window that turned over.
	missedFor      = 7 * day
	maxFolderNames = 500
)

// A feedQuery selects and orders feeds.
type feedQuery struct {
	Search, Folder, Host, Sort string
	State                      store.State

	words []string
}

func listStates() []store.State { return append(store.States(), stateMissed, stateStray) }

func feedSorts() []string { return []string{"title", "newest", "next", "readers", "added"} }

func readFeedQuery(query url.Values) (feedQuery, error) {
	q := feedQuery{
		Search: query.Get("q"), Folder: query.Get("folder"), Host: query.Get("host"),
		Sort: cmp.Or(query.Get("sort"), "title"), State: store.State(query.Get("state")),
	}
	q.words = strings.Fields(strings.ToLower(q.Search))
	switch {
	case len(q.words) > 16:
		return q, invalid("a search may have at most 16 words")
	case q.State != "" && !slices.Contains(listStates(), q.State):
		return q, invalid("state must be one of %v", listStates())
	case !slices.Contains(feedSorts(), q.Sort):
		return q, invalid("sort must be one of %v", feedSorts())
	}
	return q, nil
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
	text := strings.ToLower(feed.Settings.Title + "\n" + feed.Edition.Title + "\n" + feed.URL)
	return !slices.ContainsFunc(q.words, func(word string) bool {
		// The log names a feed by the start of its id, and a reader by its address here.
		byID := (len(word) >= len(store.LogID(feed.ID)) && strings.HasPrefix(feed.ID, word)) || strings.HasSuffix(word, "/f/"+feed.ID)
		return !byID && !strings.Contains(text, word)
	})
}

// A sortKey is all that is held of each feed while a list is put in order.
type sortKey struct {
	rank      int64
	title, id string
}

func (q *feedQuery) keyOf(feed *store.Feed) sortKey {
	key := sortKey{title: strings.ToLower(feed.Title()), id: feed.ID}
	switch q.Sort {
	case "newest":
		key.rank = -feed.Edition.LastNew.Unix()
	case "added":
		key.rank = -feed.Added.UnixMilli()
	case "readers":
		key.rank = -int64(feed.Audience.Count())
	case "next":
		key.rank = math.MaxInt64
		if at, _ := feed.NextPoll(); !at.IsZero() {
			key.rank = at.UnixMilli()
		}
	}
	return key
}

func stateOf(feed *store.Feed) store.State {
	if feed.Stray() {
		return stateStray
	}
	return feed.State()
}

func mayHaveMissed(feed *store.Feed, now time.Time) bool {
	return feed.Edition.TurnedOver.After(now.Add(-missedFor))
}

// stateCounts counts feeds by state. One that may have missed entries is also counted under its own.
type stateCounts map[store.State]int

func (c stateCounts) add(feed *store.Feed, now time.Time) {
	c[stateOf(feed)]++
	if mayHaveMissed(feed, now) {
		c[stateMissed]++
	}
}

// Total leaves out strays.
func (c stateCounts) Total() (total int) {
	for _, state := range store.States() {
		total += c[state]
	}
	return total
}

// A stateCount is one entry of stateCounts.
type stateCount struct {
	State store.State
	Count int
}

// InOrder lists the states that have a feed.
func (c stateCounts) InOrder() (all []stateCount) {
	for _, state := range listStates() {
		if c[state] > 0 {
			all = append(all, stateCount{state, c[state]})
		}
	}
	return all
}

// Of returns the count of one state.
func (c stateCounts) Of(state store.State) int { return c[state] }

func (s *Server) countStates(ctx context.Context) (stateCounts, error) {
	counts, now := stateCounts{}, s.store.Now()
	for feed, err := range s.store.Feeds(ctx) {
		if err != nil {
			return nil, err
		}
		counts.add(&feed, now)
	}
	return counts, nil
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
	if list.paging, err = readPaging(r.URL.Query()); err != nil {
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
	list.Counts = stateCounts{}
	for feed, err := range s.store.Feeds(ctx) {
		if err != nil {
			return nil, err
		}
		for _, folder := range feed.Settings.Folders {
			if len(folder) > 0 && len(folders) < maxFolderNames {
				folders[folderName(folder)] = true
			}
		}
		if !q.finds(&feed) {
			continue
		}
		list.Counts.add(&feed, now)
		if state := stateOf(&feed); state == q.State || (q.State == "" && state != stateStray) || (q.State == stateMissed && mayHaveMissed(&feed, now)) {
			keys = append(keys, q.keyOf(&feed))
		}
	}
	if q.Folder != "" {
		folders[q.Folder] = true
	}
	list.Folders = slices.Sorted(maps.Keys(folders))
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
