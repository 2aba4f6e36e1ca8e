package admin

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type webhookPages struct{ *Site }

func (s webhookPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/webhooks", s.webhooksPage),
		s.route("POST /admin/webhooks", s.submitWebhook),
		s.route("GET /admin/webhooks/{id}", s.webhookPage),
		s.route("POST /admin/webhooks/{id}", s.submitWebhookSettings),
		s.route("POST /admin/webhooks/{id}/test", s.submitWebhookTest),
		s.route("POST /admin/webhooks/{id}/enable", s.submitWebhookState(true, "It goes on from where it stopped.")),
		s.route("POST /admin/webhooks/{id}/pause", s.submitWebhookState(false, "")),
		s.route("POST /admin/webhooks/{id}/replay", s.submitReplay),
		s.route("POST /admin/webhooks/{id}/set-aside", s.submitSetAside),
		s.route("POST /admin/webhooks/{id}/remove", s.submitWebhookRemoval),
	}
}

const webhooksPath = "/admin/webhooks"

// A webhookForm is the fields of a webhook's settings.
type webhookForm struct {
	formView
	Keys []service.Key // to choose from
}

func (webhookForm) Formats() []push.WebhookFormat { return service.WebhookFormats() }

func (webhookForm) Types() []changelog.EventType { return store.EventTypes() }

// Wants reports whether a type's box is ticked.
func (f webhookForm) Wants(kind changelog.EventType) bool {
	return slices.Contains(f.Values["types"], string(kind))
}

func (s webhookPages) formOf(ctx context.Context, values url.Values, refusal error) (webhookForm, error) {
	keys, err := s.service.Keys.List(ctx)
	chosen := values.Get("key")
	keys = slices.DeleteFunc(keys, func(key service.Key) bool { return !key.Allows("events") && key.ID != chosen })
	// Without its option, saving the form would widen a revoked key's webhook to all feeds.
	if chosen != "" && !slices.ContainsFunc(keys, func(key service.Key) bool { return key.ID == chosen }) {
		keys = append(keys, service.Key{ID: chosen, KeySettings: service.KeySettings{Name: "A revoked key"}})
	}
	return webhookForm{viewForm(values, refusal), keys}, err
}

func webhookValues(q service.WebhookSettings) url.Values {
	return url.Values{
		"name": {q.Name}, "url": {q.URL}, "format": {string(q.Format)}, "types": q.Types, "headers": {formatHeaders(q.Headers)},
		"feeds": {strings.Join(q.Feeds, "\n")}, "folders": {folderLines(q.Folders)}, "all_feeds": {formatTick(q.AllFeeds)}, "key": {q.Key},
	}
}

func webhookRequestOf(form url.Values) (service.WebhookSettings, error) {
	headers, err := parseHeaders(form.Get("headers"))
	if err != nil {
		return service.WebhookSettings{}, service.AtField("headers", service.Invalid("%s", err))
	}
	return service.WebhookSettings{
		Name: form.Get("name"), URL: form.Get("url"), Format: push.WebhookFormat(form.Get("format")), Types: form["types"], Headers: headers,
		Feeds: lines(form.Get("feeds")), Folders: foldersIn(form), AllFeeds: form.Get("all_feeds") != "", Key: form.Get("key"),
	}, nil
}

func (s webhookPages) webhooksPage(w http.ResponseWriter, r *http.Request) error {
	return s.showWebhooks(w, r, url.Values{"feeds": r.URL.Query()["feed"], "key": r.URL.Query()["key"]}, nil)
}

func (s webhookPages) showWebhooks(w http.ResponseWriter, r *http.Request, form url.Values, refusal error) error {
	views, err := s.service.Webhooks.List(r.Context())
	if err != nil {
		return err
	}
	status, err := s.service.Events.StatusURL(r.Context())
	if err != nil {
		return err
	}
	fields, err := s.formOf(r.Context(), form, refusal)
	if err != nil {
		return err
	}
	return s.render(w, r, "webhooks", page{Title: "Webhooks", Section: "webhooks", Problem: service.ProblemOf(refusal), Body: struct {
		Webhooks           []service.Webhook
		Form               webhookForm
		StatusFeed, Events string
	}{views, fields, status, s.service.Base(r.Context()) + service.EventsPath}})
}

// submitWebhook does not redirect, as only its own reply shows the secret.
func (s webhookPages) submitWebhook(w http.ResponseWriter, r *http.Request) error {
	var view service.Webhook
	request, err := webhookRequestOf(r.PostForm)
	if err == nil {
		view, err = s.service.Webhooks.Create(r.Context(), &request)
	}
	if service.ProblemOf(err) != nil {
		return s.showWebhooks(w, r, r.PostForm, err)
	} else if err != nil {
		return err
	}
	return s.showWebhook(w, r, &view, webhookValues(view.WebhookSettings), nil)
}

func (s webhookPages) webhookPage(w http.ResponseWriter, r *http.Request) error {
	return s.showStoredWebhook(w, r, nil)
}

