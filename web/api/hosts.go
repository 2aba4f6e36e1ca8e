package api

import (
	"bytes"
	"context"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

type hostAPI struct{ *API }

func (a hostAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/hosts", operation{id: "listHosts", summary: "List hosts"}, a.list),
		typed("PATCH /api/v1/hosts/{name}", operation{
			id: "changeHost", summary: "Change a host's gap, and what its feeds inherit", timeout: longTime,
		}, a.change),
		typed("POST /api/v1/hosts/{name}/resume", operation{
			id: "resumeHost", summary: "Lift a host's pause, and let its failing feeds try again", timeout: longTime,
		}, a.resume),
	}
}

func (a hostAPI) list(ctx context.Context, c *call[service.ListRequest, none]) (service.HostList, error) {
	return a.service.Hosts.List(ctx, c.Query)
}

func (a hostAPI) change(ctx context.Context, c *call[none, patch[service.HostSettings]]) (service.Host, error) {
	name, err := service.HostName(c.path("name"))
	if err != nil {
		return service.Host{}, err
	}
	given, err := c.Body.given()
	if err != nil {
		return service.Host{}, err
	} else if len(given) == 0 {
		return service.Host{}, service.Invalid(`no gap or other setting is given; "" means the default`)
	}
	err = a.service.Hosts.Configure(ctx, name, given["gap"] != nil, func(settings *service.HostSettings, _ feeds.HostSettings) error {
		if err := c.Body.applyTo(settings); err != nil {
			return err
		}
		if settings.Gap == 0 && bytes.ContainsRune(given["gap"], '0') {
			return service.Invalid(`gap cannot be 0; "" means the default, and "1ms" is next to none`)
		}
		return nil
	})
	if err != nil {
		return service.Host{}, err
	}
	return a.service.Hosts.Get(ctx, name)
}

func (a hostAPI) resume(ctx context.Context, c *bareCall) (service.Host, error) {
	name, err := service.HostName(c.path("name"))
	if err != nil {
		return service.Host{}, err
	}
	if err := a.service.Hosts.Resume(ctx, name); err != nil {
		return service.Host{}, err
	}
	return a.service.Hosts.Get(ctx, name)
}
