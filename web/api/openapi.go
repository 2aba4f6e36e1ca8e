package api

import (
	"cmp"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"feedweir/store"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

const schemaPrefix = "#/components/schemas/"

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

type openAPI struct{ *API }

func (a openAPI) endpoints() []endpoint {
	return []endpoint{
		raw[none, map[string]any]("GET /api/v1/openapi.json", operation{id: "getOpenAPI", summary: "This document"}, a.get),
	}
}

func (a openAPI) get(w http.ResponseWriter, _ *http.Request) error {
	return writeJSON(w, http.StatusOK, describe(a.API.endpoints()))
}

// describe makes the OpenAPI document.
//
// One Go type often serves both ways. In a reply its fields are required unless
// they are omitted when empty, and more may come. In a request only those tagged
// required are, and no others are taken. So requests have schemas of their own.
func describe(endpoints []endpoint) *huma.OpenAPI {
	replies := newRegistry("")
	requests := newRegistry("Input")
	document := &huma.OpenAPI{
		OpenAPI:  "3.1.0",
		Info:     &huma.Info{Title: "feedweir", Version: "1", Description: "The operator's API. A time that does not apply is left out."},
		Servers:  []*huma.Server{{URL: "../.."}},
		Security: []map[string][]string{{"adminPassword": {}}},
		Components: &huma.Components{
			Schemas:         replies,
			SecuritySchemes: map[string]*huma.SecurityScheme{"adminPassword": {Type: "http", Scheme: "bearer"}, "key": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, e := range endpoints {
		op := &huma.Operation{
			Method: e.method, Path: e.path, OperationID: e.id, Summary: e.summary,
			Parameters: e.parameters(requests), RequestBody: e.requestBody(requests), Responses: e.responses(replies),
		}
		if e.keyScope != 0 {
			op.Security = []map[string][]string{{"key": {}}}
		} else if e.ownGuard {
			op.Security = []map[string][]string{{"adminPassword": {}}, {"key": {}}, {}} // or none, with a secret in the address
		}
		document.AddOperation(op)
	}
	for _, schema := range replies.Map() {
		schema.AdditionalProperties = nil
	}
	for name, schema := range requests.Map() {
		schema.Required = taggedRequired(requests.TypeFromRef(schemaPrefix + name))
		replies.Map()[name] = schema
	}
	for _, schema := range replies.Map() {
		forbidNull(schema)
	}
	return document
}

func newRegistry(suffix string) huma.Registry {
	registry := huma.NewMapRegistry(schemaPrefix, func(t reflect.Type, hint string) string { return huma.DefaultSchemaNamer(t, hint) + suffix })
	registry.RegisterTypeAlias(reflect.TypeFor[feeds.State](), reflect.TypeFor[stateEnum]())
	registry.RegisterTypeAlias(reflect.TypeFor[changelog.EventType](), reflect.TypeFor[eventTypeEnum]())
	registry.RegisterTypeAlias(reflect.TypeFor[feeds.Week](), reflect.TypeFor[[len(feeds.Week{})]int]()) // bytes would be taken for base64
	return registry
}

func (e endpoint) parameters(registry huma.Registry) (all []*huma.Param) {
	for _, match := range pathParameter.FindAllStringSubmatch(e.path, -1) {
		all = append(all, &huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	fields := httpio.FormFields(e.query)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		schema := huma.SchemaFromField(registry, fields[name], name)
		forbidNull(schema)
		all = append(all, &huma.Param{Name: name, In: "query", Description: schema.Description, Schema: schema})
	}
	return all
}

func (e endpoint) requestBody(registry huma.Registry) *huma.RequestBody {
	content := contentOf(registry, e.body, e.consumes)
	if len(content) == 0 {
		return nil
	}
	return &huma.RequestBody{Required: true, Content: content}
}

func (e endpoint) responses(registry huma.Registry) map[string]*huma.Response {
	failure := map[string]*huma.MediaType{problemType: {Schema: registry.Schema(reflect.TypeFor[problem](), true, "")}}
	all := map[string]*huma.Response{"default": {Description: "An error", Content: failure}}
	for _, status := range []int{cmp.Or(e.status, http.StatusOK), e.otherStatus} {
		if status != 0 {
			all[strconv.Itoa(status)] = &huma.Response{Description: http.StatusText(status), Content: contentOf(registry, e.reply, e.produces)}
		}
	}
	return all
}

func contentOf(registry huma.Registry, t reflect.Type, otherTypes []string) map[string]*huma.MediaType {
	content := map[string]*huma.MediaType{}
	if t != reflect.TypeFor[none]() {
		content[jsonType] = &huma.MediaType{Schema: registry.Schema(t, true, "")}
	}
	for _, mediaType := range otherTypes {
		content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString}}
	}
	return content
}

func taggedRequired(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("required") == "true" {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}

// forbidNull undoes huma's guess that any list may be null. Ours are empty or left out.
func forbidNull(schema *huma.Schema) {
	if schema == nil {
		return
	}
	schema.Nullable = false
	forbidNull(schema.Items)
	for _, property := range schema.Properties {
		forbidNull(property)
	}
}

type (
	stateEnum     string
	eventTypeEnum string
)

func (stateEnum) Schema(huma.Registry) *huma.Schema { return enumOf(service.ListStates()) }

func (eventTypeEnum) Schema(huma.Registry) *huma.Schema {
	return enumOf(append(store.EventTypes(), "webhook.test"))
}

func enumOf[Name ~string](names []Name) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, name := range names {
		schema.Enum = append(schema.Enum, string(name))
	}
	return schema
}
