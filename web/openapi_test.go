package web

import (
	"encoding/json"
	"maps"
	"net/http"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

type schema struct {
	Ref        string `json:"$ref"`
	Type       string
	Required   []string
	Items      *schema
	Properties map[string]schema
}

type operation struct {
	Responses map[string]struct {
		Content map[string]struct{ Schema schema }
	}
}

type openAPI struct {
	Paths      map[string]map[string]json.RawMessage
	Components struct{ Schemas map[string]schema }
}

func TestOpenAPIListsTheRoutersRoutes(t *testing.T) {
	r := newRig(t, rigOptions{})
	var documented []string
	for path, operations := range decode[openAPI](r.api(http.MethodGet, "/openapi.json", "")).Paths {
		for method := range operations {
			if method != "parameters" {
				documented = append(documented, strings.ToUpper(method)+" "+path)
			}
		}
	}
	routed := slices.DeleteFunc(routesOf(r), func(route string) bool {
		return strings.HasPrefix(route, "HEAD") || strings.Contains(route, " /admin") || route == "GET /"
	})
	slices.Sort(documented)
	slices.Sort(routed)
	if !slices.Equal(documented, routed) {
		t.Errorf("the document has\n%q\nand the router\n%q", documented, routed)
	}
}

func (d *openAPI) resolve(s schema) schema {
	if s.Ref != "" {
		return d.Components.Schemas[path.Base(s.Ref)]
	}
	return s
}

// checkValue holds a reply to what its schema requires. No value may be null.
func (d *openAPI) checkValue(t *testing.T, where string, s schema, value any) {
	s = d.resolve(s)
	switch value := value.(type) {
	case nil:
		t.Errorf("%s is null", where)
	case []any:
		for _, item := range value {
			d.checkValue(t, where+"[]", *s.Items, item)
		}
	case map[string]any:
		for _, name := range s.Required {
			if _, ok := value[name]; !ok {
				t.Errorf("%s lacks %s, which is required", where, name)
			}
		}
		for name, member := range value {
			d.checkValue(t, where+"."+name, s.Properties[name], member)
		}
	}
}

// compare checks a schema against the type that is encoded, so fields that a reply leaves out count too.
func (d *openAPI) compare(t *testing.T, where string, s schema, goType reflect.Type) {
	s = d.resolve(s)
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Int64: "integer", reflect.Uint8: "integer",
		reflect.Float64: "number", reflect.Slice: "array", reflect.Array: "array", reflect.Struct: "object", reflect.Map: "object",
	}[goType.Kind()]
	if _, asText := goType.MethodByName("MarshalText"); asText {
		want = "string"
	}
	switch {
	case s.Type != want:
		t.Errorf("%s is documented as %q, but is %q", where, s.Type, want)
	case want == "array":
		d.compare(t, where+"[]", *s.Items, goType.Elem())
	case want == "object" && goType.Kind() == reflect.Struct:
		left := maps.Clone(s.Properties)
		for _, field := range reflect.VisibleFields(goType) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous && name != "-" {
				d.compare(t, where+"."+name, s.Properties[name], field.Type)
				delete(left, name)
			}
		}
		if len(left) > 0 {
			t.Errorf("%s has no %v", where, slices.Collect(maps.Keys(left)))
		}
	}
}

