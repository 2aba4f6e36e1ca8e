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
		typed("PATCH /api/v1/keys/{id}", operation{id: "renameKey", summary: "Rename a key"}, a.rename),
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

type newKey struct {
	Name   string   `json:"name" required:"true"`
	Scopes []string `json:"scopes" doc:"read, which is the default, allows /feed; events allows /events."`
}

func (a keyAPI) create(ctx context.Context, c *call[none, newKey]) (service.NewKey, error) {
	return a.service.Keys.Create(ctx, c.Body.Name, c.Body.Scopes)
}

type keyName struct {
	Name string `json:"name" required:"true"`
}

func (a keyAPI) rename(ctx context.Context, c *call[none, keyName]) (service.Key, error) {
	return a.service.Keys.Rename(ctx, c.path("id"), c.Body.Name)
}

func (a keyAPI) revoke(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Keys.Revoke(ctx, c.path("id"))
}
