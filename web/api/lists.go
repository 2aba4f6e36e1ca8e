package api

import (
	"context"
	"net/http"
	"net/url"

	"feedweir/web/service"
)

type listAPI struct{ *API }

func (a listAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/lists", operation{id: "listLists", summary: "Show the lists that stay in force"}, a.all),
		typed("PUT /api/v1/lists/{name}", operation{
			id: "putList", summary: "Follow an OPML or text list, or change its URL", otherStatus: http.StatusCreated,
		}, a.put),
		typed("GET /api/v1/lists/{name}", operation{id: "getList", summary: "Show a list"}, a.get),
		typed("DELETE /api/v1/lists/{name}", operation{id: "removeList", summary: "Stop following a list; its feeds stay, but leave its folder"}, a.remove),
		typed("POST /api/v1/lists/{name}/fetch", operation{id: "fetchList", summary: "Read a list again", status: http.StatusAccepted}, a.fetch),
	}
}

type allLists struct {
	Lists []service.List `json:"lists"`
}

func (a listAPI) all(ctx context.Context, _ *bareCall) (allLists, error) {
	lists, err := a.service.Lists.All(ctx)
	return allLists{lists}, err
}

type listSource struct {
	URL string `json:"url" required:"true" doc:"It may hold a user name and password."`
}

func (a listAPI) put(ctx context.Context, c *call[none, listSource]) (service.List, error) {
	list, created, err := a.service.Lists.Put(ctx, c.path("name"), c.Body.URL)
	if err == nil && created {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", a.location("/lists/"+url.PathEscape(list.Name)))
	}
	return list, err
}

func (a listAPI) get(ctx context.Context, c *bareCall) (service.List, error) {
	return a.service.Lists.Get(ctx, c.path("name"))
}

func (a listAPI) remove(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Lists.Remove(ctx, c.path("name"))
}

func (a listAPI) fetch(ctx context.Context, c *bareCall) (service.List, error) {
	if err := a.service.Lists.Fetch(ctx, c.path("name")); err != nil {
		return service.List{}, err
	}
	return a.service.Lists.Get(ctx, c.path("name"))
}
