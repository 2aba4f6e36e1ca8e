package service

import (
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
)

// A SetAsideEvent is one that a receiver refused, while it took the next.
type SetAsideEvent struct {
	ID        string              `json:"id"`
	Type      changelog.EventType `json:"type"`
	Source    string              `json:"source,omitempty" doc:"The title of its feed."`
	Title     string              `json:"title,omitempty"`
	At        time.Time           `json:"at" doc:"When it was last refused."`
	Status    int                 `json:"status,omitempty"`
	Problem   string              `json:"problem" doc:"With the receiver's reason, if it gave one."`
	Resending bool                `json:"resending" doc:"It waits to be sent again."`
}

// SetAside lists the events that a webhook has set aside, newest first.
func (s *WebhookService) SetAside(ctx context.Context, id string) ([]SetAsideEvent, error) {
	hook, err := s.store.Push.Webhook(ctx, id)
	if err != nil {
		return nil, err
	}
	refused, err := s.store.Push.RefusedEvents(ctx, hook.ID)
	list := []SetAsideEvent{}
	for _, event := range refused {
		list = append(list, SetAsideEvent{
			ID: event.ID.String(), Type: event.Type, Source: event.Source, Title: event.Title,
			At: event.Attempt.At, Status: event.Attempt.Status, Problem: event.Attempt.Problem, Resending: hook.Resending(event.ID),
		})
	}
	return list, err
}

// Resend has an event that was set aside sent again, under a new id that sorts last.
func (s *WebhookService) Resend(ctx context.Context, id, eventID string) (push.Webhook, error) {
	event, err := changelog.ParseCursor(eventID)
	if err != nil {
		return push.Webhook{}, db.ErrNotFound
	}
	return s.store.Push.ResendEvent(ctx, id, event)
}

// Dismiss takes an event off the list of those that were set aside.
func (s *WebhookService) Dismiss(ctx context.Context, id, eventID string) error {
	event, err := changelog.ParseCursor(eventID)
	if err != nil {
		return db.ErrNotFound
	}
	_, err = s.store.Push.DismissEvent(ctx, id, event)
	return err
}
