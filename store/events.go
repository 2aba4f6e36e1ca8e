package store

import (
	"context"
	"time"

	"feedweir/store/internal/accounts"
	"feedweir/store/internal/changelog"
	"feedweir/store/internal/events"
	"feedweir/store/internal/push"
)

// The change log as programs read it, and the webhooks that are sent it.
type (
	Cursor      = changelog.Cursor
	EventType   = changelog.EventType
	LogEvent    = events.Event
	EventFilter = events.Filter
	EventQuery  = events.Query
	EventPage   = events.Page
	Follower    = events.Follower
	Alert       = events.Alert

	Webhook         = push.Webhook
	WebhookSettings = push.WebhookSettings
	WebhookFormat   = push.WebhookFormat
	WebhookDelivery = push.WebhookDelivery
	WebhookAttempt  = push.WebhookAttempt
	WebhookResult   = push.WebhookResult

	Scopes = accounts.Scopes
)

// The types of events, the formats of webhooks, and the scopes of keys.
const (
	EntryNew       = changelog.EntryNew
	EntryUpdated   = changelog.EntryUpdated
	EntryRetracted = changelog.EntryRetracted
	FeedFailing    = changelog.FeedFailing
	FeedRecovered  = changelog.FeedRecovered
	FeedGone       = changelog.FeedGone
	FeedMoved      = changelog.FeedMoved
	FeedSilent     = changelog.FeedSilent

	FormatJSON    = push.FormatJSON
	FormatNtfy    = push.FormatNtfy
	FormatSlack   = push.FormatSlack
	FormatDiscord = push.FormatDiscord

	ScopeRead   = accounts.ScopeRead
	ScopeEvents = accounts.ScopeEvents

	TopicWebhooks = push.TopicWebhooks // a webhook's delivery is due sooner than before
)

// The errors of cursors and webhooks.
var (
	ErrBadCursor       = changelog.ErrBadCursor
	ErrCursorExpired   = changelog.ErrCursorExpired
	ErrCursorAhead     = changelog.ErrCursorAhead
	ErrTooManyWebhooks = push.ErrTooManyWebhooks
)

// EventTypes lists every type of event that is logged.
func EventTypes() []EventType {
	return []EventType{EntryNew, EntryUpdated, EntryRetracted, FeedFailing, FeedRecovered, FeedGone, FeedMoved, FeedSilent}
}

// ParseCursor reads a cursor, or the id of an event.
func ParseCursor(text string) (Cursor, error) { return changelog.ParseCursor(text) }

// SampleEvent returns an event with which to test a receiver.
func SampleEvent(now time.Time) (LogEvent, error) { return events.Sample(now) }

// VisitFollowed counts feeds as read if webhooks want their new entries, or programs
// have asked for them since the last call. It leaves out those that were read within fresh.
func (s *Store) VisitFollowed(ctx context.Context, fresh time.Duration) error {
	for hook, err := range s.Webhooks(ctx) {
		if err != nil {
			return err
		} else if hook.Disabled == "" {
			s.NoteReader(hook.Settings.Filter)
		}
	}
	visits, err := events.Followed(ctx, s.eventsRoom, fresh)
	if err != nil {
		return err
	}
	return s.NoteVisits(ctx, visits)
}
