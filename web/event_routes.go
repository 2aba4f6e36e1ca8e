package web

import "net/http"

const (
	eventsPath = "/api/v1/events"
	statusPath = "/status/" // followed by a token
)

// eventAPIRoutes need the password as a bearer token.
func (s *Server) eventAPIRoutes() []route {
	return []route{
		{http.MethodGet, "/api/v1/webhooks", s.getWebhooks},
		{http.MethodPost, "/api/v1/webhooks", s.postWebhook},
		{http.MethodGet, "/api/v1/webhooks/{id}", s.getWebhook},
		{http.MethodPatch, "/api/v1/webhooks/{id}", s.patchWebhook},
		{http.MethodDelete, "/api/v1/webhooks/{id}", s.deleteWebhook},
		{http.MethodPost, "/api/v1/webhooks/{id}/test", s.postWebhookTest},
		{http.MethodPost, "/api/v1/webhooks/{id}/replay", s.postReplay},
	}
}

// eventPageRoutes need a login.
func (s *Server) eventPageRoutes() []route {
	return []route{
		{http.MethodGet, webhooksPath, s.webhooksPage},
		{http.MethodPost, webhooksPath, s.submitWebhook},
		{http.MethodGet, webhooksPath + "/{id}", s.webhookPage},
		{http.MethodPost, webhooksPath + "/{id}", s.submitWebhookSettings},
		{http.MethodPost, webhooksPath + "/{id}/test", s.submitWebhookTest},
		{http.MethodPost, webhooksPath + "/{id}/enable", s.submitWebhookState(true, "It goes on from where it stopped.")},
		{http.MethodPost, webhooksPath + "/{id}/pause", s.submitWebhookState(false, "")},
		{http.MethodPost, webhooksPath + "/{id}/replay", s.submitReplay},
		{http.MethodPost, webhooksPath + "/{id}/remove", s.submitWebhookRemoval},
	}
}

// selfGuardedRoutes check their own credentials.
func (s *Server) selfGuardedRoutes() []route {
	return []route{
		{http.MethodGet, eventsPath, s.getEvents},
		{http.MethodGet, statusPath + "{token}", s.getStatusFeed},
	}
}
