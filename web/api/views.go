package api

import (
	"context"
	"net/http"

	"feedweir/web/service"
)

type viewAPI struct{ *API }

func (a viewAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/views", operation{id: "listViews", summary: "List views by name"}, a.list),
		typed("POST /api/v1/views", operation{id: "addView", summary: "Make a view", status: http.StatusCreated, timeout: longTime}, a.create),
		typed("POST /api/v1/views/preview", operation{
			id: "previewView", summary: "Try a view on its sources' newest entries, without saving it",
		}, a.preview),
		typed("GET /api/v1/views/{id}", operation{id: "getView", summary: "One view"}, a.get),
		typed("PATCH /api/v1/views/{id}", operation{
			id: "changeView", summary: "Change the fields that are given", timeout: longTime,
		}, a.change),
		typed("DELETE /api/v1/views/{id}", operation{id: "removeView", summary: "Remove a view, but not its sources"}, a.remove),
		typed("POST /api/v1/views/{id}/refill", operation{
			id: "refillView", summary: "Bring in the sources' current entries that an earlier query or limit left out", timeout: longTime,
		}, a.refill),
	}
}

func (a viewAPI) list(ctx context.Context, c *call[service.ListRequest, none]) (service.ViewList, error) {
	return a.service.Views.List(ctx, c.Query)
}

func (a viewAPI) create(ctx context.Context, c *call[none, service.ViewDefinition]) (service.View, error) {
	view, err := a.service.Views.Create(ctx, &c.Body)
	if err != nil {
		return service.View{}, err
	}
	c.w.Header().Set("Location", a.location("/views/"+view.ID))
	return a.service.Views.Describe(ctx, &view)
}

func (a viewAPI) preview(ctx context.Context, c *call[none, service.ViewDefinition]) (service.ViewPreview, error) {
	return a.service.Views.Preview(ctx, "", &c.Body)
}

func (a viewAPI) get(ctx context.Context, c *bareCall) (service.View, error) {
	return a.service.Views.Get(ctx, c.path("id"))
}

func (a viewAPI) change(ctx context.Context, c *call[none, patch[service.ViewDefinition]]) (service.View, error) {
	view, err := a.service.Views.Change(ctx, c.path("id"), c.Body.applyTo)
	if err != nil {
		return service.View{}, err
	}
	return a.service.Views.Describe(ctx, &view)
}

func (a viewAPI) remove(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Views.Remove(ctx, c.path("id"))
}

func (a viewAPI) refill(ctx context.Context, c *bareCall) (service.View, error) {
	if err := a.service.Views.Refill(ctx, c.path("id")); err != nil {
		return service.View{}, err
	}
	return a.service.Views.Get(ctx, c.path("id"))
}
