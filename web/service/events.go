package service

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"feedweir/store/accounts"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/web/internal/words"
)

// EventService reads the change log and the status feed.
type EventService struct {
	*Service
	// followers counts the streams and long polls that are open.
	followers atomic.Int64
}

// EventsPath is where the API serves events.
const EventsPath = "/api/v1/events"

// maxFollowers bounds a node's streams and long polls.
const maxFollowers = 10_000

func cursorProblem(err error) error {
	switch {
	case errors.Is(err, changelog.ErrCursorExpired):
		return &Problem{Status: http.StatusGone, Detail: err.Error()}
	case errors.Is(err, changelog.ErrCursorAhead):
		return Invalid("%v", err)
	default:
		return err
	}
}

// Read returns a page of events. If there are none, it waits as long as the query allows.
func (s *EventService) Read(ctx context.Context, q EventQuery) (events.Page, error) {
	s.store.Events.NoteReader(q.Filter)
	page, err := s.store.Events.Events(ctx, q.Query)
	if err != nil || len(page.Events) > 0 || q.Wait == 0 {
		return page, cursorProblem(err)
	}
	q.After = page.Next
	err = s.Follow(ctx, q, func(ctx context.Context, follower *events.Follower) (err error) {
		page, err = follower.Next(ctx, q.Wait)
		return err
	})
	return page, err
}

// Admit returns the id of the key that a secret is, or "" if it is the admin password.
// That is never taken from an address.
func (s *EventService) Admit(ctx context.Context, secret string, inAddress bool) (keyID string, _ error) {
	if inAddress {
		return s.Keys.Admit(ctx, secret, accounts.ScopeEvents)
	}
	return s.Keys.AdmitOrOperator(ctx, secret, accounts.ScopeEvents)
}

// Follow lends use a follower, which fails once its key is revoked.
func (s *EventService) Follow(ctx context.Context, q EventQuery, use func(context.Context, *events.Follower) error) error {
	defer s.followers.Add(-1)
	if s.followers.Add(1) > maxFollowers {
		return &Problem{Status: http.StatusServiceUnavailable, Detail: "this node has " + words.Number(maxFollowers) + " streams and long polls open, which is the most"}
	}
	follower := s.store.Events.Follow(q.Query)
	defer follower.Close()
	return cursorProblem(use(ctx, follower))
}
