package api

import (
	"context"
	"net/http"

	"feedweir/store/accounts"
	"feedweir/web/service"
)

type followAPI struct{ *API }

func (a followAPI) endpoints() []endpoint {
	const scope = accounts.ScopeFollow
	return []endpoint{
		typed("GET /api/v1/follows", operation{id: "listFollows", summary: "List the key's follows", keyScope: scope}, a.list),
		typed("PUT /api/v1/follows/{name}", operation{
			id: "putFollow", summary: "Follow a URL under a name, without waiting for its first fetch", otherStatus: http.StatusCreated, keyScope: scope,
		}, a.put),
		typed("GET /api/v1/follows/{name}", operation{id: "getFollow", summary: "Show a follow", keyScope: scope}, a.get),
		typed("DELETE /api/v1/follows/{name}", operation{id: "removeFollow", summary: "End a follow", keyScope: scope}, a.remove),
	}
}

func (a followAPI) list(ctx context.Context, c *call[service.FollowListRequest, none]) (service.FollowList, error) {
	return a.service.Follows.List(ctx, keyIn(ctx), c.Query)
}

type followedURL struct {
	URL string `json:"url" required:"true" doc:"A user name and password in it are sent as Basic authentication."`
}

func (a followAPI) put(ctx context.Context, c *call[none, followedURL]) (service.Follow, error) {
	follow, created, err := a.service.Follows.Put(ctx, keyIn(ctx), c.path("name"), c.Body.URL)
	if created {
		c.status = http.StatusCreated
	}
	return follow, err
}

func (a followAPI) get(ctx context.Context, c *bareCall) (service.Follow, error) {
	return a.service.Follows.Get(ctx, keyIn(ctx), c.path("name"))
}

func (a followAPI) remove(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Follows.Remove(ctx, keyIn(ctx), c.path("name"))
}
