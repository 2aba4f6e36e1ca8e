package web

import (
	"context"
	"net/http"
	"slices"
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
	found, err := s.findFeeds(r.Context(), &list.Query, list.Page*list.PerPage)
	if err != nil {
		return list, err
	}
	if list.Folders, err = s.folderNames(r.Context(), list.Query.Folder); err != nil {
		return list, err
	}
	list.Counts = found.counts
	list.setTotal(found.total(&list.Query))
	list.Feeds, err = s.summariseAll(r, pageOf(&list.paging, found.first))
	return list, err
}

// folderNames returns the folders to choose from, with the chosen one among them.
func (s *Server) folderNames(ctx context.Context, chosen string) ([]string, error) {
	folders, err := s.store.Listing.Folders(ctx, maxFolderNames)
	var names []string
	if chosen != "" {
		names = append(names, chosen)
	}
	for _, folder := range folders {
		names = append(names, folderName(folder.Path))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	sortFolders(names)
	return names, err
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
