package service

import (
	"context"
	"slices"

	"feedweir/store/feeds"
)

const maxFolderNames = 500

// A FeedListRequest chooses feeds, their order and a page.
type FeedListRequest struct {
	FeedFilter
	Sort string `form:"sort" enum:"title,newest,next,readers,added" default:"title"`
	PageRequest
}

// A FeedList is one page of the feeds that a query finds.
type FeedList struct {
	Paging
	Feeds []FeedSummary `json:"feeds"`

	Query   FeedQuery   `json:"-"`
	Counts  StateCounts `json:"-"` // of what the query finds in any state
	Folders []string    `json:"-"`
}

// List returns one page of the feeds that a request finds.
func (s *SearchService) List(ctx context.Context, request FeedListRequest) (list FeedList, err error) {
	list.Query, err = readFeedQuery(request.FeedFilter, request.Sort)
	if err != nil {
		return list, err
	}
	list.Paging, err = request.check()
	if err != nil {
		return list, err
	}
	found, err := s.findFeeds(ctx, &list.Query, list.Page*list.PerPage)
	if err != nil {
		return list, err
	}
	list.Folders, err = s.folderNames(ctx, list.Query.Folder)
	if err != nil {
		return list, err
	}
	list.Counts = found.counts
	list.setTotal(found.total(&list.Query))
	list.Feeds, err = s.Feeds.summariseAll(ctx, pageOf(&list.Paging, found.first))
	return list, err
}

// folderNames returns the folders to choose from, with the chosen one among them.
func (s *SearchService) folderNames(ctx context.Context, chosen string) ([]string, error) {
	folders, err := s.store.Listing.Folders(ctx, maxFolderNames)
	var names []string
	if chosen != "" {
		names = append(names, chosen)
	}
	for _, folder := range folders {
		names = append(names, feeds.FormatFolder(folder.Path))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	sortFolders(names)
	return names, err
}
