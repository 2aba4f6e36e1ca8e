package websub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/internal/chat"
)

const (
	// A claim sends up to eventsPerClaim events, for about sendingTime. A kill has only those sent again.
	eventsPerClaim = 100
	sendingTime    = 250 * time.Millisecond
	// giveUpAfter outlasts a long weekend.
	giveUpAfter = 5 * 24 * time.Hour
)

// Webhooks sends events to the operator's webhooks, as Standard Webhooks says. It needs no public URL.
type Webhooks struct{ courier }

// NewWebhooks returns a sender, which begins once it is Run.
func NewWebhooks(s *store.Store, client Client, log *slog.Logger) *Webhooks {
	return &Webhooks{newCourier(s, client, log)}
}

// Run sends events until the context ends.
func (w *Webhooks) Run(ctx context.Context) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() { w.news().run(ctx) })
	work.Go(func() { w.deliveries().run(ctx) })
	w.keepClaims(ctx, w.store.Push.ExtendWebhooks)
}

// news is the queue that feeds deliveries. Its claims are the whole of its work.
func (w *Webhooks) news() queue[struct{}] {
	return queue[struct{}]{
		courier: &w.courier, name: "events for webhooks", topic: changelog.Topic, width: 1, nextDue: w.store.Push.NextEventDue,
		claim: func(ctx context.Context, _ int) ([]struct{}, error) { return nil, w.store.Push.PassOnEvents(ctx) },
	}
}

// deliveries has room for every webhook at once, so that none waits for another.
func (w *Webhooks) deliveries() queue[push.WebhookDelivery] {
	return queue[push.WebhookDelivery]{
		courier: &w.courier, name: "webhooks", topic: push.TopicWebhooks, width: maxDeliveriesPerHost,
		nextDue: w.store.Push.NextWebhookDue, claim: w.store.Push.ClaimWebhooks, do: w.deliver,
	}
}

// deliver sends a webhook its next events. A kill before the result is stored has them sent again.
func (w *Webhooks) deliver(ctx context.Context, d push.WebhookDelivery) {
	leave, ok := w.underway.enter(d.Ticket, feeds.HostOf(d.Settings.URL))
	if !ok {
		return
	}
	defer leave()
	result := push.WebhookResult{Ticket: d.Ticket, Delivered: d.Delivered, Refilled: d.Refilled}
	send := w.sendEach
	if d.Settings.Format != push.FormatJSON {
		send = w.sendToChat
	}
	switch err := send(ctx, &d.Webhook, &result); {
	case errors.Is(err, changelog.ErrCursorExpired):
		const problem = "Some events were never sent, as they were older than --retention."
		result.Delivered, result.Attempts = changelog.Cursor{}, []push.WebhookAttempt{{At: w.store.Now(), Problem: problem}}
		w.log.Warn("a webhook has missed events that were older than --retention", "webhook", d.ID)
	case err != nil:
		w.complain(ctx, "could not read a webhook's events", err)
		result.Wait = db.Lease
	}
	// On the way out, storing what was sent spares the receiver repeats, and the next process the wait for the claim.
	storing, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.Lease)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	w.complain(ctx, "could not store a webhook's deliveries, so they will be repeated", w.store.Push.FinishWebhook(storing, &result))
}

func (w *Webhooks) sendEach(ctx context.Context, hook *push.Webhook, result *push.WebhookResult) error {
	query := events.Query{After: hook.Delivered, Limit: eventsPerClaim, Filter: hook.Settings.Filter}
	if hook.Failures > 0 {
		query.Limit = 1
	}
	page, err := w.store.Events.Events(ctx, query)
	if err != nil {
		return err
	}
	began := time.Now()
	for _, event := range page.Events {
		result.Oldest = event.At
		if time.Since(began) > sendingTime || !w.send(ctx, hook, parcelOf(hook, event), result) {
			return nil
		}
		result.Delivered = event.ID
	}
	result.Delivered = page.Next
	return nil
}

// A parcel is the content of one request.
type parcel struct {
	chat.Message
	id     string
	kind   changelog.EventType
	events int
}

