package web

import (
	"net/http"

	"github.com/gorilla/mux"

	"feedweir/store/push"
)

func (s *Server) getWebhooks(w http.ResponseWriter, r *http.Request) error {
	views, err := s.listWebhooks(r.Context())
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, struct {
		Webhooks []webhookView `json:"webhooks"`
	}{views})
}

func (s *Server) postWebhook(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[webhookRequest](w, r)
	if err != nil {
		return err
	}
	hook, err := s.makeWebhook(r, &request)
	if err != nil {
		return err
	}
	view := s.viewWebhook(&hook)
	view.Secret = hook.Secret
	w.Header().Set("Location", s.prefix()+"/api/v1/webhooks/"+hook.ID)
	return writeJSON(w, http.StatusCreated, view)
}

// webhookReply answers with the outcome of an operation on a webhook.
func (s *Server) webhookReply(w http.ResponseWriter, r *http.Request, hook *push.Webhook, err error) error {
	if err != nil {
		return err
	}
	view, err := s.viewWebhookInFull(r.Context(), hook)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, view)
}

func (s *Server) getWebhook(w http.ResponseWriter, r *http.Request) error {
	hook, err := s.store.Push.Webhook(r.Context(), mux.Vars(r)["id"])
	return s.webhookReply(w, r, &hook, err)
}

func (s *Server) patchWebhook(w http.ResponseWriter, r *http.Request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	hook, err := s.editWebhook(r, func(edit *webhookEdit) error { return decodeJSON(body, edit) })
	return s.webhookReply(w, r, &hook, err)
}

func (s *Server) postReplay(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[replayRequest](w, r)
	if err != nil {
		return err
	}
	hook, err := s.replay(r, request)
	return s.webhookReply(w, r, &hook, err)
}

func (s *Server) testWebhook(w http.ResponseWriter, r *http.Request) (attemptView, error) {
	allowTime(w, formTime)
	attempt, err := s.parts.Webhooks.Test(r.Context(), mux.Vars(r)["id"])
	return viewAttempt(attempt), err
}

func (s *Server) postWebhookTest(w http.ResponseWriter, r *http.Request) error {
	attempt, err := s.testWebhook(w, r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, attempt)
}

func (s *Server) deleteWebhook(w http.ResponseWriter, r *http.Request) error {
	err := s.store.Push.DeleteWebhook(r.Context(), mux.Vars(r)["id"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
