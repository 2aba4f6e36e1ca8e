package web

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
)

type webhookState string

const (
	webhookActive   webhookState = "active"
	webhookFailing  webhookState = "failing"
	webhookDisabled webhookState = "disabled"
)

func stateOfWebhook(hook *push.Webhook) webhookState {
	switch {
	case hook.Disabled != "":
		return webhookDisabled
	case hook.Failures > 0:
		return webhookFailing
	default:
		return webhookActive
	}
}

type webhookView struct {
	ID string `json:"id"`
	webhookRequest
	Secret  string       `json:"secret,omitempty"` // only when it was just made
	Created time.Time    `json:"created"`
	State   webhookState `json:"state"`
	Enabled bool         `json:"enabled"`
	Problem string       `json:"problem,omitempty"`

	Cursor      string    `json:"cursor"`
	LagSeconds  float64   `json:"lag_seconds"`
	Pending     *int      `json:"pending,omitempty"`
	Failures    int       `json:"failures"`
	NextAttempt time.Time `json:"next_attempt,omitzero"`

	Attempts []attemptView `json:"attempts"`
}

type attemptView struct {
	At      time.Time           `json:"at"`
	ID      string              `json:"webhook_id,omitempty"`
	Type    changelog.EventType `json:"type,omitempty"`
	Events  int                 `json:"events"`
	OK      bool                `json:"ok"`
	Status  int                 `json:"status,omitempty"`
	Millis  int64               `json:"took_ms"`
	Problem string              `json:"problem,omitempty"`
}

func viewAttempt(a push.WebhookAttempt) attemptView {
	return attemptView{a.At, a.ID, a.Type, a.Events, a.Problem == "", a.Status, a.Took.Milliseconds(), a.Problem}
}

// hideWebhookURL hides the last name in a chat's path too: knowing an ntfy topic is the right to use it.
func hideWebhookURL(settings push.WebhookSettings) string {
	u, err := url.Parse(settings.URL)
	if err != nil || settings.Format == push.FormatJSON {
		return mask.URL(settings.URL)
	}
	return u.Scheme + "://" + u.Host + "/" + mask.Hidden
}

func requestOf(settings push.WebhookSettings) webhookRequest {
	request := webhookRequest{settings.Name, hideWebhookURL(settings), settings.Format, []string{}, append([]string{}, settings.Filter.Feeds...), []folderText{}}
	for _, kind := range settings.Filter.Types {
		request.Types = append(request.Types, string(kind))
	}
	for _, folder := range settings.Filter.Folders {
		request.Folders = append(request.Folders, folderText(folderName(folder)))
	}
	return request
}

func (s *Server) viewWebhook(hook *push.Webhook) webhookView {
	view := webhookView{
		ID: hook.ID, webhookRequest: requestOf(hook.Settings), Created: hook.Created, State: stateOfWebhook(hook), Enabled: hook.Disabled == "",
		Problem: hook.Disabled, Cursor: hook.Delivered.String(), Failures: hook.Failures, Attempts: []attemptView{},
		LagSeconds: hook.Lag(s.store.Now()).Round(time.Millisecond).Seconds(),
	}
	for _, attempt := range hook.Attempts {
		if view.Attempts = append(view.Attempts, viewAttempt(attempt)); hook.Failures > 0 {
			view.Problem = cmp.Or(view.Problem, attempt.Problem)
		}
	}
	if hook.Owed() && view.Enabled && hook.Claim == 0 {
		view.NextAttempt = hook.Next
	}
	return view
}

// Title is what the pages call the webhook.
func (v webhookView) Title() string { return cmp.Or(v.Name, feeds.HostOf(v.URL), v.ID) }

// Behind puts the lag in words, or is empty if there is none.
func (v webhookView) Behind() string {
	if v.LagSeconds < 1 {
		return ""
	}
	return roughly(time.Duration(v.LagSeconds) * time.Second)
}

// viewWebhookInFull also counts the events that wait.
func (s *Server) viewWebhookInFull(ctx context.Context, hook *push.Webhook) (webhookView, error) {
	view := s.viewWebhook(hook)
	if view.Pending = new(0); !hook.Owed() {
		return view, nil
	}
	backlog, err := s.store.Events.CountEvents(ctx, hook.Delivered, hook.Settings.Filter)
	if errors.Is(err, changelog.ErrCursorExpired) {
		backlog, err = s.store.Events.CountEvents(ctx, changelog.Cursor{}, hook.Settings.Filter)
	}
	view.Pending = &backlog.Events
	return view, err
}

func (s *Server) listWebhooks(ctx context.Context) ([]webhookView, error) {
	views := []webhookView{}
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return nil, err
		}
		views = append(views, s.viewWebhook(&hook))
	}
	slices.SortFunc(views, func(a, b webhookView) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
	return views, nil
}

// webhookWarnings tells the overview of the webhooks that were given up on.
func (s *Server) webhookWarnings(ctx context.Context) (warnings []string, _ error) {
	views, err := s.listWebhooks(ctx)
	for _, view := range views {
		if !view.Enabled && view.Problem != pausedByOperator {
			warnings = append(warnings, "The webhook “"+view.Title()+"” is disabled. "+view.Problem)
		}
	}
	return warnings, err
}
