package web

import "net/http"

// viewAPIRoutes need the password as a bearer token.
func (s *Server) viewAPIRoutes() []route {
	return []route{
		{http.MethodGet, "/api/v1/views", s.getViews},
		{http.MethodPost, "/api/v1/views", s.postView},
		{http.MethodPost, "/api/v1/views/preview", s.postPreview},
		{http.MethodGet, "/api/v1/views/{id}", s.getView},
		{http.MethodPatch, "/api/v1/views/{id}", s.patchView},
		{http.MethodDelete, "/api/v1/views/{id}", s.deleteView},
		{http.MethodPost, "/api/v1/views/{id}/refill", s.postRefill},
	}
}

// viewPageRoutes need a login.
func (s *Server) viewPageRoutes() []route {
	return []route{
		{http.MethodGet, "/admin/views", s.viewsPage},
		{http.MethodGet, "/admin/views/new", s.newViewPage},
		{http.MethodPost, "/admin/views/new", s.submitView},
		{http.MethodGet, "/admin/views/{id}", s.viewPage},
		{http.MethodPost, "/admin/views/{id}", s.submitView},
		{http.MethodPost, "/admin/views/{id}/remove", s.submitViewRemoval},
		{http.MethodGet, "/admin/views/{id}/entries", s.entriesPage},
		{http.MethodGet, "/admin/feeds/{id}/entries", s.entriesPage},
	}
}
