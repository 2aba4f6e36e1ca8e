// Package admin serves the operator's pages, over package service.
//
// Each topic has a type of its own, such as keyPages, which lists its routes.
package admin

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

// A Site has the pages of every topic, and what they share.
type Site struct {
	service *service.Service
	pages   *pages
	// submissions has a func() (*heldReply, error) for each form that is acting, or just has.
	submissions sync.Map
}

// New returns the pages of a service.
func New(s *service.Service) *Site { return &Site{service: s, pages: newPages(s.Prefix(), s.Now)} }

// Routes lists every page and form.
func (s *Site) Routes() []httpio.Route {
	return slices.Concat(
		addPages{s}.routes(),
		articlePages{s}.routes(),
		bulkPages{s}.routes(),
		duplicatePages{s}.routes(),
		entryPages{s}.routes(),
		feedPages{s}.routes(),
		hostPages{s}.routes(),
		importPages{s}.routes(),
		keyPages{s}.routes(),
		listPages{s}.routes(),
		loginPages{s}.routes(),
		maintenancePages{s}.routes(),
		overviewPages{s}.routes(),
		sharingPages{s}.routes(),
		viewPages{s}.routes(),
		webhookPages{s}.routes(),
	)
}

// route returns a route that needs a login. The pattern is like "GET /admin/keys".
func (s *Site) route(pattern string, handle httpio.Handler) httpio.Route {
	return openRoute(pattern, loginPages{s}.needLogin(handle))
}

// openRoute returns a route for anybody, so it must show nothing of the store.
func openRoute(pattern string, handle httpio.Handler) httpio.Route {
	method, path, _ := strings.Cut(pattern, " ")
	return httpio.Route{Method: method, Path: path, Handle: handle}
}

// WriteProblem answers with the page for an error.
func (s *Site) WriteProblem(w http.ResponseWriter, r *http.Request, p *service.Problem) {
	if s.render(w, r, "error", errorPage(r, p)) != nil {
		http.Error(w, p.Detail, p.Status)
	}
}