func TestEveryCallAnswersAsDocumented(t *testing.T) {
	publisher := newSite(t, map[string]string{"/feed": rss("Notes", "a"), "/": linking("/feed")})
	r := newRig(t, rigOptions{}).polling()
	document := decode[openAPI](r.api(http.MethodGet, "/openapi.json", ""))
	ids := map[string]string{
		"feeds": r.add(publisher.url + "/feed"), "imports": r.importList(publisher.url + "/feed").ID, "hosts": feeds.HostOf(publisher.url),
		"keys": decode[service.NewKey](r.api(http.MethodPost, "/keys", `{"name":"a"}`)).ID,
	}
	r.awaitPoll(ids["feeds"])
	ids["bulk"] = decode[service.BulkChange](r.api(http.MethodPatch, "/feeds?all", `{"urgent":false}`)).ID
	feed := reflect.TypeFor[service.Feed]()
	for _, c := range []struct {
		call, body, says string
		reply            reflect.Type
	}{
		{"GET /overview", "", `"polled":1`, reflect.TypeFor[service.Overview]()},
		{"GET /feeds", "", `"total":1`, reflect.TypeFor[service.FeedList]()},
		{"POST /feeds", `{"url":"` + publisher.url + `/other"}`, `"proxy_url":"` + here + "/f/", feed},
		{"GET /feeds/{id}", "", `"outcome":"changed"`, feed},
		{"PATCH /feeds/{id}", `{"strategy":"fixed"}`, "every hour", feed},
		{"POST /feeds/{id}/pause", "", `"state":"paused"`, feed},
		{"POST /feeds/{id}/resume", "", `"state":"polled"`, feed},
		{"POST /feeds/{id}/fetch", "", "Someone is waiting", feed},
		{"POST /bulk", `{"action":"pause","ids":[]}`, `"done":0`, reflect.TypeFor[service.BulkResult]()},
		{"PATCH /feeds", `{"urgent":false}`, `"skipped":0`, reflect.TypeFor[service.BulkChange]()},
		{"GET /bulk/{id}", "", `"feeds":1`, reflect.TypeFor[service.BulkChange]()},
		{"GET /duplicates", "", `"duplicates":[]`, reflect.TypeFor[service.DuplicateList]()},
		{"POST /hosts/{name}/resume", "", `"slowed":false`, reflect.TypeFor[service.Host]()},
		{"POST /discover", `{"url":"` + publisher.url + `"}`, `"url":"` + publisher.url + `/feed"`, nil},
		{"GET /opml", "", `text="Notes"`, nil},
		{"POST /opml", publisher.url + "/feed", `"feeds":1`, reflect.TypeFor[service.ImportDetail]()},
		{"GET /imports", "", ids["imports"], nil},
		{"GET /imports/{id}", "", `"known":1`, reflect.TypeFor[service.ImportDetail]()},
		{"GET /hosts", "", ids["hosts"], reflect.TypeFor[service.HostList]()},
		{"PATCH /hosts/{name}", `{"gap":"5s"}`, `"gap":"5s"`, reflect.TypeFor[service.Host]()},
		{"POST /keys", `{"name":"b"}`, `"key":"`, reflect.TypeFor[service.NewKey]()},
		{"PATCH /keys/{id}", `{"name":"c"}`, `"name":"c"`, reflect.TypeFor[service.Key]()},
		{"GET /keys", "", `"name":"c"`, nil},
		{"DELETE /keys/{id}", "", "", nil},
		{"GET /maintenance", "", `"entries":41`, reflect.TypeFor[service.Maintenance]()},
		{"POST /maintenance", "", `"running":true`, reflect.TypeFor[service.Maintenance]()},
		{"GET /backup", "", "feedweir", nil},
		{"DELETE /feeds/{id}", "", "", nil},
	} {
		method, route, _ := strings.Cut(c.call, " ")
		id := ids[strings.Split(route, "/")[1]]
		target := strings.NewReplacer("{id}", id, "{name}", id).Replace(route)
		if c.call == "PATCH /feeds" {
			target += "?all"
		}
		got := r.api(method, target, c.body).says(c.says)
		var op operation
		r.must(json.Unmarshal(document.Paths["/api/v1"+route][strings.ToLower(method)], &op))
		response, documented := op.Responses[strconv.Itoa(got.Code)]
		kind, _, _ := strings.Cut(got.Header().Get("Content-Type"), ";")
		if _, typed := response.Content[kind]; !documented || typed == (kind == "") {
			t.Errorf("%s gave %d %s: %.200s", c.call, got.Code, kind, got.text())
		} else if c.reply != nil {
			document.compare(t, c.call+": reply", response.Content[kind].Schema, c.reply)
		}
		if kind == "application/json" {
			document.checkValue(t, c.call+": reply", response.Content[kind].Schema, decode[any](got))
		}
	}
	document.compare(t, "NewFeed", document.Components.Schemas["NewFeedInput"], reflect.TypeFor[service.FeedRequest]())
}
