package push

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"time"

	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	webhooks = db.Table[Webhook](engine.Webhooks)

	// maxWebhooks lets one transaction make an event due to them all.
	maxWebhooks = 200
)

// ErrTooManyWebhooks refuses one more.
var ErrTooManyWebhooks = fmt.Errorf("there are %d webhooks already, which is the most", maxWebhooks)

// A WebhookFormat is the shape of a webhook's requests. The values are stored and shown.
type WebhookFormat string

// The formats. All but the first are for people to read.
const (
	FormatJSON    WebhookFormat = "json"
	FormatNtfy    WebhookFormat = "ntfy"
	FormatSlack   WebhookFormat = "slack"
	FormatDiscord WebhookFormat = "discord"
)

// WebhookSettings are what the operator chose.
type WebhookSettings struct {
	Name   string        `cbor:"name,omitempty"`
	URL    string        `cbor:"url"` // all but its host may be secret
	Format WebhookFormat `cbor:"format"`
	Filter events.Filter `cbor:"filter"`
}

// A Webhook is a receiver of events, and its place in the log.
type Webhook struct {
	ID       string          `cbor:"id"`
	Settings WebhookSettings `cbor:"settings"`
	Secret   string          `cbor:"secret"`
	Created  time.Time       `cbor:"created"`
	// Disabled is a sentence on why nothing is sent.
	Disabled string `cbor:"disabled,omitempty"`

	// Events are owed while Wanted is past Delivered. Oldest is the time of the first.
	Wanted    changelog.Cursor `cbor:"wanted"`
	Delivered changelog.Cursor `cbor:"delivered"`
	Oldest    time.Time        `cbor:"oldest,omitzero"`
	// Next is the earliest time to send them. While there is a Claim, that lapses then.
	Next  time.Time `cbor:"next,omitzero"`
	Claim uint64    `cbor:"claim,omitempty"`
	// Resting is a time that not even news brings Next before.
	Resting time.Time `cbor:"resting,omitzero"`
	// Refilled is when a chat will have its whole allowance of messages again.
	Refilled time.Time `cbor:"refilled,omitzero"`

	Failures     int              `cbor:"failures,omitempty"` // in a row
	FailingSince time.Time        `cbor:"failing_since,omitzero"`
	Attempts     []WebhookAttempt `cbor:"attempts,omitempty"` // the latest, newest first
}

// Owed reports whether the webhook has events to be sent.
func (w *Webhook) Owed() bool { return w.Wanted.Compare(w.Delivered) > 0 }

// Lag returns how long its oldest event has waited.
func (w *Webhook) Lag(now time.Time) time.Duration {
	if !w.Owed() || w.Oldest.IsZero() {
		return 0
	}
	return max(0, now.Sub(w.Oldest))
}

// Restart gives it a clean slate, and has what it is owed sent at once.
func (w *Webhook) Restart() {
	w.Disabled, w.Failures, w.FailingSince, w.Resting = "", 0, time.Time{}, time.Time{}
	if w.Claim == 0 {
		w.Next = time.Time{}
	}
}

func saveWebhook(t *db.Tx, w *Webhook) error {
	var due time.Time
	switch {
	case w.Claim != 0:
		due = w.Next
	case w.Owed() && w.Disabled == "":
		due = feeds.Later(t.Now, feeds.Later(w.Next, w.Resting))
		w.Next = due
		t.Signal(TopicWebhooks, "")
	}
	return webhooks.PutDue(t, w.ID, *w, due)
}

// CreateWebhook makes a webhook for the events from now on.
func (s *State) CreateWebhook(ctx context.Context, settings WebhookSettings) (Webhook, error) {
	var key [32]byte
	rand.Read(key[:])
	return db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		_, err1 := db.OrZero(places.Lock(t, passedOn))
		others, err2 := db.Records(t, webhooks.Name(), engine.Range{})
		end, err3 := changelog.End(t)
		err := errors.Join(err1, err2, err3)
		if err == nil && len(others) >= maxWebhooks {
			err = ErrTooManyWebhooks
		} else if err == nil && len(others) == 0 {
			err = places.Put(t, passedOn, end)
		}
		if err != nil {
			return Webhook{}, err
		}
		w := Webhook{ID: feeds.NewID(), Settings: settings, Secret: "whsec_" + base64.StdEncoding.EncodeToString(key[:]), Created: t.Now, Delivered: end}
		return w, saveWebhook(t, &w)
	})
}

// Webhook returns the webhook with an id.
func (s *State) Webhook(ctx context.Context, id string) (Webhook, error) {
	return webhooks.Load(ctx, s.db, id)
}

// Webhooks visits every webhook.
func (s *State) Webhooks(ctx context.Context) iter.Seq2[Webhook, error] {
	return webhooks.Walk(ctx, s.db, "")
}

// ChangeWebhook changes a webhook's settings or state. The change may run more than once.
func (s *State) ChangeWebhook(ctx context.Context, id string, change func(*Webhook) error) (Webhook, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		w, err := webhooks.Lock(t, id)
		if err == nil {
			err = change(&w)
		}
		if err != nil {
			return Webhook{}, err
		}
		return w, saveWebhook(t, &w)
	})
}

// ReplayWebhook has a webhook go on from a cursor, before or after where it is, even if it was disabled.
func (s *State) ReplayWebhook(ctx context.Context, id string, from changelog.Cursor) (Webhook, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		w, err := webhooks.Lock(t, id)
		if err != nil {
			return Webhook{}, err
		}
		first, err := events.ScanStretch(t, from, &w.Settings.Filter)
		if err == nil {
			w.Wanted, err = changelog.End(t)
		}
		if err != nil {
			return Webhook{}, err
		}
		// Voiding the claim keeps a delivery under way from moving the cursor on.
		w.Delivered, w.Oldest, w.Claim = from, time.Time{}, 0
		if len(first.Found) > 0 {
			w.Oldest = first.Found[0].At
		}
		w.Restart()
		return w, saveWebhook(t, &w)
	})
}

// DeleteWebhook removes a webhook, even if its record is damaged.
func (s *State) DeleteWebhook(ctx context.Context, id string) error {
	return s.db.Update(engine.Reclaiming(ctx), func(t *db.Tx) error {
		if _, err := t.Lock(webhooks.Name(), id); err != nil {
			return err
		}
		return webhooks.Delete(t, id)
	})
}
