package push

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// TopicWebhooks says that a webhook's delivery is due sooner than before.
const TopicWebhooks = db.Topic(engine.Webhooks)

const (
	places = db.Table[changelog.Cursor](engine.Meta)
	// passedOn is how far the log has been matched against webhooks. It is to them what the outbox is to subscribers.
	passedOn = "cursor/webhooks"

	keptAttempts = 20
)

// NextEventDue returns when PassOnEvents will next have work, or zero for never.
func (s *State) NextEventDue(ctx context.Context) (time.Time, error) {
	return db.View(ctx, s.db, func(r db.Reader) (time.Time, error) {
		if some, err := db.Records(r, webhooks.Name(), engine.Range{Limit: 1}); len(some) == 0 {
			return time.Time{}, err
		}
		passed, err1 := db.OrZero(places.Get(r, passedOn))
		end, err2 := changelog.End(r)
		if err := errors.Join(err1, err2); err != nil || passed.Compare(end) >= 0 {
			return time.Time{}, err
		}
		return s.db.Now(), nil
	})
}

// PassOnEvents makes the next stretch of the log due to the webhooks that want any of it.
func (s *State) PassOnEvents(ctx context.Context) error {
	return s.db.Update(ctx, func(t *db.Tx) error {
		from, err := db.OrZero(places.Lock(t, passedOn))
		if err != nil {
			return err
		}
		stretch, err := events.ScanStretch(t, from, nil)
		if errors.Is(err, changelog.ErrCursorExpired) {
			return places.Put(t, passedOn, changelog.Cursor{})
		} else if err != nil {
			return err
		}
		var wanting []string
		for row, err := range webhooks.Scan(t, engine.Range{}) {
			if err != nil {
				return err
			}
			if row.Value.want(from, stretch.Found, t.Now) {
				wanting = append(wanting, row.Key)
			}
		}
		for _, id := range wanting {
			w, err := db.OrNil(webhooks.Lock(t, id))
			if err == nil && w != nil && w.want(from, stretch.Found, t.Now) {
				err = saveWebhook(t, w)
			}
			if err != nil {
				return err
			}
		}
		return places.Put(t, passedOn, stretch.Next)
	})
}

// want notes which of the events after a cursor the webhook is to get, and reports whether that is news.
func (w *Webhook) want(after changelog.Cursor, found []events.Found, now time.Time) (news bool) {
	for i := range found {
		event := &found[i]
		if event.Next.Compare(w.Wanted) > 0 && event.Next.Compare(w.Delivered) > 0 && w.Settings.Filter.Takes(event) {
			if !w.Owed() && w.Delivered.Compare(after) < 0 {
				w.Delivered = after // so a webhook that is seldom owed anything never has far to look
			}
			if !w.Owed() {
				w.Oldest = event.At
			}
			w.Wanted = event.Next
			news = true
		}
		after = event.Next
	}
	if news && w.Claim == 0 && w.Next.After(now.Add(retryOnNews)) {
		w.Next = now.Add(retryOnNews)
	}
	return news
}

// A WebhookDelivery is a claim to send a webhook its next events.
type WebhookDelivery struct {
	Ticket
	Webhook
}

// A WebhookAttempt is the record of one request.
type WebhookAttempt struct {
	At        time.Time           `cbor:"1,keyasint"`
	ID        string              `cbor:"2,keyasint"` // its webhook-id
	Type      changelog.EventType `cbor:"3,keyasint,omitempty"`
	Events    int                 `cbor:"4,keyasint,omitempty"` // more than one in a summary
	Status    int                 `cbor:"5,keyasint,omitempty"`
	Took      time.Duration       `cbor:"6,keyasint,omitempty"`
	Problem   string              `cbor:"7,keyasint,omitempty"` // a sentence; empty for success
	Shortened bool                `cbor:"8,keyasint,omitempty"` // the whole event was too large for the receiver
}

// Record adds attempts, given oldest first.
func (w *Webhook) Record(attempts ...WebhookAttempt) {
	for _, attempt := range attempts {
		w.Attempts = slices.Insert(w.Attempts[:min(len(w.Attempts), keptAttempts-1)], 0, attempt)
	}
}

// A WebhookResult is what came of a WebhookDelivery.
type WebhookResult struct {
	Ticket
	Attempts  []WebhookAttempt // oldest first
	Delivered changelog.Cursor
	Oldest    time.Time // of the events that are left, if that is known
	// Failed says that the delivery ended at an event that the receiver did not take.
	Failed bool
	// Refused are the events to set aside, and Resent the resend that is done with.
	Refused []RefusedEvent
	Resent  *Resend
	// Wait comes before the next delivery, though new events may cut it short. Nothing cuts Pause.
	Wait, Pause time.Duration
	ChatAllowance
	Disabled string
}

// NextWebhookDue returns when ClaimWebhooks will next have work, or zero for never.
func (s *State) NextWebhookDue(ctx context.Context) (time.Time, error) {
	return webhooks.NextDue(ctx, s.db)
}

// ClaimWebhooks claims up to limit webhooks that are owed events. One claim at a time keeps each one's events in order.
func (s *State) ClaimWebhooks(ctx context.Context, limit int) ([]WebhookDelivery, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (claimed []WebhookDelivery, _ error) {
		err := webhooks.EachDue(t, min(limit, batchSize), func(id string, w *Webhook) error {
			if w.ID == "" {
				*w = Webhook{ID: id, Disabled: "Its record was damaged. Remove it, and make it again."}
			}
			w.Claim = 0
			if w.Disabled == "" {
				ticket := newTicket(id)
				w.Claim = ticket.claim
				w.Next = t.Now.Add(db.Lease)
				claimed = append(claimed, WebhookDelivery{ticket, *w})
			}
			return saveWebhook(t, w)
		})
		return claimed, err
	})
}

// ExtendWebhooks renews the claims of deliveries that are still under way.
func (s *State) ExtendWebhooks(ctx context.Context, slow []WebhookDelivery) error {
	return db.InBatches(ctx, s.db, slow, batchSize, func(t *db.Tx, d WebhookDelivery) error {
		w, err := db.OrZero(webhooks.Lock(t, d.key))
		if err != nil || w.Claim != d.claim {
			return err
		}
		w.Next = t.Now.Add(db.Lease)
		return saveWebhook(t, &w)
	})
}

// FinishWebhook stores a result, unless its ticket is void.
func (s *State) FinishWebhook(ctx context.Context, result *WebhookResult) error {
	return s.db.Update(ctx, func(t *db.Tx) error {
		w, err := db.OrZero(webhooks.Lock(t, result.key))
		if err != nil || w.Claim != result.claim {
			return err
		}
		if err := w.storeRefusals(t, result); err != nil {
			return err
		}
		if slices.ContainsFunc(result.Attempts, func(a WebhookAttempt) bool { return a.Problem == "" }) {
			w.Failures = 0
			w.FailingSince = time.Time{}
		}
		if result.Failed {
			w.Failures++
			w.FailingSince = feeds.Earlier(w.FailingSince, t.Now)
		}
		w.Record(result.Attempts...)
		w.Delivered = result.Delivered
		if !result.Oldest.IsZero() {
			w.Oldest = result.Oldest
		}
		w.ChatAllowance = result.ChatAllowance
		w.Claim = 0
		w.Next = t.Now.Add(result.Wait)
		w.NotBefore = t.Now.Add(result.Pause)
		w.Disabled = cmp.Or(w.Disabled, result.Disabled)
		return saveWebhook(t, &w)
	})
}
