package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type bulkAPI struct{ *API }

func (a bulkAPI) endpoints() []endpoint {
	return []endpoint{
		typed("POST /api/v1/bulk", operation{id: "actOnFeeds", summary: "Act on up to 1,000 feeds", timeout: longTime}, a.act),
		typed("PATCH /api/v1/feeds", operation{
			id: "changeFeeds", summary: "Change every feed that a search matches", status: http.StatusAccepted,
		}, a.change),
		typed("GET /api/v1/bulk/{id}", operation{id: "getBulkChange", summary: "Show the progress of a change to many feeds"}, a.get),
	}
}

func (a bulkAPI) act(ctx context.Context, c *call[none, service.BulkAction]) (service.BulkResult, error) {
	return a.service.Feeds.ActOnAll(ctx, c.Body)
}

type selection struct {
	service.FeedFilter
	All bool `form:"all" doc:"Chooses every feed. Without it, a filter is needed."`
}

// check is strict, as a misspelt or empty filter would change every feed.
func (s selection) check(rawQuery string) error {
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return service.Unreadable(err)
	}
	filters := slices.Sorted(maps.Keys(httpio.FormFields(reflect.TypeFor[service.FeedFilter]())))
	for name := range query {
		if name != "all" && !slices.Contains(filters, name) {
			return service.Invalid("%.40q chooses no feeds; use one of %v", name, filters)
		}
	}
	if !s.All && !slices.ContainsFunc(filters, func(name string) bool { return strings.TrimSpace(query.Get(name)) != "" }) {
		return service.Invalid("choose the feeds by one of %v, or write ?all", filters)
	}
	return nil
}

// A bulkPatch is a service.BulkPatch, with the settings beside the folders.
type bulkPatch service.BulkPatch

type folderChange struct {
	AddFolder    service.FolderPath `json:"add_folder"`
	RemoveFolder service.FolderPath `json:"remove_folder" doc:"Also takes feeds out of the folders in it."`
}

func (p *bulkPatch) UnmarshalJSON(text []byte) error {
	var folders folderChange
	if err := cmp.Or(json.Unmarshal(text, &folders), json.Unmarshal(text, &p.Settings)); err != nil {
		return err
	}
	if len(folders.AddFolder) > 0 {
		p.AddFolder = folders.AddFolder
	}
	if len(folders.RemoveFolder) > 0 {
		p.RemoveFolder = folders.RemoveFolder
	}
	maps.DeleteFunc(p.Settings, func(name string, value json.RawMessage) bool {
		return name == "add_folder" || name == "remove_folder" || string(value) == "null"
	})
	return nil
}

func (bulkPatch) Schema(r huma.Registry) *huma.Schema {
	schema := huma.SchemaFromType(r, reflect.TypeFor[folderChange]())
	schema.Required = nil
	for name, field := range service.BulkSettings() {
		schema.Properties[name] = huma.SchemaFromField(r, field, name)
	}
	forbidNull(schema)
	return schema
}

func (a bulkAPI) change(ctx context.Context, c *call[selection, bulkPatch]) (service.BulkChange, error) {
	change, err := a.service.Bulk.Check(service.BulkPatch(c.Body))
	if err := errors.Join(err, c.Query.check(c.r.URL.RawQuery)); err != nil {
		return service.BulkChange{}, err
	}
	ids, err := a.service.Bulk.MatchingIDs(ctx, c.Query.FeedFilter)
	if err != nil {
		return service.BulkChange{}, err
	}
	id, err := a.service.Bulk.Begin(ctx, ids, change)
	if err != nil {
		return service.BulkChange{}, err
	}
	c.w.Header().Set("Location", a.location("/bulk/"+id))
	return a.service.Bulk.Get(ctx, id)
}

func (a bulkAPI) get(ctx context.Context, c *bareCall) (service.BulkChange, error) {
	return a.service.Bulk.Get(ctx, c.path("id"))
}
