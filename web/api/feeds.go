package api

import (
	"context"
	"net/http"

	"feedweir/web/service"
)

type feedAPI struct{ *API }

func (a feedAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/feeds", operation{id: "listFeeds", summary: "List feeds"}, a.list),
		typed("GET /api/v1/feeds/{id}", operation{id: "getFeed", summary: "Show a feed"}, a.get),
		typed("PATCH /api/v1/feeds/{id}", operation{id: "changeFeed", summary: "Change the address and the settings that are given"}, a.change),
		typed("DELETE /api/v1/feeds/{id}", operation{id: "removeFeed", summary: "Remove a feed with its history"}, a.remove),
		typed("POST /api/v1/feeds/{id}/fetch", operation{
			id: "fetchFeed", summary: "Fetch a feed as soon as its host allows", status: http.StatusAccepted,
		}, a.act(service.ActionFetch)),
		typed("POST /api/v1/feeds/{id}/pause", operation{id: "pauseFeed", summary: "Stop polling a feed"}, a.act(service.ActionPause)),
		typed("POST /api/v1/feeds/{id}/resume", operation{
			id: "resumeFeed", summary: "Poll a paused, gone or idle feed again",
		}, a.act(service.ActionResume)),
	}
}

func (a feedAPI) list(ctx context.Context, c *call[service.FeedListRequest, none]) (service.FeedList, error) {
	return a.service.Search.List(ctx, c.Query)
}

func (a feedAPI) get(ctx context.Context, c *bareCall) (service.Feed, error) {
	feed, err := a.service.Feeds.Get(ctx, c.path("id"))
	if err != nil {
		return service.Feed{}, err
	}
	return a.service.Feeds.Describe(ctx, &feed)
}

func (a feedAPI) change(ctx context.Context, c *call[none, patch[service.FeedRequest]]) (service.Feed, error) {
	feed, err := a.service.Feeds.Change(ctx, c.path("id"), c.Body.applyTo)
	if err != nil {
		return service.Feed{}, err
	}
	return a.service.Feeds.Describe(ctx, &feed)
}

func (a feedAPI) remove(ctx context.Context, c *bareCall) (none, error) {
	_, err := a.service.Feeds.Act(ctx, service.ActionRemove, c.path("id"))
	return none{}, err
}

func (a feedAPI) act(what service.Action) func(context.Context, *bareCall) (service.Feed, error) {
	return func(ctx context.Context, c *bareCall) (service.Feed, error) {
		feed, err := a.service.Feeds.Act(ctx, what, c.path("id"))
		if err != nil {
			return service.Feed{}, err
		}
		return a.service.Feeds.Describe(ctx, &feed)
	}
}
