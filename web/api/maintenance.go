package api

import (
	"context"
	"net/http"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type maintenanceAPI struct{ *API }

func (a maintenanceAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/maintenance", operation{id: "getMaintenance", summary: "Sizes, and the last clean-up"}, a.get),
		typed("POST /api/v1/maintenance", operation{
			id: "startMaintenance", summary: "Start a clean-up", status: http.StatusAccepted,
		}, a.start),
		raw[none, none]("GET /api/v1/backup", operation{
			id: "getBackup", summary: "Stream a backup", produces: []string{"application/octet-stream"},
		}, httpio.Backup(a.service)),
	}
}

func (a maintenanceAPI) get(ctx context.Context, _ *bareCall) (service.Maintenance, error) {
	return a.service.Maintenance.Get(ctx)
}

func (a maintenanceAPI) start(ctx context.Context, _ *bareCall) (service.Maintenance, error) {
	if err := a.service.Maintenance.Start(); err != nil {
		return service.Maintenance{}, err
	}
	return a.service.Maintenance.Get(ctx)
}
