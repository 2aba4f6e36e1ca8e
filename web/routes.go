package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/mux"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// A handler leaves it to its caller to answer with an error.
type handler func(http.ResponseWriter, *http.Request) error

type route struct {
	method, path string
	handle       handler
}

// apiRoutes need the password as a bearer token.
func (s *Server) apiRoutes() []route {
	return slices.Concat(s.viewAPIRoutes(), s.eventAPIRoutes(), []route{
		{http.MethodGet, "/metrics", s.metrics()},
		{http.MethodGet, "/api/v1/openapi.json", serveOpenAPI},
		{http.MethodGet, "/api/v1/overview", s.getOverview},
		{http.MethodGet, "/api/v1/feeds", s.getFeeds},
		{http.MethodPost, "/api/v1/feeds", s.postFeed},
		{http.MethodPatch, "/api/v1/feeds", s.patchFeeds},
		{http.MethodGet, "/api/v1/feeds/{id}", s.getFeed},
		{http.MethodPatch, "/api/v1/feeds/{id}", s.patchFeed},
		{http.MethodDelete, "/api/v1/feeds/{id}", s.deleteFeed},
		{http.MethodPost, "/api/v1/feeds/{id}/fetch", s.postAction(actionFetch)},
		{http.MethodPost, "/api/v1/feeds/{id}/pause", s.postAction(actionPause)},
		{http.MethodPost, "/api/v1/feeds/{id}/resume", s.postAction(actionResume)},
		{http.MethodPost, "/api/v1/feeds/{id}/merge", s.postMerge},
		{http.MethodPost, "/api/v1/bulk", s.postBulk},
		{http.MethodGet, "/api/v1/bulk/{id}", s.getBulk},
		{http.MethodGet, "/api/v1/duplicates", s.inTurn(s.getDuplicates)},
		{http.MethodPost, "/api/v1/discover", s.postDiscover},
		{http.MethodGet, "/api/v1/opml", s.inTurn(s.export)},
		{http.MethodPost, "/api/v1/opml", s.postImport},
		{http.MethodGet, "/api/v1/imports", s.getImports},
		{http.MethodGet, "/api/v1/imports/{id}", s.getImport},
		{http.MethodGet, "/api/v1/hosts", s.getHosts},
		{http.MethodPatch, "/api/v1/hosts/{name}", s.patchHost},
		{http.MethodPost, "/api/v1/hosts/{name}/resume", s.postHostResume},
		{http.MethodGet, "/api/v1/keys", s.getKeys},
		{http.MethodPost, "/api/v1/keys", s.postKey},
		{http.MethodPatch, "/api/v1/keys/{id}", s.patchKey},
		{http.MethodDelete, "/api/v1/keys/{id}", s.deleteKey},
		{http.MethodGet, "/api/v1/maintenance", s.getMaintenance},
		{http.MethodPost, "/api/v1/maintenance", s.postMaintenance},
		{http.MethodGet, "/api/v1/backup", s.backup},
	})
}

