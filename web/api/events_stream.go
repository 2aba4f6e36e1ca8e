package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"feedweir/store/access"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

const (
	eventStream = "text/event-stream"
	// streamBeat is well inside the minute of silence after which nginx hangs up.
	streamBeat = 15 * time.Second
	// streamPage keeps small what a stalled client holds.
	streamPage = 100
)

func beginStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", eventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	_, _ = io.WriteString(w, "retry: 1000\n\n") // it fails only if the client has left
}

// stream sends server-sent events until the client leaves. It returns an error only before it begins.
func (a eventAPI) stream(w http.ResponseWriter, r *http.Request, q service.EventQuery) error {
	q.Limit = streamPage
	return a.service.Events.Follow(r.Context(), q, func(ctx context.Context, follower *events.Follower) error {
		page, err := follower.Next(ctx, 0)
		if err != nil {
			return err
		}
		beginStream(w)
		told, _ := changelog.ParseCursor(r.Header.Get("Last-Event-ID")) // without one, the client has no place yet
		for r.Method != http.MethodHead && err == nil {
			httpio.AllowTime(w, sendTime+streamBeat)
			told, err = sendPage(w, page, told)
			if err != nil {
				return nil
			}
			page, err = follower.Next(ctx, streamBeat)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, access.ErrRevoked) && !errors.Is(err, access.ErrScope) {
			httpio.LogFailure(a.service.Config.Log, r, err)
		}
		return nil
	})
}

// sendPage returns the cursor that the client would now resume from.
func sendPage(w http.ResponseWriter, page events.Page, told changelog.Cursor) (changelog.Cursor, error) {
	// A write that fails makes the flush fail too.
	for _, event := range page.Events {
		_, _ = io.WriteString(w, "id: "+event.ID.String()+"\ndata: ")
		_, _ = w.Write(event.JSON)
		_, _ = io.WriteString(w, "\n\n")
		told = event.ID
	}
	switch {
	case len(page.Events) > 0:
	case page.Next != told:
		// An id alone is no event, but moves the client's place. Without it one that
		// began at "now" would lose what happens while it reconnects.
		fmt.Fprintf(w, "id: %s\n\n", page.Next)
		told = page.Next
	default:
		_, _ = io.WriteString(w, ":\n\n")
	}
	return told, http.NewResponseController(w).Flush()
}
