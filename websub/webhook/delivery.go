package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

const (
	// A claim sends up to eventsPerClaim events, for about sendingTime. A kill has only those sent again.
	eventsPerClaim = 100
	sendingTime    = 250 * time.Millisecond
	// giveUpAfter outlasts a long weekend. giveUpFailures are nearly as many as
	// that brings, so that a clock that jumps disables nothing.
	giveUpAfter    = 5 * 24 * time.Hour
	giveUpFailures = 100
)

// A delivery is the work of one claim on a webhook.
type delivery struct {
	*Sender
	hook     *push.Webhook
	failures int // deliveries in a row that ended in a failure
	result   push.WebhookResult
}

func (d *delivery) run(ctx context.Context) error {
	switch resends := d.hook.Resends; {
	case len(resends) > 0 && d.hook.Delivered.Compare(resends[0].After) >= 0:
		return d.resend(ctx, resends[0])
	case d.hook.Settings.Format == push.FormatJSON:
		return d.sendEach(ctx)
	default:
		return d.sendToChat(ctx)
	}
}

// read returns the webhook's events after a cursor.
func (d *delivery) read(ctx context.Context, after changelog.Cursor, limit int) (events.Page, error) {
	return d.store.Events.Events(ctx, events.Query{After: after, Limit: limit, Filter: d.hook.Settings.Filter})
}

func (d *delivery) sendEach(ctx context.Context) error {
	limit := eventsPerClaim
	if d.failures > 0 {
		limit = 1
	}
	page, err := d.read(ctx, d.hook.Delivered, limit)
	if err != nil {
		return err
	}
	began := time.Now()
	for _, event := range page.Events {
		d.result.Oldest = event.At
		if resends := d.hook.Resends; len(resends) > 0 && event.ID.Compare(resends[0].After) > 0 {
			d.result.Delivered = resends[0].After // it is the resend's turn
			return nil
		}
		if time.Since(began) > sendingTime {
			return nil
		}
		if a := d.send(ctx, messageOf(push.FormatJSON, event)); !a.taken() {
			return d.retryOrSetAside(ctx, event, a)
		}
		d.result.Delivered = event.ID
	}
	d.result.Delivered = page.Next
	return nil
}

// send makes an attempt and records it. A message that is too large is sent again, shortened.
func (d *delivery) send(ctx context.Context, m message) attempt {
	a := d.post(ctx, d.hook, m)
	if a.taken() {
		d.failures = 0
	} else if ctx.Err() != nil {
		return a // we are stopping, which is not the receiver's fault
	}
	d.result.Attempts = append(d.result.Attempts, a.WebhookAttempt)
	if a.Status == http.StatusRequestEntityTooLarge && d.hook.Settings.Format == push.FormatJSON && !m.shortened {
		if short, ok := shorten(m.Body); ok {
			m.Body = short
			m.shortened = true
			return d.send(ctx, m)
		}
	}
	return a
}

// retryOrSetAside follows an event that was not taken. If the receiver keeps
// refusing it but takes the next, the event is at fault, and is set aside.
// Anything else is an outage, and the order is kept.
func (d *delivery) retryOrSetAside(ctx context.Context, event events.Event, a attempt) error {
	if !a.refused() || d.failures < a.retriesBeforeNext() {
		d.fail(ctx, a, true)
		return nil
	}
	page, err := d.read(ctx, event.ID, 1)
	if err != nil {
		return err
	}
	if len(page.Events) == 0 {
		// Only a later event can tell, and a quiet feed may have none for weeks.
		d.fail(ctx, a, false)
		return nil
	}
	next := page.Events[0]
	if second := d.send(ctx, messageOf(d.hook.Settings.Format, next)); !second.taken() {
		d.fail(ctx, second, true)
		return nil
	}
	d.result.Refused = []push.RefusedEvent{{
		ID: event.ID, Before: d.result.Delivered, Type: event.Type,
		Source: cut(event.Source), Title: cut(event.Title), Attempt: a.WebhookAttempt,
	}}
	d.result.Delivered = next.ID
	d.about().Warn("set aside an event that a webhook refused", "event", event.ID.String(), "reason", a.summary)
	return nil
}

// fail ends the delivery, and plans a retry or disables the webhook.
func (d *delivery) fail(ctx context.Context, a attempt, mayGiveUp bool) {
	if ctx.Err() != nil {
		return
	}
	format := d.hook.Settings.Format
	d.result.Failed = true
	d.result.Wait = peer.DeliveryBackOff(d.failures)
	d.result.Pause = a.pause(format, d.store.Now())
	switch {
	case a.gone(format):
		d.result.Disabled = "The receiver asks for no more. " + a.Problem
		d.about().Warn("disabled a webhook, whose receiver asks for no more", "reason", a.summary)
	case mayGiveUp && d.failures >= giveUpFailures && a.At.Sub(d.hook.FailingSince) >= giveUpAfter:
		d.result.Disabled = "Every attempt failed for five days. " + a.Problem
		d.about().Warn("disabled a webhook, which has failed for five days", "reason", a.summary)
	case d.failures == 0:
		d.about().Warn("a webhook failed, and will be tried again", "reason", a.summary)
	}
}

func (d *delivery) about() *slog.Logger {
	return d.log.With("webhook", d.hook.ID, "host", feeds.HostOf(d.hook.Settings.URL))
}

// cut keeps the first words of a text.
func cut(text string) string {
	if start := fmt.Sprintf("%.500s", text); len(start) < len(text) {
		return start + "…"
	}
	return text
}
