package web

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/web/internal/access"
)

const (
	// maxFollowers bounds a node's streams and long polls.
	maxFollowers = 10_000
	// sendTime is how long a client has to take in one page.
	sendTime = time.Minute
)

func (s *Server) getEvents(w http.ResponseWriter, r *http.Request) error {
	streaming := strings.Contains(r.Header.Get("Accept"), eventStream)
	if r.URL.Query().Has("key") {
		w.Header().Set("Access-Control-Allow-Origin", "*") // no cookie counts here, so only a page that has the key gains
	}
	err := cursorProblem(s.answerEvents(w, r, streaming))
	if err != nil && streaming && problemOf(err) == nil {
		// EventSource gives up for good at any status but 200, and comes back after an empty stream.
		s.logFailure(r, err)
		beginStream(w)
		return nil
	}
	return err
}

func cursorProblem(err error) error {
	switch {
	case errors.Is(err, changelog.ErrCursorExpired):
		return &problem{http.StatusGone, err.Error()}
	case errors.Is(err, changelog.ErrCursorAhead):
		return invalid("%v", err)
	default:
		return err
	}
}

func (s *Server) answerEvents(w http.ResponseWriter, r *http.Request, streaming bool) error {
	key, err := s.admitToEvents(r)
	if err != nil {
		return err
	}
	q, err := s.readEventQuery(r, streaming)
	if err != nil {
		return err
	}
	q.PublicOnly = key != ""
	if streaming {
		return s.streamEvents(w, r, q.Query, key)
	}
	s.store.Events.NoteReader(q.Filter)
	page, err := s.store.Events.Events(r.Context(), q.Query)
	if err == nil && len(page.Events) == 0 && q.wait > 0 {
		allowTime(w, q.wait+sendTime)
		q.After = page.Next
		err = s.follow(r.Context(), q.Query, key, func(ctx context.Context, follower *events.Follower) (err error) {
			page, err = follower.Next(ctx, q.wait)
			return err
		})
	}
	if err != nil {
		return err
	}
	writeEvents(w, page)
	return nil
}

// admitToEvents returns the id of the request's key, or "" if it has the admin password.
// A key may also be in the address, as EventSource can send no header.
func (s *Server) admitToEvents(r *http.Request) (keyID string, _ error) {
	secret := r.URL.Query().Get("key")
	inAddress := secret != ""
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !inAddress && strings.EqualFold(scheme, "Bearer") {
		secret = strings.TrimSpace(token)
	}
	if secret == "" {
		return "", &problem{http.StatusUnauthorized, "send a key with the events scope, or the admin password, in the header Authorization: Bearer <key>"}
	}
	key, err := s.store.Accounts.Key(r.Context(), feeds.Digest(secret))
	switch {
	case errors.Is(err, db.ErrNotFound) && inAddress:
		return "", errKeyUnknown
	case errors.Is(err, db.ErrNotFound):
		if _, err = s.checkPassword(r, secret); errors.Is(err, access.ErrWrong) {
			err = &problem{http.StatusUnauthorized, "the bearer token is neither a key nor the admin password"}
		}
		return "", err
	case err != nil:
		return "", err
	case !key.Scopes.Has(accounts.ScopeEvents):
		return "", &problem{http.StatusForbidden, "this key lacks the events scope; make one that has it"}
	case s.store.Now().Sub(key.LastUsed) > time.Minute:
		_ = s.store.Accounts.NoteKeyUse(r.Context(), key.ID) // a full disk must not keep events from being read
	}
	return key.ID, nil
}

var errKeyUnknown = &problem{http.StatusUnauthorized, "this key is unknown or was revoked"}

// follow lends use a follower, and a context that ends if the key is revoked.
func (s *Server) follow(ctx context.Context, q events.Query, keyID string, use func(context.Context, *events.Follower) error) error {
	defer s.followers.Add(-1)
	if s.followers.Add(1) > maxFollowers {
		return &problem{http.StatusServiceUnavailable, "this node has " + number(maxFollowers) + " streams and long polls open, which is the most"}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if keyID != "" {
		defer s.store.Watch(func(signal db.Signal) {
			switch {
			case signal.Topic == accounts.TopicKeys && signal.Key == keyID:
				cancel(errKeyUnknown)
			case signal.Topic == db.TopicAll: // which may have hidden that
				go func() {
					if _, err := s.store.Accounts.Key(ctx, keyID); errors.Is(err, db.ErrNotFound) {
						cancel(errKeyUnknown)
					}
				}()
			}
		})()
	}
	follower := s.store.Events.Follow(q)
	defer follower.Close()
	if err := use(ctx, follower); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// writeEvents spares a second pass over the events, which are JSON already.
func writeEvents(w http.ResponseWriter, page events.Page) {
	w.Header().Set("Content-Type", "application/json")
	out := bufio.NewWriterSize(w, 32<<10) // its writes fail only if the client has left
	_, _ = out.WriteString(`{"events":[`)
	for i, event := range page.Events {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(event.JSON)
	}
	fmt.Fprintf(out, `],"next":"%s","more":%t}`+"\n", page.Next, page.More)
	out.Flush()
}
