package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/web/internal/mask"
	"feedweir/web/internal/words"
)

// WebhookState says whether a webhook is being sent its events.
type WebhookState string

const (
	webhookActive   WebhookState = "active"
	webhookFailing  WebhookState = "failing"
	webhookDisabled WebhookState = "disabled"
)

func stateOfWebhook(hook *push.Webhook) WebhookState {
	switch {
	case hook.Disabled != "":
		return webhookDisabled
	case hook.Failures > 0:
		return webhookFailing
	default:
		return webhookActive
	}
}

// Webhook is a webhook's settings and progress.
type Webhook struct {
	ID string `json:"id"`
	WebhookSettings
	Secret  string       `json:"secret,omitempty" doc:"whsec_…, only when it is made."`
	Created time.Time    `json:"created"`
	State   WebhookState `json:"state" enum:"active,failing,disabled"`
	Enabled bool         `json:"enabled"`
	Problem string       `json:"problem,omitempty"`

	Cursor      string    `json:"cursor" doc:"How far it has been delivered."`
	LagSeconds  float64   `json:"lag_seconds" doc:"How long its oldest undelivered event has waited."`
	Pending     *int      `json:"pending,omitempty" doc:"Events that wait, of the log's next 100,000. Not in lists."`
	Failures    int       `json:"failures" doc:"In a row."`
	NextAttempt time.Time `json:"next_attempt,omitzero"`

	Attempts []WebhookAttempt `json:"attempts" doc:"The last 20, newest first."`

	paused bool // by the operator
}

// WebhookAttempt is one request to a receiver.
type WebhookAttempt struct {
	At      time.Time           `json:"at"`
	ID      string              `json:"webhook_id,omitempty"`
	Type    changelog.EventType `json:"type,omitempty"`
	Events  int                 `json:"events" doc:"More than one in a summary."`
	OK      bool                `json:"ok"`
	Status  int                 `json:"status,omitempty"`
	Millis  int64               `json:"took_ms"`
	Problem string              `json:"problem,omitempty"`
}

func viewAttempt(a push.WebhookAttempt) WebhookAttempt {
	return WebhookAttempt{a.At, a.ID, a.Type, a.Events, a.Problem == "", a.Status, a.Took.Milliseconds(), a.Problem}
}

// hideWebhookURL hides the last name in a chat's path too: knowing an ntfy topic is the right to use it.
func hideWebhookURL(settings push.WebhookSettings) string {
	u, err := url.Parse(settings.URL)
	if err != nil || settings.Format == push.FormatJSON {
		return mask.URL(settings.URL)
	}
	return u.Scheme + "://" + u.Host + "/" + mask.Hidden
}

func requestOf(settings push.WebhookSettings) WebhookSettings {
	request := WebhookSettings{settings.Name, hideWebhookURL(settings), settings.Format, []string{}, append([]string{}, settings.Filter.Feeds...), []FolderText{}}
	for _, kind := range settings.Filter.Types {
		request.Types = append(request.Types, string(kind))
	}
	for _, folder := range settings.Filter.Folders {
		request.Folders = append(request.Folders, FolderText(feeds.FormatFolder(folder)))
	}
	return request
}

func (s *WebhookService) viewWebhook(hook *push.Webhook) Webhook {
	view := Webhook{
		ID: hook.ID, WebhookSettings: requestOf(hook.Settings), Created: hook.Created, State: stateOfWebhook(hook), Enabled: hook.Disabled == "",
		Problem: hook.Disabled, Cursor: hook.Delivered.String(), Failures: hook.Failures, Attempts: []WebhookAttempt{}, paused: hook.Paused(),
		LagSeconds: hook.Lag(s.store.Now()).Round(time.Millisecond).Seconds(),
	}
	for _, attempt := range hook.Attempts {
		view.Attempts = append(view.Attempts, viewAttempt(attempt))
		if hook.Failures > 0 {
			view.Problem = cmp.Or(view.Problem, attempt.Problem)
		}
	}
	if hook.Owed() && view.Enabled && hook.Claim == 0 {
		view.NextAttempt = hook.Next
	}
	return view
}

// Title is what the pages call the webhook.
func (v Webhook) Title() string { return cmp.Or(v.Name, feeds.HostOf(v.URL), v.ID) }

// Behind puts the lag in words, or is empty if there is none.
func (v Webhook) Behind() string {
	if v.LagSeconds < 1 {
		return ""
	}
	return words.Roughly(time.Duration(v.LagSeconds) * time.Second)
}

// Describe also counts the events that wait.
func (s *WebhookService) Describe(ctx context.Context, hook *push.Webhook) (Webhook, error) {
	view := s.viewWebhook(hook)
	view.Pending = new(0)
	if !hook.Owed() {
		return view, nil
	}
	backlog, err := s.store.Events.CountEvents(ctx, hook.Delivered, hook.Settings.Filter)
	if errors.Is(err, changelog.ErrCursorExpired) {
		backlog, err = s.store.Events.CountEvents(ctx, changelog.Cursor{}, hook.Settings.Filter)
	}
	view.Pending = &backlog.Events
	return view, err
}

// List returns the newest first.
func (s *WebhookService) List(ctx context.Context) ([]Webhook, error) {
	views := []Webhook{}
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return nil, err
		}
		views = append(views, s.viewWebhook(&hook))
	}
	slices.SortFunc(views, func(a, b Webhook) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
	return views, nil
}

// webhookWarnings tells the overview of the webhooks that were given up on.
func (s *WebhookService) webhookWarnings(ctx context.Context) (warnings []string, _ error) {
	views, err := s.List(ctx)
	for _, view := range views {
		if !view.Enabled && !view.paused {
			warnings = append(warnings, "The webhook “"+view.Title()+"” is disabled. "+view.Problem)
		}
	}
	return warnings, err
}

// Get returns a webhook in full.
func (s *WebhookService) Get(ctx context.Context, id string) (Webhook, error) {
	hook, err := s.store.Push.Webhook(ctx, id)
	if err != nil {
		return Webhook{}, err
	}
	return s.Describe(ctx, &hook)
}
