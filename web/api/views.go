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
		typed("PUT /api/v1/views/named/{name}", operation{
			id: "putView", summary: "Make the view with a name, or replace its definition", otherStatus: http.StatusCreated, timeout: longTime,
		}, a.put),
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

type previewOptions struct {
	ID     string `form:"id" doc:"The view that the definition would replace."`
	Refill bool   `form:"refill" doc:"With id, as it would be after a refill."`
}

func (a viewAPI) preview(ctx context.Context, c *call[previewOptions, service.ViewDefinition]) (service.ViewPreview, error) {
	if c.Query.ID != "" {
		if _, err := a.service.Views.Get(ctx, c.Query.ID); err != nil {
			return service.ViewPreview{}, err
		}
	}
	return a.service.Views.Preview(ctx, c.Query.ID, &c.Body, c.Query.Refill)
}

func (a viewAPI) put(ctx context.Context, c *call[none, service.ViewDefinition]) (service.View, error) {
	if c.Body.Name != "" && c.Body.Name != c.path("name") {
		return service.View{}, service.Invalid("the name in the body differs from that in the path")
	}
	c.Body.Name = c.path("name")
	view, created, err := a.service.Views.Put(ctx, &c.Body)
	if err != nil {
		return service.View{}, err
	}
	if created {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", a.location("/views/"+view.ID))
	}
	return a.service.Views.Describe(ctx, &view)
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
