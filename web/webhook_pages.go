package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
)

const webhooksPath = "/admin/webhooks"

// A webhookForm is the fields of a webhook's settings.
type webhookForm struct{ formView }

func (webhookForm) Formats() []push.WebhookFormat { return webhookFormats() }
func (webhookForm) Types() []changelog.EventType  { return store.EventTypes() }

// Wants reports whether a type's box is ticked.
func (f webhookForm) Wants(kind changelog.EventType) bool {
	return slices.Contains(f.Values["types"], string(kind))
}

func (q *webhookRequest) form() url.Values {
	var folders []string
	for _, folder := range q.Folders {
		folders = append(folders, string(folder))
	}
	return url.Values{
		"name": {q.Name}, "url": {q.URL}, "format": {string(q.Format)}, "types": q.Types,
		"feeds": {strings.Join(q.Feeds, "\n")}, "folders": {strings.Join(folders, "\n")},
	}
}

func webhookRequestOf(form url.Values) webhookRequest {
	request := webhookRequest{Name: form.Get("name"), URL: form.Get("url"), Format: push.WebhookFormat(form.Get("format")), Types: form["types"]}
	for _, feed := range listed(form["feeds"]) {
		request.Feeds = append(request.Feeds, feed[strings.LastIndexByte(feed, '/')+1:]) // a proxy address ends with the id
	}
	for _, folder := range lines(form.Get("folders")) {
		request.Folders = append(request.Folders, folderText(folder))
	}
	return request
}

func (s *Server) webhooksPage(w http.ResponseWriter, r *http.Request) error {
	return s.showWebhooks(w, r, url.Values{"feeds": r.URL.Query()["feed"]}, nil)
}

func (s *Server) showWebhooks(w http.ResponseWriter, r *http.Request, form url.Values, refusal error) error {
	views, err := s.listWebhooks(r.Context())
	if err != nil {
		return err
	}
	status, err := s.statusFeed(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "webhooks", page{Title: "Webhooks", Section: "webhooks", Problem: problemOf(refusal), Body: struct {
		Webhooks           []webhookView
		Form               webhookForm
		StatusFeed, Events string
	}{views, webhookForm{viewForm(form, refusal)}, status, s.base(r) + eventsPath}})
}

// submitWebhook does not redirect, as only its own reply shows the secret.
func (s *Server) submitWebhook(w http.ResponseWriter, r *http.Request) error {
	hook, err := s.makeWebhook(r, new(webhookRequestOf(r.PostForm)))
	if problemOf(err) != nil {
		return s.showWebhooks(w, r, r.PostForm, err)
	} else if err != nil {
		return err
	}
	view := s.viewWebhook(&hook)
	view.Secret, view.Pending = hook.Secret, new(0)
	return s.showWebhook(w, r, &view, view.form(), nil)
}

func (s *Server) webhookPage(w http.ResponseWriter, r *http.Request) error {
	return s.showStoredWebhook(w, r, nil)
}

// showStoredWebhook shows what was typed in place of the settings, if a form was refused.
func (s *Server) showStoredWebhook(w http.ResponseWriter, r *http.Request, refusal error) error {
	hook, err := s.store.Push.Webhook(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	view, err := s.viewWebhookInFull(r.Context(), &hook)
	if err != nil {
		return err
	}
	form := view.form()
	if r.PostForm.Has("url") {
		form = r.PostForm
	}
	return s.showWebhook(w, r, &view, form, refusal)
}

func (s *Server) showWebhook(w http.ResponseWriter, r *http.Request, view *webhookView, form url.Values, refusal error) error {
	return s.render(w, r, "webhook", page{Title: view.Title(), Section: "webhooks", Problem: problemOf(refusal), Body: struct {
		*webhookView
		Form   webhookForm
		Replay formView
	}{view, webhookForm{viewForm(form, refusal)}, viewForm(r.PostForm, refusal)}})
}

// backToWebhook ends a form of a webhook's page.
func (s *Server) backToWebhook(w http.ResponseWriter, r *http.Request, n notice, err error) error {
	if problemOf(err) != nil {
		return s.showStoredWebhook(w, r, err)
	} else if err != nil {
		return err
	}
	return s.redirectWith(w, r, webhooksPath+"/"+mux.Vars(r)["id"], n)
}

func (s *Server) submitWebhookSettings(w http.ResponseWriter, r *http.Request) error {
	_, err := s.editWebhook(r, func(edit *webhookEdit) error {
		edit.webhookRequest = webhookRequestOf(overlay(edit.form(), r.PostForm, "feeds", "folders"))
		return nil
	})
	return s.backToWebhook(w, r, notice{toneGood, "Saved."}, err)
}

func (s *Server) submitWebhookState(enabled bool, news string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		_, err := s.editWebhook(r, func(edit *webhookEdit) error {
			edit.Enabled = &enabled
			return nil
		})
		return s.backToWebhook(w, r, notice{toneGood, news}, err)
	}
}

func (s *Server) submitWebhookTest(w http.ResponseWriter, r *http.Request) error {
	attempt, err := s.testWebhook(w, r)
	outcome := notice{toneGood, "The receiver took the test."}
	if !attempt.OK {
		outcome = notice{toneBad, "The test failed. " + attempt.Problem}
	}
	return s.backToWebhook(w, r, outcome, err)
}

func (s *Server) submitReplay(w http.ResponseWriter, r *http.Request) error {
	// A blank is then refused as no time, in words that fit the form.
	_, err := s.replay(r, replayRequest{Since: cmp.Or(r.PostForm.Get("since"), " ")})
	return s.backToWebhook(w, r, notice{toneGood, "It goes on from that time."}, err)
}

func (s *Server) submitWebhookRemoval(w http.ResponseWriter, r *http.Request) error {
	hook, err := s.store.Push.Webhook(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	q := question{Consequence: "It is sent nothing more, not even the events that wait for it.", Button: "Remove", Back: webhooksPath + "/" + hook.ID}
	if sure, err := s.confirmed(w, r, page{Title: "Remove the webhook “" + s.viewWebhook(&hook).Title() + "”?", Section: "webhooks"}, q); !sure {
		return err
	}
	if err := s.store.Push.DeleteWebhook(r.Context(), hook.ID); err != nil {
		return err
	}
	return s.redirect(w, r, webhooksPath, "Removed.")
}
