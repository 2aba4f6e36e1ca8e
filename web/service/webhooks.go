package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"feedweir/store/feeds"
	"feedweir/store/push"
)

// WebhookService makes, tests and changes webhooks.
type WebhookService struct{ *Service }

// WebhookFormats lists the formats, the default first.
func WebhookFormats() []push.WebhookFormat {
	return []push.WebhookFormat{push.FormatJSON, push.FormatNtfy, push.FormatSlack, push.FormatDiscord}
}

// WebhookSettings are a webhook's settings, as they are written.
type WebhookSettings struct {
	Name     string             `json:"name"`
	URL      string             `json:"url" doc:"A login in it, and the path of a chat's, read as ***. Sending that back keeps them."`
	Format   push.WebhookFormat `json:"format"`
	Types    []string           `json:"types" doc:"None means all; for a chat, entry.new and feed.*."`
	Feeds    []string           `json:"feeds" doc:"Ids or addresses of feeds or views. A private feed is sent only if it is named here."`
	Folders  []FolderText       `json:"folders" doc:"Like News / Local."`
	AllFeeds bool               `json:"all_feeds" doc:"All public feeds too, beside feeds and folders. Without either of those it gets them anyway."`
	Key      string             `json:"key" doc:"A key's id. The webhook then sends what that key sees, and ends with it."`
	Headers  []Header           `json:"headers" doc:"Extra request headers. Their values read as ***. Sending that back keeps them."`
}

// webhookSettings checks a request, but not what it keeps of the settings that were.
func (s *WebhookService) webhookSettings(ctx context.Context, request *WebhookSettings, was push.WebhookSettings) (push.WebhookSettings, error) {
	settings := push.WebhookSettings{Name: tidyName(request.Name), URL: strings.TrimSpace(request.URL), Format: cmp.Or(request.Format, push.FormatJSON)}
	if utf8.RuneCountInString(settings.Name) > maxKeyName {
		return settings, AtField("name", Invalid("name may have %d characters", maxKeyName))
	}
	if !slices.Contains(WebhookFormats(), settings.Format) {
		return settings, AtField("format", Invalid("%.40q is not a format; the formats are %s", settings.Format, joined(WebhookFormats())))
	}
	if was.URL != "" && settings.URL == hideWebhookURL(was) {
		settings.URL = was.URL
	} else if err := s.checkWebhookURL(ctx, settings.URL); err != nil {
		return settings, AtField("url", err)
	}
	var err error
	settings.Headers, err = webhookHeaders(request.Headers, was, settings.URL)
	if err != nil {
		return settings, AtField("headers", err)
	}
	settings.Filter, err = s.filterOf(ctx, request, settings.Format, was.Filter)
	return settings, err
}

// webhookHeaders keeps a value that comes back hidden, unless it would go to another receiver.
func webhookHeaders(typed []Header, was push.WebhookSettings, address string) (headers push.WebhookHeaders, _ error) {
	moved := was.URL != "" && originOf(was.URL) != originOf(address)
	if moved && slices.ContainsFunc(typed, func(h Header) bool { return h.Value == hidden }) {
		return nil, Invalid("the url has another host now, so type the headers' values again, or remove them")
	}
	var stored []Header
	for _, header := range was.Headers {
		stored = append(stored, Header(header))
	}
	typed, err := unhideHeaders(typed, stored)
	if err != nil {
		return nil, err
	}
	for _, header := range typed {
		headers = append(headers, push.WebhookHeader(header))
	}
	if err := headers.Check(); err != nil {
		return nil, Invalid("%s", err)
	}
	return headers, nil
}

func (s *WebhookService) checkWebhookURL(ctx context.Context, address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.Contains(address, " "):
		return Invalid("url must be a whole http or https address, like https://example.com/hook")
	case len(address) > feeds.MaxURLLength:
		return Invalid("url may have %d bytes", feeds.MaxURLLength)
	case strings.Contains(address, hidden):
		return Invalid("url has %s where a secret was hidden; give the whole address", hidden)
	}
	if err := s.parts.Webhooks.CheckURL(ctx, address); err != nil {
		return Invalid("url cannot be used: %v", err)
	}
	return nil
}

// Create makes a webhook for the events from now on. Only its result has the secret.
func (s *WebhookService) Create(ctx context.Context, request *WebhookSettings) (Webhook, error) {
	settings, err := s.webhookSettings(ctx, request, push.WebhookSettings{})
	if err != nil {
		return Webhook{}, err
	}
	hook, err := s.store.Push.CreateWebhook(ctx, settings)
	if err != nil {
		return Webhook{}, err
	}
	return s.describeNew(ctx, &hook)
}