func parcelOf(hook *push.Webhook, event events.Event) parcel {
	message := chat.Message{Header: http.Header{"Content-Type": {"application/json"}}, Body: event.JSON}
	if format := hook.Settings.Format; format != push.FormatJSON {
		message = chat.One(format, event)
	}
	return parcel{message, event.ID.String(), event.Type, 1}
}

// send makes an attempt and notes it in the result, with what is to follow if it failed.
func (w *Webhooks) send(ctx context.Context, hook *push.Webhook, p parcel, result *push.WebhookResult) (ok bool) {
	attempt, reply := w.attempt(ctx, hook, p)
	if attempt.Problem != "" && ctx.Err() != nil {
		return false // we are stopping, which is not its fault
	}
	failures := hook.Failures
	if len(result.Attempts) > 0 {
		failures = 0
	}
	if result.Attempts = append(result.Attempts, attempt); attempt.Problem == "" {
		return true
	}
	result.Wait, result.Rest = backOff{firstRetry, longestRetry}.after(failures), retryAfter(reply.header.Get("Retry-After"), w.store.Now())
	switch {
	case reply.status == http.StatusGone:
		result.Disabled = "The receiver answered 410 Gone, which asks for no more."
	case failures > 0 && attempt.At.Sub(hook.FailingSince) >= giveUpAfter:
		result.Disabled = "Every attempt failed for five days. " + attempt.Problem
	}
	if about := w.log.With("webhook", hook.ID, "host", feeds.HostOf(hook.Settings.URL)); result.Disabled != "" {
		about.Warn("disabled a webhook", "reason", result.Disabled)
	} else if failures == 0 {
		about.Warn("a webhook failed, and will be tried again", "reason", attempt.Problem)
	}
	return false
}

func (w *Webhooks) attempt(ctx context.Context, hook *push.Webhook, p parcel) (attempt push.WebhookAttempt, answer reply) {
	attempt = push.WebhookAttempt{At: w.store.Now(), ID: p.id, Type: p.kind, Events: p.events}
	began := time.Now()
	err := signParcel(p, hook.Secret, attempt.At)
	if err == nil {
		answer, err = w.exchange(ctx, http.MethodPost, hook.Settings.URL, p.Header, p.Body)
	}
	switch attempt.Status, attempt.Took = answer.status, time.Since(began); {
	case err != nil:
		attempt.Problem = fmt.Sprintf("The receiver could not be reached: %v.", err)
	case answer.status/100 == 3:
		attempt.Problem = "The receiver answered " + answer.statusName() + ". Redirects are not followed, so give the final address."
	case !answer.succeeded():
		attempt.Problem = "The receiver answered " + answer.statusName() + "."
	}
	return attempt, answer
}

func signParcel(p parcel, secret string, at time.Time) error {
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	signature, err := signer.Sign(p.id, at, p.Body)
	p.Header.Set(standardwebhooks.HeaderWebhookID, p.id)
	p.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(at.Unix(), 10))
	p.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

// CheckURL refuses an address that no event could be sent to.
func (w *Webhooks) CheckURL(ctx context.Context, address string) error {
	return w.client.CheckURL(ctx, address)
}

// Test sends a webhook a sample event at once, ahead of any that it is owed. The outcome is listed, but changes nothing else.
func (w *Webhooks) Test(ctx context.Context, id string) (push.WebhookAttempt, error) {
	hook, err1 := w.store.Push.Webhook(ctx, id)
	event, err2 := events.Sample(w.store.Now())
	if err := errors.Join(err1, err2); err != nil {
		return push.WebhookAttempt{}, err
	}
	p := parcelOf(&hook, event)
	p.id = "test-" + strconv.FormatInt(event.At.UnixMicro(), 36)
	attempt, _ := w.attempt(ctx, &hook, p)
	_, err := w.store.Push.ChangeWebhook(ctx, id, func(hook *push.Webhook) error {
		hook.Record(attempt)
		return nil
	})
	return attempt, err
}
