package push

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	webhooks = db.Table[Webhook](engine.Webhooks)

	// MaxWebhooks lets one transaction make an event due to them all.
	MaxWebhooks = 200
)

// Why an operation on webhooks is refused.
var (
	ErrTooManyWebhooks = fmt.Errorf("there are %d webhooks already, which is the most", MaxWebhooks)
	ErrAmbiguousName   = errors.New("several webhooks have that name; rename all but one")
	ErrFutureReplay    = errors.New("that time is still to come, so events would be skipped; a time without a zone is read as UTC")
)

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
	// Headers are added to each request. Their values are secret.
	Headers WebhookHeaders `cbor:"headers,omitempty"`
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
	// NotBefore is the earliest retry, even if new events arrive.
	NotBefore time.Time `cbor:"resting,omitzero"`
	ChatAllowance

	// SetAside counts the refused events that are listed, and EverSetAside all that ever were.
	SetAside     int `cbor:"set_aside,omitempty"`
	EverSetAside int `cbor:"ever_set_aside,omitempty"`
	// Resends are those that the operator has asked to be sent again, in order.
	Resends    []Resend `cbor:"resends,omitempty"`
	LastResend int64    `cbor:"last_resend,omitempty"` // the highest Number so far

	Failures     int              `cbor:"failures,omitempty"` // in a row
	FailingSince time.Time        `cbor:"failing_since,omitzero"`
	Attempts     []WebhookAttempt `cbor:"attempts,omitempty"` // the latest, newest first
}

// A ChatAllowance says when a chat may be sent its whole allowances of messages again.
type ChatAllowance struct {
	Refilled      time.Time `cbor:"refilled,omitzero"`
	DailyRefilled time.Time `cbor:"daily_refilled,omitzero"`
}

// Owed reports whether the webhook has events to be sent.
func (w *Webhook) Owed() bool { return w.Wanted.Compare(w.Delivered) > 0 || len(w.Resends) > 0 }

const pausedByOperator = "The operator paused it."

// Pause stops deliveries until Restart.
func (w *Webhook) Pause() { w.Disabled = cmp.Or(w.Disabled, pausedByOperator) }

// Paused reports whether it was the operator who disabled the webhook.
func (w *Webhook) Paused() bool { return w.Disabled == pausedByOperator }

// Lag returns how long its oldest event has waited.
func (w *Webhook) Lag(now time.Time) time.Duration {
	if !w.Owed() || w.Oldest.IsZero() {
		return 0
	}
	return max(0, now.Sub(w.Oldest))
}

// Restart enables it, forgets its failures, and has what it is owed sent at once.
func (w *Webhook) Restart() {
	w.Disabled = ""
	w.Failures = 0
	w.FailingSince = time.Time{}
	w.NotBefore = time.Time{}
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
		due = feeds.Later(t.Now, feeds.Later(w.Next, w.NotBefore))
		w.Next = due
		t.Signal(TopicWebhooks, "")
	}
	return webhooks.PutDue(t, w.ID, *w, due)
}

// CreateWebhook makes a webhook for the events from now on.
func (s *State) CreateWebhook(ctx context.Context, settings WebhookSettings) (Webhook, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		others, err := lockWebhookList(t)
		if err != nil {
			return Webhook{}, err
		}
		return createWebhook(t, settings, len(others))
	})
}

// PutNamedWebhook gives the webhook of that name these settings, or makes it.
func (s *State) PutNamedWebhook(ctx context.Context, settings WebhookSettings) (hook Webhook, created bool, err error) {
	hook, err = db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		all, err := lockWebhookList(t)
		if err != nil {
			return Webhook{}, err
		}
		var named []string
		for _, record := range all {
			if w, damage := webhooks.Decode(t, record); damage == nil && w.Settings.Name == settings.Name {
				named = append(named, record.Key)
			}
		}
		created = len(named) == 0
		if created {
			return createWebhook(t, settings, len(all))
		} else if len(named) > 1 {
			return Webhook{}, ErrAmbiguousName
		}
		w, err := webhooks.Lock(t, named[0])
		if err != nil {
			return Webhook{}, err
		}
		w.Configure(settings)
		t.Signal(events.TopicFollowers, "")
		return w, saveWebhook(t, &w)
	})
	return hook, created, err
}

// Configure replaces the settings. A failing webhook is retried at once if the change may have mended it.
func (w *Webhook) Configure(settings WebhookSettings) {
	mended := settings.URL != w.Settings.URL || settings.Format != w.Settings.Format || !slices.Equal(settings.Headers, w.Settings.Headers)
	w.Settings = settings
	if mended && w.Disabled == "" {
		w.Restart()
	}
}

