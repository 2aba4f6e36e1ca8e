package api

import (
	"context"

	"feedweir/web/service"
)

type duplicateAPI struct{ *API }

func (a duplicateAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/duplicates", operation{
			id: "listDuplicates", summary: "List groups of feeds that look like one", inTurn: true,
		}, a.list),
		typed("POST /api/v1/feeds/{id}/merge", operation{
			id: "mergeFeed", summary: "Merge a feed into another; both ids go on working",
		}, a.merge),
		typed("POST /api/v1/feeds/{id}/unmerge", operation{
			id: "unmergeFeed", summary: "Make a merged feed one of its own again",
		}, a.unmerge),
	}
}

func (a duplicateAPI) list(ctx context.Context, c *call[service.PageRequest, none]) (service.DuplicateList, error) {
	return a.service.Duplicates.List(ctx, c.Query)
}

type merge struct {
	Into string `json:"into" required:"true" doc:"The id of the feed that stays."`
}

func (a duplicateAPI) merge(ctx context.Context, c *call[none, merge]) (service.Feed, error) {
	if c.Body.Into == "" {
		return service.Feed{}, service.Invalid("into is missing; give the id of the feed that stays")
	}
	feed, err := a.service.Duplicates.Merge(ctx, c.path("id"), c.Body.Into)
	if err != nil {
		return service.Feed{}, err
	}
	return a.service.Feeds.Describe(ctx, &feed)
}

func (a duplicateAPI) unmerge(ctx context.Context, c *bareCall) (service.Feed, error) {
	feed, err := a.service.Duplicates.Unmerge(ctx, c.path("id"))
	if err != nil {
		return service.Feed{}, err
	}
	return a.service.Feeds.Describe(ctx, &feed)
}
