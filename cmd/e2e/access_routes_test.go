package e2e

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"feedweir/web/admin"
	"feedweir/web/api"
	"feedweir/web/service"
)

// These routes are the operator's alone, by password and by login.
const (
	operatorAPI = `
GET /api/v1/backup
POST /api/v1/bulk
GET /api/v1/bulk/{id}
POST /api/v1/discover
GET /api/v1/duplicates
POST,PATCH,GET /api/v1/feeds
GET,PATCH,DELETE /api/v1/feeds/{id}
GET,DELETE /api/v1/feeds/{id}/entries
POST /api/v1/feeds/{id}/entries/restore
POST /api/v1/feeds/{id}/fetch
POST /api/v1/feeds/{id}/merge
POST /api/v1/feeds/{id}/new-address
POST /api/v1/feeds/{id}/pause
POST /api/v1/feeds/{id}/resume
POST /api/v1/feeds/{id}/unmerge
GET /api/v1/hosts
PATCH /api/v1/hosts/{name}
POST /api/v1/hosts/{name}/resume
GET /api/v1/imports
GET /api/v1/imports/{id}
GET,POST /api/v1/keys
GET,PATCH,DELETE /api/v1/keys/{id}
GET /api/v1/keys/{id}/feeds
GET /api/v1/lists
PUT,GET,DELETE /api/v1/lists/{name}
POST /api/v1/lists/{name}/fetch
GET,POST /api/v1/maintenance
POST /api/v1/new-addresses
GET /api/v1/openapi.json
GET,POST /api/v1/opml
GET /api/v1/overview
GET,POST,DELETE /api/v1/send-back
POST /api/v1/send-back/confirm
GET,POST /api/v1/views
PUT /api/v1/views/named/{name}
POST /api/v1/views/preview
GET,PATCH,DELETE /api/v1/views/{id}
POST /api/v1/views/{id}/new-address
POST /api/v1/views/{id}/refill
GET,POST /api/v1/webhooks
PUT /api/v1/webhooks/named/{name}
GET,PATCH,DELETE /api/v1/webhooks/{id}
POST /api/v1/webhooks/{id}/replay
GET /api/v1/webhooks/{id}/set-aside
DELETE /api/v1/webhooks/{id}/set-aside/{event}
POST /api/v1/webhooks/{id}/set-aside/{event}/resend
POST /api/v1/webhooks/{id}/test
`
	operatorPages = `
GET /admin/
GET,POST /admin/add
GET,POST /admin/addresses
GET /admin/backup
GET,POST /admin/bulk
GET /admin/bulk/{id}
GET /admin/duplicates
GET,POST /admin/feeds
GET,POST /admin/feeds/{id}
GET,POST /admin/feeds/{id}/address
POST /admin/feeds/{id}/article
GET,POST /admin/feeds/{id}/entries
POST /admin/feeds/{id}/new-address
GET,POST /admin/feeds/{id}/redirect
POST /admin/feeds/{id}/unmerge
GET,POST /admin/hosts
GET /admin/hosts/{name}
POST /admin/hosts/{name}/resume
GET,POST /admin/imports
GET /admin/imports/{id}
GET,POST /admin/keys
GET,POST /admin/keys/{id}
POST /admin/keys/{id}/revoke
GET,POST /admin/lists
GET /admin/lists/new
POST /admin/lists/{name}/fetch
POST /admin/lists/{name}/remove
POST /admin/logout
GET,POST /admin/maintenance
GET,POST /admin/merge
GET /admin/opml
GET /admin/views
GET,POST /admin/views/new
GET,POST /admin/views/{id}
GET /admin/views/{id}/entries
POST /admin/views/{id}/new-address
GET,POST /admin/views/{id}/redirect
POST /admin/views/{id}/remove
GET,POST /admin/webhooks
GET,POST /admin/webhooks/{id}
POST /admin/webhooks/{id}/enable
POST /admin/webhooks/{id}/pause
POST /admin/webhooks/{id}/remove
POST /admin/webhooks/{id}/replay
POST /admin/webhooks/{id}/set-aside
POST /admin/webhooks/{id}/test
`
)

// A probe makes one caller's requests to one route.
type probe func(c *caller, method, path string)

// accessTable has every route, by its method and path.
func accessTable() map[string]probe {
	table := map[string]probe{
		"GET /":                         probeOpen,
		"GET /admin":                    probeOpen,
		"GET /admin/login":              probeOpen,
		"POST /admin/login":             probeOpen,
		"GET /admin/static/{file}":      probeOpen,
		"GET /healthz":                  probeOpen,
		"GET /readyz":                   probeOpen,
		"GET /hub":                      probeOpen,
		"GET /websub/{token}":           probeOpen,
		"GET /status/{token}":           probeOpen,
		"GET /metrics":                  probeMetrics,
		"GET /api/v1/events":            probeEvents,
		"GET /api/v1/follows":           probeFollows,
		"GET /api/v1/follows/{name}":    probeFollows,
		"PUT /api/v1/follows/{name}":    probeFollows,
		"DELETE /api/v1/follows/{name}": probeFollows,
		"GET /feed/{url}":               probeURL,
		"GET /feed?url={escaped}":       probeURL,
		"GET /k/{key}/feed/{url}":       probeURL,
		"GET /f/{address}":              probeAddress,
		"GET /f/{address}?all":          probeAddress,
		"GET /f/{address}?format=json":  probeAddress,
		"GET /f/{address}?q=note":       probeAddress,
		"GET /f/{address}/original":     probeAddress,
		"GET /f/{address}/archive/1":    probeAddress,
	}
	for line := range strings.Lines(strings.TrimSpace(operatorAPI) + operatorPages) {
		methods, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		for method := range strings.SplitSeq(methods, ",") {
			table[method+" "+path] = probeOperators
		}
	}
	return table
}

