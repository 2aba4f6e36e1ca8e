package api

import (
	"context"

	"feedweir/web/service"
)

type sharingAPI struct{ *API }

func (a sharingAPI) endpoints() []endpoint {
	sharing := a.service.Sharing
	return []endpoint{
		typed("POST /api/v1/feeds/{id}/new-address", operation{id: "replaceFeedAddress", summary: "Replace a feed's proxy_url"}, a.replaceFeedAddress),
		typed("POST /api/v1/views/{id}/new-address", operation{id: "replaceViewAddress", summary: "Replace a view's proxy_url"}, a.replaceViewAddress),
		typed("POST /api/v1/new-addresses", operation{
			id: "replaceAllAddresses", summary: "Replace the proxy_url of every feed and view", inTurn: true,
		}, a.replaceAll),
		typed("GET /api/v1/send-back", operation{
			id: "getSendBack", summary: "Count the feeds whose readers are sent to their publishers", inTurn: true,
		}, bare(sharing.SendBackState)),
		typed("POST /api/v1/send-back", operation{
			id: "sendBack", summary: "Send the readers of all public feeds to their publishers, by 307", inTurn: true,
		}, bare(sharing.SendBack)),
		typed("POST /api/v1/send-back/confirm", operation{
			id: "confirmSendBack", summary: "Turn those redirects into 301s, which readers never forget", inTurn: true,
		}, bare(sharing.ConfirmSendBack)),
		typed("DELETE /api/v1/send-back", operation{
			id: "cancelSendBack", summary: "End the redirects that are not confirmed", inTurn: true,
		}, bare(sharing.CancelSendBack)),
	}
}

// bare makes a handler of an action that takes nothing.
func bare[Reply any](do func(context.Context) (Reply, error)) func(context.Context, *bareCall) (Reply, error) {
	return func(ctx context.Context, _ *bareCall) (Reply, error) { return do(ctx) }
}

func (a sharingAPI) replaceFeedAddress(ctx context.Context, c *bareCall) (service.Feed, error) {
	feed, err := a.service.Feeds.Get(ctx, c.path("id"))
	if err != nil {
		return service.Feed{}, err
	}
	feed, err = a.service.Sharing.ReplaceAddress(ctx, feed.ID)
	if err != nil {
		return service.Feed{}, err
	}
	return a.service.Feeds.Describe(ctx, &feed)
}

func (a sharingAPI) replaceViewAddress(ctx context.Context, c *bareCall) (service.View, error) {
	view, err := a.service.Views.Get(ctx, c.path("id"))
	if err != nil {
		return view, err
	}
	if _, err := a.service.Sharing.ReplaceAddress(ctx, view.ID); err != nil {
		return view, err
	}
	return a.service.Views.Get(ctx, view.ID)
}

type replacedAddresses struct {
	Replaced int `json:"replaced"`
}

func (a sharingAPI) replaceAll(ctx context.Context, _ *bareCall) (replacedAddresses, error) {
	count, err := a.service.Sharing.ReplaceAllAddresses(ctx)
	return replacedAddresses{count}, err
}
