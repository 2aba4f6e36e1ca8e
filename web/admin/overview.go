package admin

import (
	"net/http"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type overviewPages struct{ *Site }

func (s overviewPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/", s.overviewPage),
		openRoute("GET /", s.toOverview),
		openRoute("GET /admin", s.toOverview),
		openRoute("GET /admin/static/{file}", serveStatic),
	}
}

func (s overviewPages) overviewPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.service.Overview.Get(r.Context(), r.URL.Query().Get("range"))
	if err != nil {
		return err
	}
	return s.render(w, r, "overview", page{Title: "Overview", Section: "overview", Body: struct {
		service.Overview
		Base string
	}{view, s.service.Base(r.Context())}})
}

func (s overviewPages) toOverview(w http.ResponseWriter, r *http.Request) error {
	return s.redirect(w, r, "/admin/", "")
}
