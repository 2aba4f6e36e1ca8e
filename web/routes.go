package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/web/api"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

// routes lists all that is served. A GET route also takes HEAD.
func (s *Server) routes() []httpio.Route { return slices.Concat(s.api.Routes(), s.site.Routes()) }

func (s *Server) newRouter() *mux.Router {
	// Cleaning a path redirects, and would drop the public prefix.
	router := mux.NewRouter().SkipClean(true).UseEncodedPath() // a name in a path may hold %2F
	for _, route := range s.routes() {
		methods := []string{route.Method}
		if route.Method == http.MethodGet {
			methods = append(methods, http.MethodHead)
		}
		router.Handle(route.Path, s.answer(route.Handle)).Methods(methods...)
	}
	refuse := func(w http.ResponseWriter, r *http.Request) error { return noRoute(router, w, r) }
	router.NotFoundHandler = s.answer(func(w http.ResponseWriter, r *http.Request) error {
		if isAPI(r) {
			return s.api.NeedPassword(refuse)(w, r)
		}
		return refuse(w, r)
	})
	router.MethodNotAllowedHandler = router.NotFoundHandler
	return router
}

// answer is the one place where an error becomes a reply.
func (s *Server) answer(handle httpio.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		vars := mux.Vars(r)
		for name, escaped := range vars {
			vars[name], _ = url.PathUnescape(escaped) // net/http has refused a broken escape
		}
		if s.origins.Check(r) != nil {
			s.writeError(w, r, &service.Problem{Status: http.StatusForbidden, Detail: "the request came from another site's page"})
		} else if err := handle(w, r); err != nil {
			s.writeError(w, r, err)
		}
	})
}

func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	p := service.ProblemOf(err)
	if p == nil {
		id := httpio.LogFailure(s.service.Config.Log, r, err)
		p = &service.Problem{Status: http.StatusInternalServerError, Detail: "something went wrong; the log has the cause under " + id}
	}
	httpio.SayWhenToRetry(w, err)
	w.Header().Del("Content-Disposition")
	if isAPI(r) {
		api.WriteProblem(w, p)
	} else {
		s.site.WriteProblem(w, r, p)
	}
}

func noRoute(router *mux.Router, w http.ResponseWriter, r *http.Request) error {
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	allowed := slices.DeleteFunc(methods, func(method string) bool {
		probe := r.Clone(r.Context())
		match := mux.RouteMatch{}
		probe.Method = method
		return !router.Match(probe, &match) || match.MatchErr != nil
	})
	if len(allowed) == 0 {
		return &service.Problem{Status: http.StatusNotFound, Detail: "there is nothing at this address"}
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return &service.Problem{Status: http.StatusMethodNotAllowed, Detail: "this address takes only " + strings.Join(allowed, ", ")}
}

func isAPI(r *http.Request) bool {
	return r.URL.Path == "/metrics" || strings.HasPrefix(r.URL.Path+"/", "/api/")
}
