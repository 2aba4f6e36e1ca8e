package api

import (
	"context"
	"net/http"

	"feedweir/web/service"
)

type keyAPI struct{ *API }

func (a keyAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/keys", operation{id: "listKeys", summary: "List keys"}, a.list),
		typed("POST /api/v1/keys", operation{id: "makeKey", summary: "Make a key", status: http.StatusCreated}, a.create),
		typed("GET /api/v1/keys/{id}", operation{id: "getKey", summary: "Show a key"}, a.get),
		typed("GET /api/v1/keys/{id}/feeds", operation{id: "listKeyFeeds", summary: "List the feeds that a key reads or follows"}, a.feeds),
		typed("PATCH /api/v1/keys/{id}", operation{id: "renameKey", summary: "Change the name and the settings that are given"}, a.change),
		typed("DELETE /api/v1/keys/{id}", operation{id: "revokeKey", summary: "Revoke a key"}, a.revoke),
	}
}

type keyList struct {
	Keys []service.Key `json:"keys"`
}

func (a keyAPI) list(ctx context.Context, _ *bareCall) (keyList, error) {
	keys, err := a.service.Keys.List(ctx)
	return keyList{keys}, err
}

// A newKey is service.KeySettings that need a name.
type newKey struct {
	Name string `json:"name" required:"true"`
	service.KeySettings
}

func (a keyAPI) create(ctx context.Context, c *call[none, newKey]) (service.NewKey, error) {
	settings := c.Body.KeySettings
	settings.Name = c.Body.Name
	if len(settings.Scopes) == 0 {
		settings.Scopes = []string{"read"}
	}
	key, err := a.service.Keys.Create(ctx, settings)
	if err == nil {
		c.w.Header().Set("Location", a.location("/keys/"+key.ID))
	}
	return key, err
}

func (a keyAPI) get(ctx context.Context, c *bareCall) (service.Key, error) {
	return a.service.Keys.Get(ctx, c.path("id"))
}

func (a keyAPI) feeds(ctx context.Context, c *call[service.PageRequest, none]) (service.KeyFeedList, error) {
	return a.service.Keys.Feeds(ctx, c.path("id"), c.Query)
}

func (a keyAPI) change(ctx context.Context, c *call[none, patch[service.KeySettings]]) (service.Key, error) {
	return a.service.Keys.Change(ctx, c.path("id"), c.Body.applyTo)
}

func (a keyAPI) revoke(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Keys.Revoke(ctx, c.path("id"))
}