// pageRoutes need a login.
func (s *Server) pageRoutes() []route {
	return slices.Concat(s.viewPageRoutes(), s.eventPageRoutes(), []route{
		{http.MethodGet, "/admin/", s.overviewPage},
		{http.MethodPost, "/admin/logout", s.logOut},
		{http.MethodGet, "/admin/feeds", s.feedsPage},
		{http.MethodPost, "/admin/feeds", s.submitAction},
		{http.MethodGet, "/admin/feeds/{id}", s.feedPage},
		{http.MethodPost, "/admin/feeds/{id}", s.submitSettings},
		{http.MethodGet, "/admin/feeds/{id}/address", s.addressPage},
		{http.MethodPost, "/admin/feeds/{id}/address", s.submitAddress},
		{http.MethodGet, "/admin/merge", s.mergePage},
		{http.MethodPost, "/admin/merge", s.submitMerge},
		{http.MethodGet, "/admin/bulk", s.bulkPage},
		{http.MethodPost, "/admin/bulk", s.submitBulk},
		{http.MethodGet, "/admin/bulk/{id}", s.bulkProgressPage},
		{http.MethodGet, "/admin/duplicates", s.inTurn(s.duplicatesPage)},
		{http.MethodGet, "/admin/add", s.addPage},
		{http.MethodPost, "/admin/add", s.submitAdd},
		{http.MethodGet, "/admin/opml", s.inTurn(s.export)},
		{http.MethodGet, "/admin/imports", s.importsPage},
		{http.MethodPost, "/admin/imports", s.submitImport},
		{http.MethodGet, "/admin/imports/{id}", s.importPage},
		{http.MethodGet, "/admin/hosts", s.hostsPage},
		{http.MethodPost, "/admin/hosts", s.submitHost},
		{http.MethodGet, "/admin/hosts/{name}", s.hostPage},
		{http.MethodPost, "/admin/hosts/{name}/resume", s.submitHostResume},
		{http.MethodGet, "/admin/keys", s.keysPage},
		{http.MethodPost, "/admin/keys", s.submitKey},
		{http.MethodPost, "/admin/keys/{id}", s.submitKeyName},
		{http.MethodPost, "/admin/keys/{id}/revoke", s.submitRevoke},
		{http.MethodGet, "/admin/maintenance", s.maintenancePage},
		{http.MethodPost, "/admin/maintenance", s.submitMaintenance},
		{http.MethodGet, "/admin/backup", s.backup},
	})
}

// openRoutes show nothing of the store.
func (s *Server) openRoutes() []route {
	return []route{
		{http.MethodGet, "/", s.toOverview},
		{http.MethodGet, "/admin", s.toOverview},
		{http.MethodGet, "/admin/login", s.loginPage},
		{http.MethodPost, "/admin/login", s.logIn},
		{http.MethodGet, "/admin/static/{file}", serveStatic},
	}
}

func (s *Server) routes() *mux.Router {
	// Cleaning a path redirects, and would drop the public prefix.
	router := mux.NewRouter().SkipClean(true)
	mount := func(routes []route, guard func(handler) handler) {
		for _, route := range routes {
			router.Handle(route.path, s.answer(guard(route.handle))).Methods(methodsOf(route)...)
		}
	}
	mount(s.apiRoutes(), s.needBearer)
	mount(s.pageRoutes(), s.needLogin)
	mount(slices.Concat(s.openRoutes(), s.selfGuardedRoutes()), func(open handler) handler { return open })

	unrouted := s.answer(func(w http.ResponseWriter, r *http.Request) error {
		refuse := func(w http.ResponseWriter, r *http.Request) error { return noRoute(router, w, r) }
		if isAPI(r) {
			return s.needBearer(refuse)(w, r)
		}
		return refuse(w, r)
	})
	router.NotFoundHandler, router.MethodNotAllowedHandler = unrouted, unrouted
	return router
}

func methodsOf(r route) []string {
	if r.method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{r.method}
}

func noRoute(router *mux.Router, w http.ResponseWriter, r *http.Request) error {
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPatch, http.MethodDelete}
	allowed := slices.DeleteFunc(methods, func(method string) bool {
		probe, match := r.Clone(r.Context()), mux.RouteMatch{}
		probe.Method = method
		return !router.Match(probe, &match) || match.MatchErr != nil
	})
	if len(allowed) == 0 {
		return &problem{http.StatusNotFound, "there is nothing at this address"}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &problem{http.StatusMethodNotAllowed, "this address takes only " + strings.Join(allowed, ", ")}
}

func isAPI(r *http.Request) bool {
	return r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path+"/", "/api/")
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // a page's address holds a feed's id
	header.Set("Cache-Control", "no-store")
	s.router.ServeHTTP(w, r)
}

func (s *Server) toOverview(w http.ResponseWriter, r *http.Request) error {
	return s.redirect(w, r, "/admin/", "")
}
