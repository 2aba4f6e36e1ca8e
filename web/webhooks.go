package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/web/internal/mask"
)

// Webhooks reaches receivers. In the daemon it is a websub.Webhooks.
type Webhooks interface {
	// CheckURL refuses an address with a *store.Failure.
	CheckURL(ctx context.Context, address string) error
	Test(ctx context.Context, id string) (push.WebhookAttempt, error)
}

func webhookFormats() []push.WebhookFormat {
	return []push.WebhookFormat{push.FormatJSON, push.FormatNtfy, push.FormatSlack, push.FormatDiscord}
}

// A webhookRequest is a webhook's settings, as they are written.
type webhookRequest struct {
	Name    string             `json:"name"`
	URL     string             `json:"url"`
	Format  push.WebhookFormat `json:"format"`
	Types   []string           `json:"types"`
	Feeds   []string           `json:"feeds"`
	Folders []folderText       `json:"folders"`
}

// A folderText names a folder, as "News / Local". It may also be given as a feed's settings have it, as a list of names.
type folderText string

func (f *folderText) UnmarshalJSON(text []byte) error {
	var path []string
	if json.Unmarshal(text, &path) == nil {
		*f = folderText(folderName(path))
		return nil
	}
	return json.Unmarshal(text, (*string)(f))
}

// webhookSettings checks a request, but not what it keeps of the settings that were.
func (s *Server) webhookSettings(ctx context.Context, request *webhookRequest, was push.WebhookSettings) (push.WebhookSettings, error) {
	settings := push.WebhookSettings{Name: tidyName(request.Name), URL: strings.TrimSpace(request.URL), Format: cmp.Or(request.Format, push.FormatJSON)}
	if utf8.RuneCountInString(settings.Name) > maxKeyName {
		return settings, atField("name", invalid("name may have %d characters", maxKeyName))
	}
	if !slices.Contains(webhookFormats(), settings.Format) {
		return settings, atField("format", invalid("%.40q is not a format; the formats are %s", settings.Format, joined(webhookFormats())))
	}
	if was.URL != "" && settings.URL == hideWebhookURL(was) {
		settings.URL = was.URL
	} else if err := s.checkWebhookURL(ctx, settings.URL); err != nil {
		return settings, atField("url", err)
	}
	types, folders := request.Types, make([]string, len(request.Folders))
	if len(types) == 0 && settings.Format != push.FormatJSON {
		types = []string{string(changelog.EntryNew), "feed.*"} // people do not want to hear of every edit
	}
	for i, folder := range request.Folders {
		folders[i] = string(folder)
	}
	var err error
	if settings.Filter, err = parseEventFilter(types, request.Feeds, folders); err != nil {
		return settings, err
	}
	added := slices.DeleteFunc(slices.Clone(settings.Filter.Feeds), func(id string) bool { return slices.Contains(was.Filter.Feeds, id) })
	return settings, s.checkFeeds(ctx, added)
}

func (s *Server) checkWebhookURL(ctx context.Context, address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || strings.Contains(address, " "):
		return invalid("url must be a whole http or https address, like https://example.com/hook")
	case len(address) > feeds.MaxURLLength:
		return invalid("url may have %d bytes", feeds.MaxURLLength)
	case strings.Contains(address, mask.Hidden):
		return invalid("url has %s where a secret was hidden; give the whole address", mask.Hidden)
	}
	if err := s.parts.Webhooks.CheckURL(ctx, address); err != nil {
		return invalid("url cannot be used: %v", err)
	}
	return nil
}

func (s *Server) makeWebhook(r *http.Request, request *webhookRequest) (push.Webhook, error) {
	settings, err := s.webhookSettings(r.Context(), request, push.WebhookSettings{})
	if err != nil {
		return push.Webhook{}, err
	}
	hook, err := s.store.Push.CreateWebhook(r.Context(), settings)
	if errors.Is(err, push.ErrTooManyWebhooks) {
		err = &problem{http.StatusForbidden, err.Error()}
	}
	return hook, err
}

// A webhookEdit is a webhook as it is to be.
type webhookEdit struct {
	webhookRequest
	Enabled *bool `json:"enabled"`
}

func (s *Server) editWebhook(r *http.Request, change func(*webhookEdit) error) (push.Webhook, error) {
	was, err := s.store.Push.Webhook(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return was, err
	}
	edit := webhookEdit{webhookRequest: requestOf(was.Settings)}
	if err := change(&edit); err != nil {
		return was, err
	}
	settings, err := s.webhookSettings(r.Context(), &edit.webhookRequest, was.Settings)
	if err != nil {
		return was, err
	}
	return s.store.Push.ChangeWebhook(r.Context(), was.ID, func(hook *push.Webhook) error {
		mended := hook.Disabled == "" && (settings.URL != hook.Settings.URL || settings.Format != hook.Settings.Format)
		switch hook.Settings = settings; {
		case edit.Enabled != nil && !*edit.Enabled:
			hook.Disabled = cmp.Or(hook.Disabled, pausedByOperator)
		case edit.Enabled != nil || mended:
			hook.Restart()
		}
		return nil
	})
}

const pausedByOperator = "The operator paused it."

// A replayRequest names where to go on from, in one way or the other.
type replayRequest struct {
	Since string `json:"since"`
	After string `json:"after"`
}

func (s *Server) replay(r *http.Request, request replayRequest) (hook push.Webhook, err error) {
	var from changelog.Cursor
	switch since, ok := parseMoment(request.Since, s.store.Now()); {
	case (request.Since == "") == (request.After == ""):
		err = invalid("give either since, which is a time, or after, which is a cursor or now")
	case request.After != "":
		from, err = s.parseCursor(r.Context(), "after", request.After)
	case !ok:
		err = invalid("since must be a time like 2026-01-31T09:00:00Z, a day, or how long ago, like 2 hours")
	default:
		from, err = s.store.Events.CursorAt(r.Context(), since)
	}
	if err == nil {
		hook, err = s.store.Push.ReplayWebhook(r.Context(), mux.Vars(r)["id"], from)
	}
	return hook, atField("since", cursorProblem(err))
}

// parseMoment takes a time without a zone to be in UTC.
func parseMoment(text string, now time.Time) (time.Time, bool) {
	text = strings.TrimSpace(text)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if moment, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return moment, true
		}
	}
	var ago interval
	err := ago.UnmarshalText([]byte(strings.TrimSuffix(strings.TrimSuffix(text, "ago"), "now")))
	return now.Add(-time.Duration(ago)), err == nil && text != ""
}