func (s *WebhookService) describeNew(ctx context.Context, hook *push.Webhook) (Webhook, error) {
	view, err := s.Describe(ctx, hook)
	if err != nil {
		s.log.Warn("could not check a new webhook's filter", "error", err) // its secret must still be shown
	}
	view.Secret = hook.Secret
	return view, nil
}

// PutNamed gives the webhook with a name these settings and no others, or makes it.
func (s *WebhookService) PutNamed(ctx context.Context, name string, request WebhookSettings) (_ Webhook, created bool, _ error) {
	name = tidyName(name)
	if name == "" || (request.Name != "" && tidyName(request.Name) != name) {
		return Webhook{}, false, Invalid("the name is that in the path; leave it out of the body")
	}
	request.Name = name
	var was push.WebhookSettings
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return Webhook{}, false, err
		}
		if hook.Settings.Name == name {
			was = hook.Settings
		}
	}
	settings, err := s.webhookSettings(ctx, &request, was)
	if err != nil {
		return Webhook{}, false, err
	}
	hook, created, err := s.store.Push.PutNamedWebhook(ctx, settings)
	if err != nil {
		return Webhook{}, false, err
	}
	describe := s.Describe
	if created {
		describe = s.describeNew
	}
	view, err := describe(ctx, &hook)
	return view, created, err
}

// A WebhookEdit is a webhook as it is to be.
type WebhookEdit struct {
	WebhookSettings
	Enabled *bool `json:"enabled"`
}

// Change writes a change over a webhook's settings.
func (s *WebhookService) Change(ctx context.Context, id string, change func(*WebhookEdit) error) (push.Webhook, error) {
	was, err := s.store.Push.Webhook(ctx, id)
	if err != nil {
		return was, err
	}
	edit := WebhookEdit{WebhookSettings: requestOf(was.Settings)}
	if err := change(&edit); err != nil {
		return was, err
	}
	settings, err := s.webhookSettings(ctx, &edit.WebhookSettings, was.Settings)
	if err != nil {
		return was, err
	}
	return s.store.Push.ChangeWebhook(ctx, was.ID, func(hook *push.Webhook) error {
		hook.Configure(settings)
		switch {
		case edit.Enabled == nil:
		case *edit.Enabled:
			hook.Restart()
		default:
			hook.Pause()
		}
		return nil
	})
}

// A ReplayRequest names where to go on from, in one way or the other.
type ReplayRequest struct {
	Since string `json:"since"`
	After string `json:"after"`
}

// Replay has a webhook go on from another place in the log. A paused one stays paused.
func (s *WebhookService) Replay(ctx context.Context, id string, request ReplayRequest) (push.Webhook, error) {
	hook, err := s.replay(ctx, id, request)
	if errors.Is(err, push.ErrFutureReplay) {
		err = Invalid("%s", err)
	}
	return hook, AtField("since", cursorProblem(err))
}

func (s *WebhookService) replay(ctx context.Context, id string, request ReplayRequest) (push.Webhook, error) {
	if (request.Since == "") == (request.After == "") {
		return push.Webhook{}, Invalid("give either since, which is a time, or after, which is a cursor or now")
	}
	if request.After != "" {
		from, err := s.Events.parseCursor(ctx, "after", request.After)
		if err != nil {
			return push.Webhook{}, err
		}
		return s.store.Push.ReplayWebhook(ctx, id, from)
	}
	since, ok := parseMoment(request.Since, s.store.Now())
	if !ok {
		return push.Webhook{}, Invalid("since must be a time like 2026-01-31T09:00:00Z, a day, or how long ago, like 2 hours")
	}
	return s.store.Push.ReplayWebhookSince(ctx, id, since)
}

// parseMoment takes a time without a zone to be in UTC.
func parseMoment(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return moment, true
		}
	}
	var ago Interval
	err := ago.UnmarshalText([]byte(strings.TrimSuffix(strings.TrimSuffix(text, "ago"), "now")))
	return now.Add(-time.Duration(ago)), err == nil && text != ""
}

// Test sends a test event at once.
func (s *WebhookService) Test(ctx context.Context, id string) (WebhookAttempt, error) {
	attempt, err := s.parts.Webhooks.Test(ctx, id)
	return viewAttempt(attempt), err
}

// Remove also drops the events that wait for it.
func (s *WebhookService) Remove(ctx context.Context, id string) error {
	return s.store.Push.DeleteWebhook(ctx, id)
}
