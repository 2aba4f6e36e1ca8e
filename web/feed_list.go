package web

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"feedweir/store"
)

const maxFolderNames = 500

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
	ids, err := s.lookUpFeeds(r.Context(), &list)
	if errors.Is(err, store.ErrUnlisted) {
		ids, err = s.scanFeeds(r.Context(), &list)
	}
	if err != nil {
		return list, err
	}
	list.Feeds, err = s.summariseAll(r, ids)
	return list, err
}

// lookUpFeeds reads a page of the list from the store's index, and fills in its
// counts and folders. It fails with store.ErrUnlisted if the index cannot answer.
func (s *Server) lookUpFeeds(ctx context.Context, list *feedList) (ids []string, _ error) {
	q := &list.Query
	if len(q.words) > 0 || q.Folder != "" || q.Host != "" || q.Sort != "title" || q.State == stateMissed {
		return nil, store.ErrUnlisted
	}
	found, err := s.lookUpSurvey(ctx)
	if err != nil {
		return nil, err
	}
	folders, err := s.store.Folders(ctx, maxFolderNames)
	if err != nil {
		return nil, err
	}
	list.Counts, list.Folders = found.states, folderSet{}.with(folders).names()
	if q.State == "" {
		list.setTotal(found.states.Total())
	} else {
		list.setTotal(found.states[q.State])
	}
	stored := slices.DeleteFunc(append(store.States(), stateStray), func(state store.State) bool { return !q.takesState(s.shownState(state), false) })
	ids, err = s.store.ByTitle(ctx, stored, list.Page*list.PerPage)
	return pageOf(&list.paging, ids), err
}

// scanFeeds is lookUpFeeds for any query. It reads every feed once.
func (s *Server) scanFeeds(ctx context.Context, list *feedList) (ids []string, _ error) {
	q, now, folders := &list.Query, s.store.Now(), folderSet{}
	keyOf := s.keyMaker(ctx, q.Sort)
	list.Counts = stateCounts{}
	var keys []sortKey
	for feed, err := range s.store.Feeds(ctx) {
		if err != nil {
			return nil, err
		}
		if folders.with(feed.Settings.Folders); !q.finds(&feed) {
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
	list.Folders = folders.names()
	slices.SortFunc(keys, sortKey.compare)
	for _, key := range cut(&list.paging, keys) {
		ids = append(ids, key.id)
	}
	return ids, nil
}

// A folderSet has the names of some folders, and of those that they are in.
type folderSet map[string]bool

func (f folderSet) with(folders [][]string) folderSet {
	for _, folder := range folders {
		for depth := 1; depth <= len(folder) && len(f) < maxFolderNames; depth++ {
			f[folderName(folder[:depth])] = true
		}
	}
	return f
}

func (f folderSet) names() []string {
	names := slices.Sorted(maps.Keys(f))
	sortFolders(names)
	return names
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
