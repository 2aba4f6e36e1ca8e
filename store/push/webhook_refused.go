package push

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/internal/engine"
)

// refused is keyed by a webhook's id, a slash, and an event's id.
const refused = db.Table[RefusedEvent](engine.Refused)

// keptRefused is how many of a webhook's refused events are listed. The oldest make room.
const keptRefused = 1000

// A RefusedEvent was set aside, as a receiver refused it and took the next. Its
// content stays in the log alone, so sending it again shows only what may be seen then.
type RefusedEvent struct {
	ID changelog.Cursor `cbor:"id"`
	// Before is a place in the log from which to look for it.
	Before changelog.Cursor    `cbor:"before"`
	Type   changelog.EventType `cbor:"type"`
	Source string              `cbor:"source,omitempty"`
	Title  string              `cbor:"title,omitempty"`
	// Attempt is the last that was refused.
	Attempt WebhookAttempt `cbor:"attempt"`
}

// A Resend is the operator's request to send a refused event again.
type Resend struct {
	Event changelog.Cursor `cbor:"event"`
	// After was the end of the log at the request. All up to there is sent first.
	After changelog.Cursor `cbor:"after"`
	// Number orders resends. It follows the clock, so that none is used again after a restore.
	Number int64 `cbor:"number"`
}

func refusedKey(hookID string, event changelog.Cursor) string { return hookID + "/" + event.String() }

// Resending reports whether a refused event waits to be sent again.
func (w *Webhook) Resending(event changelog.Cursor) bool {
	return slices.ContainsFunc(w.Resends, func(r Resend) bool { return r.Event == event })
}

// RefusedEvents lists the events that a webhook has set aside, newest first.
func (s *State) RefusedEvents(ctx context.Context, hookID string) ([]RefusedEvent, error) {
	return db.View(ctx, s.db, func(r db.Reader) (list []RefusedEvent, _ error) {
		for row, err := range refused.Scan(r, engine.Range{Prefix: hookID + "/", Reverse: true}) {
			if err != nil {
				return nil, err
			}
			list = append(list, row.Value)
		}
		return list, nil
	})
}

// RefusedEvent returns one of them.
func (s *State) RefusedEvent(ctx context.Context, hookID string, event changelog.Cursor) (RefusedEvent, error) {
	return refused.Load(ctx, s.db, refusedKey(hookID, event))
}

// ResendEvent has a refused event sent again, after all that is logged so far.
// It stays listed until the receiver takes it. Asking twice sends it once.
func (s *State) ResendEvent(ctx context.Context, hookID string, event changelog.Cursor) (Webhook, error) {
	return s.changeWebhookIn(ctx, hookID, func(t *db.Tx, w *Webhook) error {
		_, err1 := refused.Get(t, refusedKey(hookID, event))
		end, err2 := changelog.End(t)
		if err := errors.Join(err1, err2); err != nil || w.Resending(event) {
			return err
		}
		if !w.Owed() {
			w.Oldest = t.Now
		}
		w.LastResend = max(w.LastResend+1, t.Now.UnixMicro())
		w.Resends = append(w.Resends, Resend{event, end, w.LastResend})
		if w.Claim == 0 {
			w.Next = time.Time{}
		}
		return nil
	})
}

// DismissEvent takes a refused event off the list.
func (s *State) DismissEvent(ctx context.Context, hookID string, event changelog.Cursor) (Webhook, error) {
	return s.changeWebhookIn(engine.Reclaiming(ctx), hookID, func(t *db.Tx, w *Webhook) error {
		return w.unlist(t, refusedKey(hookID, event))
	})
}

// unlist fails with ErrNotFound unless the event is listed.
func (w *Webhook) unlist(t *db.Tx, key string) error {
	if _, err := t.Get(refused.Name(), key); err != nil {
		return err
	}
	w.SetAside--
	w.Resends = slices.DeleteFunc(w.Resends, func(r Resend) bool { return refusedKey(w.ID, r.Event) == key })
	return refused.Delete(t, key)
}

// storeRefusals lists the events that a delivery set aside. The webhook's lock covers its list.
func (w *Webhook) storeRefusals(t *db.Tx, result *WebhookResult) error {
	if done := result.Resent; done != nil {
		w.Resends = slices.DeleteFunc(w.Resends, func(r Resend) bool { return r == *done })
		if len(result.Refused) == 0 {
			if err := w.unlist(t, refusedKey(w.ID, done.Event)); !errors.Is(err, db.ErrNotFound) {
				return err
			}
		}
	}
	for _, event := range result.Refused {
		key := refusedKey(w.ID, event.ID)
		_, err := t.Get(refused.Name(), key)
		if errors.Is(err, db.ErrNotFound) {
			err = w.makeRoom(t)
			w.SetAside++
			w.EverSetAside++
		}
		if err != nil {
			return err
		}
		if err := refused.Put(t, key, event); err != nil {
			return err
		}
	}
	return nil
}

func (w *Webhook) makeRoom(t *db.Tx) error {
	if w.SetAside < keptRefused {
		return nil
	}
	oldest, err := db.Records(t, refused.Name(), engine.Range{Prefix: w.ID + "/", Limit: 1})
	if len(oldest) == 0 {
		return err
	}
	return w.unlist(t, oldest[0].Key)
}

func dropRefusedOfRemoved(t *db.Tx, key string) (int, error) {
	hookID, _, _ := strings.Cut(key, "/")
	if _, err := t.Get(webhooks.Name(), hookID); !errors.Is(err, db.ErrNotFound) {
		return 0, err
	}
	return 1, refused.Delete(t, key)
}
