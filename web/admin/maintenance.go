package admin

import (
	"net/http"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type maintenancePages struct{ *Site }

func (s maintenancePages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/maintenance", s.maintenancePage),
		s.route("POST /admin/maintenance", s.submitMaintenance),
		s.route("GET /admin/backup", httpio.Backup(s.service)),
	}
}

func (s maintenancePages) maintenancePage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.service.Maintenance.Get(r.Context())
	if err != nil {
		return err
	}
	setup, err := s.service.Overview.Setup(r.Context())
	if err != nil {
		return err
	}
	return s.render(w, r, "maintenance", page{Title: "Maintenance", Section: "maintenance", Busy: view.Running, Body: struct {
		service.Maintenance
		Setup service.Setup
	}{view, setup}})
}

func (s maintenancePages) submitMaintenance(w http.ResponseWriter, r *http.Request) error {
	_ = s.service.Maintenance.Start() // the page shows it running either way
	return s.redirect(w, r, "/admin/maintenance", "")
}