// lockWebhookList returns all webhooks, and keeps others from being made meanwhile.
func lockWebhookList(t *db.Tx) ([]engine.Record, error) {
	if _, err := db.OrZero(places.Lock(t, passedOn)); err != nil {
		return nil, err
	}
	return db.Records(t, webhooks.Name(), engine.Range{})
}

func createWebhook(t *db.Tx, settings WebhookSettings, others int) (Webhook, error) {
	if others >= MaxWebhooks {
		return Webhook{}, ErrTooManyWebhooks
	}
	end, err := changelog.End(t)
	if err == nil && others == 0 {
		err = places.Put(t, passedOn, end)
	}
	if err != nil {
		return Webhook{}, err
	}
	var key [32]byte
	rand.Read(key[:])
	w := Webhook{ID: feeds.NewID(), Settings: settings, Secret: "whsec_" + base64.StdEncoding.EncodeToString(key[:]), Created: t.Now, Delivered: end}
	t.Signal(events.TopicFollowers, "")
	return w, saveWebhook(t, &w)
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
	return s.changeWebhookIn(ctx, id, func(t *db.Tx, w *Webhook) error {
		t.Signal(events.TopicFollowers, "")
		return change(w)
	})
}

func (s *State) changeWebhookIn(ctx context.Context, id string, change func(*db.Tx, *Webhook) error) (Webhook, error) {
	return db.Commit(ctx, s.db, func(t *db.Tx) (Webhook, error) {
		w, err := webhooks.Lock(t, id)
		if err == nil {
			err = change(t, &w)
		}
		if err != nil {
			return Webhook{}, err
		}
		return w, saveWebhook(t, &w)
	})
}

// ReplayWebhookSince is ReplayWebhook from the first event that is kept from a time on.
func (s *State) ReplayWebhookSince(ctx context.Context, id string, since time.Time) (Webhook, error) {
	if since.After(s.db.Now()) {
		return Webhook{}, ErrFutureReplay
	}
	from, err := db.View(ctx, s.db, func(r db.Reader) (changelog.Cursor, error) { return changelog.At(r, since) })
	if err != nil {
		return Webhook{}, err
	}
	return s.ReplayWebhook(ctx, id, from)
}

// ReplayWebhook has a webhook go on from a cursor, before or after where it is.
// One that failures disabled is enabled, and one that is paused stays so.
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
		w.Claim = 0 // so that a delivery under way cannot move the cursor on
		w.Delivered = from
		w.Oldest = time.Time{}
		if len(first.Found) > 0 {
			w.Oldest = first.Found[0].At
		}
		if !w.Paused() {
			w.Restart()
		}
		return w, saveWebhook(t, &w)
	})
}

// DeleteWebhook removes a webhook, even if its record is damaged.
func (s *State) DeleteWebhook(ctx context.Context, id string) error {
	ctx = engine.Reclaiming(ctx)
	err := s.db.Update(ctx, func(t *db.Tx) error {
		if _, err := t.Lock(webhooks.Name(), id); err != nil {
			return err
		}
		return webhooks.Delete(t, id)
	})
	if err != nil {
		return err
	}
	return s.db.DeletePrefix(ctx, refused.Name(), id+"/") // after a kill, Sweep does
}

// KeyRevoked is why a webhook is disabled once its key is gone.
const KeyRevoked = "Its key was revoked."

// EndKeyWebhooks disables the webhooks whose keys were revoked. They could read no events in any case.
func (s *State) EndKeyWebhooks(ctx context.Context) error {
	for hook, err := range s.Webhooks(ctx) {
		if err != nil {
			return err
		}
		if hook.Settings.Filter.Key == "" || hook.Disabled == KeyRevoked {
			continue
		}
		_, err = db.View(ctx, s.db, func(r db.Reader) (accounts.Key, error) { return accounts.GetKey(r, hook.Settings.Filter.Key) })
		if errors.Is(err, db.ErrNotFound) {
			_, err = s.ChangeWebhook(engine.Reclaiming(ctx), hook.ID, func(w *Webhook) error {
				if w.Settings.Filter.Key == hook.Settings.Filter.Key {
					w.Disabled = KeyRevoked
				}
				return nil
			})
		}
		if err != nil && !db.Missing(err) {
			return err
		}
	}
	return nil
}
