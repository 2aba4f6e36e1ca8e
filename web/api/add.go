package api

import (
	"context"
	"net/http"

	"feedweir/store/document"
	"feedweir/web/service"
)

type addAPI struct{ *API }

func (a addAPI) endpoints() []endpoint {
	return []endpoint{
		typed("POST /api/v1/feeds", operation{
			id: "addFeed", summary: "Add a feed, without waiting for its first fetch", status: http.StatusCreated, otherStatus: http.StatusOK,
		}, a.add),
		typed("POST /api/v1/discover", operation{
			id: "discoverFeeds", summary: "Find the feeds that a page names", timeout: longTime,
		}, a.discover),
	}
}

// A newFeed is a service.FeedRequest that needs its address.
type newFeed struct {
	URL string `json:"url" required:"true"`
	service.Settings
}

func (a addAPI) add(ctx context.Context, c *call[none, newFeed]) (service.Feed, error) {
	feed, created, err := a.service.Add.Enrol(ctx, service.FeedRequest(c.Body))
	if err != nil {
		return service.Feed{}, err
	}
	if created {
		c.w.Header().Set("Location", a.location("/feeds/"+feed.ID))
	} else {
		c.status = http.StatusOK
	}
	return a.service.Feeds.Describe(ctx, &feed)
}

type candidateList struct {
	Feeds []document.Candidate `json:"feeds"`
}

func (a addAPI) discover(ctx context.Context, c *call[none, newFeed]) (candidateList, error) {
	found, err := a.service.Add.Discover(ctx, service.FeedRequest(c.Body))
	return candidateList{found}, err
}
