package api

import (
	"context"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type overviewAPI struct{ *API }

func (a overviewAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/overview", operation{id: "getOverview", summary: "States, troubles, traffic and set-up"}, a.get),
		raw[none, none]("GET /metrics", operation{id: "getMetrics", summary: "Prometheus metrics", produces: []string{"text/plain"}, ownGuard: true}, a.metrics()),
	}
}

type overviewQuery struct {
	Range string `form:"range" enum:"day,week,month" default:"day"`
}

func (a overviewAPI) get(ctx context.Context, c *call[overviewQuery, none]) (service.Overview, error) {
	return a.service.Overview.Get(ctx, c.Query.Range)
}

func (a overviewAPI) metrics() httpio.Handler {
	serve := sync.OnceValue(func() http.Handler { return promhttp.HandlerFor(a.service.Metrics.Registry(), promhttp.HandlerOpts{}) })
	return func(w http.ResponseWriter, r *http.Request) error {
		if err := a.service.Metrics.Admit(r.Context(), bearerOf(r)); err != nil {
			return err
		}
		serve().ServeHTTP(w, r)
		return nil
	}
}