// checkTableIsWhole compares the table with what the API and the pages serve.
func checkTableIsWhole(t *testing.T, table map[string]probe) {
	actions, err := service.New(service.Parts{}, service.Config{})
	must(t, err)
	served := map[string]bool{}
	for _, route := range slices.Concat(api.New(actions).Routes(), admin.New(actions).Routes()) {
		name := route.Method + " " + route.Path
		served[name] = true
		if table[name] == nil {
			t.Errorf("the access table lacks %s", name)
		}
	}
	for name := range table {
		if !served[name] && (strings.Contains(name, " /api/") || strings.Contains(name, " /admin")) {
			t.Errorf("the access table has %s, which is not served", name)
		}
	}
}

var pathVariable = regexp.MustCompile(`\{\w+\}`)

// pathsFor fills in a path with each id that exists, as if all had leaked.
func (w *sharedWorld) pathsFor(path string) (paths []string) {
	for _, id := range w.ids {
		paths = append(paths, pathVariable.ReplaceAllString(path, id))
	}
	return slices.Compact(paths)
}

func probeOpen(c *caller, method, path string) {
	for _, path := range c.world.pathsFor(path) {
		c.ask(method, path, "")
	}
}

func probeOperators(c *caller, method, path string) {
	if c.isOperator() && method != http.MethodGet {
		return // it would change what the others are to be refused
	}
	for _, path := range c.world.pathsFor(path) {
		got := c.ask(method, path, "")
		refused := got.status == http.StatusUnauthorized || strings.HasPrefix(got.header.Get("Location"), "/admin/login")
		if refused == c.isOperator() {
			c.world.t.Errorf("%s got %d from %s %s", c.name, got.status, method, path)
		}
	}
}

func probeMetrics(c *caller, method, path string) {
	got := c.ask(method, path, "")
	c.wantAdmitted(path, got, c.isOperator() || c.has("metrics"))
	c.world.wantNoMarker("the metrics", got.body)
}

func probeEvents(c *caller, method, path string) {
	queries := []string{"", "folder=Shared", "type=feed.*", "type=feed.ready"}
	for _, id := range c.world.feedIDs {
		// A key with all feeds may name a public view, and so gets whatever the operator put in that.
		if !c.allFeeds || id != c.world.viewOfFollowed {
			queries = append(queries, "feed="+id)
		}
	}
	for _, query := range queries {
		c.wantAdmitted(path, c.ask(method, path+"?"+query, ""), c.isOperator() || c.has("events"))
		c.wantAdmitted(path, c.ask(method, path+"?"+query+"&key="+url.QueryEscape(c.secret), ""), c.has("events"))
	}
}

func probeFollows(c *caller, method, path string) {
	for _, name := range []string{ownersName, othersName} {
		if name == c.follows && method != http.MethodGet {
			continue
		}
		got := c.ask(method, pathVariable.ReplaceAllString(path, name), `{"url": "`+c.world.private.url+`"}`)
		want := []int{http.StatusNotFound}
		switch {
		case !c.has("follow"):
			want = []int{http.StatusUnauthorized, http.StatusForbidden}
		case method == http.MethodPut:
			want = []int{http.StatusForbidden}
		case name == c.follows || !strings.Contains(path, "{"):
			want = []int{http.StatusOK}
		}
		if !slices.Contains(want, got.status) {
			c.world.t.Errorf("%s got %d from %s %s for %s, want one of %v", c.name, got.status, method, path, name, want)
		}
	}
}

// probeURL also tries the private feeds' URLs, as if they had leaked.
func probeURL(c *caller, method, path string) {
	w := c.world
	for _, feed := range []*markedFeed{w.public, w.private, w.members} {
		filled := strings.NewReplacer("{key}", url.PathEscape(c.secret), "{url}", feed.url, "{escaped}", url.QueryEscape(feed.url)).Replace(path)
		got := c.send(method, filled, "", "Authorization", basicAuth("reader", c.secret))
		if want := feed == w.public && c.has("read"); (got.status == http.StatusOK) != want {
			w.t.Errorf("%s got %d from %s", c.name, got.status, filled)
		}
	}
}

// probeAddress tries every address that the caller was ever told, and the ids, which were addresses once.
func probeAddress(c *caller, method, path string) {
	for _, address := range slices.Concat(c.addresses, c.world.feedIDs) {
		got := c.ask(method, pathVariable.ReplaceAllString(path, address), "")
		ended := c.revoked || slices.Contains(c.world.feedIDs, address)
		if ended && got.status != http.StatusNotFound {
			c.world.t.Errorf("%s got %d from %s at an address that has ended", c.name, got.status, path)
		}
	}
}
