package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"feedweir/store/access"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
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

	SetAside  int      `json:"set_aside" doc:"Events that the receiver refused, and that can be sent again."`
	Inherited bool     `json:"inherited,omitempty" doc:"It names the private feeds that it had before the upgrade."`
	Warnings  []string `json:"warnings,omitempty" doc:"Parts of its filter that match nothing. Not in lists."`

	Attempts []WebhookAttempt `json:"attempts" doc:"The last 20, newest first."`

	paused bool // by the operator
}

// WebhookAttempt is one request to a receiver.
type WebhookAttempt struct {
	At        time.Time           `json:"at"`
	ID        string              `json:"webhook_id,omitempty"`
	Type      changelog.EventType `json:"type,omitempty"`
	Events    int                 `json:"events" doc:"More than one in a summary."`
	OK        bool                `json:"ok"`
	Status    int                 `json:"status,omitempty"`
	Millis    int64               `json:"took_ms"`
	Problem   string              `json:"problem,omitempty"`
	Shortened bool                `json:"shortened,omitempty" doc:"The event was sent without its long fields, after a 413."`
}

func viewAttempt(a push.WebhookAttempt) WebhookAttempt {
	return WebhookAttempt{a.At, a.ID, a.Type, a.Events, a.Problem == "", a.Status, a.Took.Milliseconds(), a.Problem, a.Shortened}
}

// hideWebhookURL hides a login, and a chat's path: to know that is the right to post there.
func hideWebhookURL(settings push.WebhookSettings) string {
	u, err := url.Parse(settings.URL)
	if err != nil || settings.Format == push.FormatJSON {
		return hideLogin(settings.URL)
	}
	return u.Scheme + "://" + u.Host + "/" + hidden
}

func requestOf(settings push.WebhookSettings) WebhookSettings {
	filter := &settings.Filter
	request := WebhookSettings{
		Name: settings.Name, URL: hideWebhookURL(settings), Format: settings.Format, Types: []string{}, Headers: []Header{},
		Feeds: append([]string{}, filter.Feeds...), Folders: folderTexts(filter.Folders), AllFeeds: filter.AllFeeds, Key: filter.Key,
	}
	for _, kind := range filter.Types {
		request.Types = append(request.Types, string(kind))
	}
	for _, header := range settings.Headers {
		request.Headers = append(request.Headers, Header{header.Name, hide(header.Value)})
	}
	return request
}

func (s *WebhookService) viewWebhook(hook *push.Webhook) Webhook {
	view := Webhook{
		ID: hook.ID, WebhookSettings: requestOf(hook.Settings), Created: hook.Created, State: stateOfWebhook(hook), Enabled: hook.Disabled == "",
		Problem: hook.Disabled, Cursor: hook.Delivered.String(), Failures: hook.Failures, Attempts: []WebhookAttempt{}, paused: hook.Paused(),
		SetAside: hook.SetAside, Inherited: hook.Settings.Filter.Inherited,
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

// Describe also counts the events that wait, and checks the filter.
func (s *WebhookService) Describe(ctx context.Context, hook *push.Webhook) (Webhook, error) {
	view := s.viewWebhook(hook)
	view.Pending = new(len(hook.Resends))
	var err error
	view.Warnings, err = s.filterWarnings(ctx, &view.WebhookSettings)
	if err != nil || !hook.Owed() {
		return view, err
	}
	backlog, err := s.store.Events.CountEvents(ctx, hook.Delivered, hook.Settings.Filter)
	if errors.Is(err, changelog.ErrCursorExpired) {
		backlog, err = s.store.Events.CountEvents(ctx, changelog.Cursor{}, hook.Settings.Filter)
	}
	if errors.Is(err, access.ErrRevoked) || errors.Is(err, access.ErrScope) {
		return view, nil // its key sees nothing
	}
	*view.Pending += backlog.Events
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

// OfKey returns the webhooks that send what a key sees.
func (s *WebhookService) OfKey(ctx context.Context, keyID string) ([]Webhook, error) {
	all, err := s.List(ctx)
	return slices.DeleteFunc(all, func(hook Webhook) bool { return hook.Key != keyID }), err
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
