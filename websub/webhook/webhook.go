// Package webhook sends events to the operator's webhooks, as Standard Webhooks
// says, and to chats. Each webhook gets its events in order, at least once.
package webhook

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"time"

	"feedweir/store"
	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
	"feedweir/store/work"
	"feedweir/websub/internal/peer"
)

// A Sender delivers to all webhooks. It needs no public URL.
type Sender struct {
	store  *store.Store
	client peer.Client
	log    *slog.Logger
}

// New returns a sender, which begins once it is Run.
func New(s *store.Store, client peer.Client, log *slog.Logger) *Sender {
	return &Sender{s, client, log}
}

// Run sends events until the context ends.
func (s *Sender) Run(ctx context.Context) {
	work.Run(ctx, s.store, s.log, s.matching(), s.deliveries(),
		work.Task{Name: "ending revoked keys' webhooks", Topic: accounts.TopicKeys, Retry: time.Minute, Do: s.store.Push.EndKeyWebhooks},
	)
}

// matching makes new events due to the webhooks that want them.
func (s *Sender) matching() work.Queue[struct{}] {
	return work.Due("events for webhooks", changelog.Topic, s.store.Push.NextEventDue, s.store.Push.PassOnEvents)
}

// deliveries has room for every webhook at once, so that none waits for another.
func (s *Sender) deliveries() work.Queue[push.WebhookDelivery] {
	return work.Queue[push.WebhookDelivery]{
		Name: "webhooks", Topic: push.TopicWebhooks, Width: push.MaxWebhooks,
		NextDue: s.store.Push.NextWebhookDue, Claim: s.store.Push.ClaimWebhooks, Renew: s.store.Push.ExtendWebhooks, Do: s.deliver,
	}
}

// deliver sends a webhook its next events. A kill before the result is stored has them sent again.
func (s *Sender) deliver(ctx context.Context, claim push.WebhookDelivery) {
	d := delivery{
		Sender: s, hook: &claim.Webhook, failures: claim.Failures,
		result: push.WebhookResult{Ticket: claim.Ticket, Delivered: claim.Delivered, ChatAllowance: claim.ChatAllowance},
	}
	switch err := d.run(ctx); {
	case errors.Is(err, changelog.ErrCursorExpired):
		d.result.Delivered = changelog.Cursor{}
		d.result.Attempts = []push.WebhookAttempt{{At: s.store.Now(), Problem: "Some events were never sent, as they were older than --retention."}}
		s.log.Warn("a webhook has missed events that were older than --retention", "webhook", claim.ID)
	case errors.Is(err, access.ErrRevoked):
		d.result.Disabled = push.KeyRevoked
	case errors.Is(err, access.ErrScope):
		d.result.Disabled = "Its key lacks the events scope."
	case err != nil && ctx.Err() == nil:
		s.log.Error("could not read a webhook's events", "webhook", claim.ID, "error", err)
		d.result.Wait = db.Lease
	}
	// On the way out, storing what was sent spares the receiver repeats, and the next process the wait for the claim.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.Lease)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	if err := s.store.Push.FinishWebhook(storing, &d.result); err != nil && ctx.Err() == nil {
		s.log.Error("could not store a webhook's deliveries, so they will be repeated", "error", err)
	}
}

// CheckURL refuses an address that no event could be sent to.
func (s *Sender) CheckURL(ctx context.Context, address string) error {
	return s.client.CheckURL(ctx, address)
}

// Test sends a webhook a sample event at once, ahead of any that it is owed. The outcome is listed, but changes nothing else.
func (s *Sender) Test(ctx context.Context, id string) (push.WebhookAttempt, error) {
	hook, err1 := s.store.Push.Webhook(ctx, id)
	event, err2 := events.Sample(s.store.Now())
	if err := errors.Join(err1, err2); err != nil {
		return push.WebhookAttempt{}, err
	}
	m := messageOf(hook.Settings.Format, event)
	m.id = "test-" + strconv.FormatInt(event.At.UnixMicro(), 36)
	attempt := s.post(ctx, &hook, m).WebhookAttempt
	_, err := s.store.Push.ChangeWebhook(ctx, id, func(hook *push.Webhook) error {
		hook.Record(attempt)
		return nil
	})
	return attempt, err
}