// showStoredWebhook shows what was typed in place of the settings, if a form was refused.
func (s webhookPages) showStoredWebhook(w http.ResponseWriter, r *http.Request, refusal error) error {
	view, err := s.service.Webhooks.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	form := webhookValues(view.WebhookSettings)
	if r.PostForm.Has("url") {
		form = r.PostForm
	}
	return s.showWebhook(w, r, &view, form, refusal)
}

func (s webhookPages) showWebhook(w http.ResponseWriter, r *http.Request, view *service.Webhook, form url.Values, refusal error) error {
	fields, err := s.formOf(r.Context(), form, refusal)
	if err != nil {
		return err
	}
	refused, err := s.service.Webhooks.SetAside(r.Context(), view.ID)
	if err != nil {
		return err
	}
	return s.render(w, r, "webhook", page{Title: view.Title(), Section: "webhooks", Problem: service.ProblemOf(refusal), Body: struct {
		*service.Webhook
		Form    webhookForm
		Replay  formView
		Refused []service.SetAsideEvent
	}{view, fields, viewForm(r.PostForm, refusal), refused}})
}

// backToWebhook ends a form of a webhook's page.
func (s webhookPages) backToWebhook(w http.ResponseWriter, r *http.Request, n notice, err error) error {
	if service.ProblemOf(err) != nil {
		return s.showStoredWebhook(w, r, err)
	} else if err != nil {
		return err
	}
	return s.redirectWith(w, r, webhooksPath+"/"+mux.Vars(r)["id"], n)
}

func (s webhookPages) submitWebhookSettings(w http.ResponseWriter, r *http.Request) error {
	_, err := s.service.Webhooks.Change(r.Context(), mux.Vars(r)["id"], func(edit *service.WebhookEdit) (err error) {
		edit.WebhookSettings, err = webhookRequestOf(overlay(webhookValues(edit.WebhookSettings), r.PostForm, "feeds", "folders", "headers"))
		return err
	})
	return s.backToWebhook(w, r, notice{toneGood, "Saved."}, err)
}

func (s webhookPages) submitWebhookState(enabled bool, news string) httpio.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		_, err := s.service.Webhooks.Change(r.Context(), mux.Vars(r)["id"], func(edit *service.WebhookEdit) error {
			edit.Enabled = &enabled
			return nil
		})
		return s.backToWebhook(w, r, notice{toneGood, news}, err)
	}
}

func (s webhookPages) submitWebhookTest(w http.ResponseWriter, r *http.Request) error {
	attempt, err := s.service.Webhooks.Test(r.Context(), mux.Vars(r)["id"])
	outcome := notice{toneGood, "The receiver took the test."}
	if !attempt.OK {
		outcome = notice{toneBad, "The test failed. " + attempt.Problem}
	}
	return s.backToWebhook(w, r, outcome, err)
}

func (s webhookPages) submitReplay(w http.ResponseWriter, r *http.Request) error {
	// A blank is then refused as no time, in words that fit the form.
	hook, err := s.service.Webhooks.Replay(r.Context(), mux.Vars(r)["id"], service.ReplayRequest{Since: cmp.Or(r.PostForm.Get("since"), " ")})
	news := "It goes on from that time."
	if hook.Paused() {
		news = "It is still paused, and will go on from that time."
	}
	return s.backToWebhook(w, r, notice{toneGood, news}, err)
}

// submitSetAside sends an event again or dismisses it, by the button that was pressed.
func (s webhookPages) submitSetAside(w http.ResponseWriter, r *http.Request) error {
	id := mux.Vars(r)["id"]
	if event := r.PostForm.Get("dismiss"); event != "" {
		q := question{Consequence: "The receiver never gets it, unless you replay all events from its time on.", Button: "Dismiss", Back: webhooksPath + "/" + id}
		if sure, err := s.confirmed(w, r, page{Title: "Dismiss this event?", Section: "webhooks"}, q); !sure {
			return err
		}
		return s.backToWebhook(w, r, notice{toneGood, "Dismissed."}, s.service.Webhooks.Dismiss(r.Context(), id, event))
	}
	_, err := s.service.Webhooks.Resend(r.Context(), id, r.PostForm.Get("resend"))
	return s.backToWebhook(w, r, notice{toneGood, "It will be sent again, after the events that wait."}, err)
}

func (s webhookPages) submitWebhookRemoval(w http.ResponseWriter, r *http.Request) error {
	hook, err := s.service.Webhooks.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	q := question{Consequence: "It is sent nothing more, and its secret is lost. " + words.Sentence(words.Count(*hook.Pending+hook.SetAside, "event")+" will never reach it"), Button: "Remove", Back: webhooksPath + "/" + hook.ID}
	if sure, err := s.confirmed(w, r, page{Title: "Remove the webhook “" + hook.Title() + "”?", Section: "webhooks"}, q); !sure {
		return err
	}
	if err := s.service.Webhooks.Remove(r.Context(), hook.ID); err != nil {
		return err
	}
	return s.redirect(w, r, webhooksPath, "Removed.")
}
