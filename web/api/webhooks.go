package api

import (
	"context"
	"net/http"

	"feedweir/web/service"
)

type webhookAPI struct{ *API }

func (a webhookAPI) endpoints() []endpoint {
	return []endpoint{
		typed("GET /api/v1/webhooks", operation{id: "listWebhooks", summary: "List webhooks"}, a.list),
		typed("POST /api/v1/webhooks", operation{
			id: "makeWebhook", summary: "Make a webhook for the events from now on", status: http.StatusCreated,
		}, a.create),
		typed("GET /api/v1/webhooks/{id}", operation{id: "getWebhook", summary: "Show a webhook"}, a.get),
		typed("PATCH /api/v1/webhooks/{id}", operation{id: "changeWebhook", summary: "Change, pause or enable a webhook"}, a.change),
		typed("DELETE /api/v1/webhooks/{id}", operation{id: "removeWebhook", summary: "Remove a webhook"}, a.remove),
		typed("POST /api/v1/webhooks/{id}/test", operation{
			id: "testWebhook", summary: "Send a webhook.test event at once", timeout: longTime,
		}, a.test),
		typed("POST /api/v1/webhooks/{id}/replay", operation{id: "replayWebhook", summary: "Go on from another place in the log"}, a.replay),
		typed("PUT /api/v1/webhooks/named/{name}", operation{
			id: "putWebhook", summary: "Make the webhook with a name, or replace its settings", otherStatus: http.StatusCreated,
		}, a.putNamed),
		typed("GET /api/v1/webhooks/{id}/set-aside", operation{id: "listSetAside", summary: "List the events that its receiver refused"}, a.setAside),
		typed("POST /api/v1/webhooks/{id}/set-aside/{event}/resend", operation{
			id: "resendEvent", summary: "Send such an event again, under a new id", status: http.StatusAccepted,
		}, a.resend),
		typed("DELETE /api/v1/webhooks/{id}/set-aside/{event}", operation{id: "dismissEvent", summary: "Take such an event off the list"}, a.dismiss),
	}
}

type webhookList struct {
	Webhooks []service.Webhook `json:"webhooks"`
}

func (a webhookAPI) list(ctx context.Context, _ *bareCall) (webhookList, error) {
	hooks, err := a.service.Webhooks.List(ctx)
	return webhookList{hooks}, err
}

func (a webhookAPI) create(ctx context.Context, c *call[none, service.WebhookSettings]) (service.Webhook, error) {
	hook, err := a.service.Webhooks.Create(ctx, &c.Body)
	if err == nil {
		c.w.Header().Set("Location", a.location("/webhooks/"+hook.ID))
	}
	return hook, err
}

func (a webhookAPI) get(ctx context.Context, c *bareCall) (service.Webhook, error) {
	return a.service.Webhooks.Get(ctx, c.path("id"))
}

func (a webhookAPI) change(ctx context.Context, c *call[none, patch[service.WebhookEdit]]) (service.Webhook, error) {
	hook, err := a.service.Webhooks.Change(ctx, c.path("id"), c.Body.applyTo)
	if err != nil {
		return service.Webhook{}, err
	}
	return a.service.Webhooks.Describe(ctx, &hook)
}

func (a webhookAPI) remove(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Webhooks.Remove(ctx, c.path("id"))
}

func (a webhookAPI) test(ctx context.Context, c *bareCall) (service.WebhookAttempt, error) {
	return a.service.Webhooks.Test(ctx, c.path("id"))
}

func (a webhookAPI) replay(ctx context.Context, c *call[none, service.ReplayRequest]) (service.Webhook, error) {
	hook, err := a.service.Webhooks.Replay(ctx, c.path("id"), c.Body)
	if err != nil {
		return service.Webhook{}, err
	}
	return a.service.Webhooks.Describe(ctx, &hook)
}

func (a webhookAPI) putNamed(ctx context.Context, c *call[none, service.WebhookSettings]) (service.Webhook, error) {
	hook, created, err := a.service.Webhooks.PutNamed(ctx, c.path("name"), c.Body)
	if created {
		c.status = http.StatusCreated
		c.w.Header().Set("Location", a.location("/webhooks/"+hook.ID))
	}
	return hook, err
}

type setAsideList struct {
	Events []service.SetAsideEvent `json:"events" doc:"The last 1,000, newest first."`
}

func (a webhookAPI) setAside(ctx context.Context, c *bareCall) (setAsideList, error) {
	events, err := a.service.Webhooks.SetAside(ctx, c.path("id"))
	return setAsideList{events}, err
}

func (a webhookAPI) resend(ctx context.Context, c *bareCall) (service.Webhook, error) {
	hook, err := a.service.Webhooks.Resend(ctx, c.path("id"), c.path("event"))
	if err != nil {
		return service.Webhook{}, err
	}
	return a.service.Webhooks.Describe(ctx, &hook)
}

func (a webhookAPI) dismiss(ctx context.Context, c *bareCall) (none, error) {
	return none{}, a.service.Webhooks.Dismiss(ctx, c.path("id"), c.path("event"))
}
