package webhook

import (
	"context"
	"errors"
	"fmt"

	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
)

// resend sends a refused event again. If it is refused once more it just stays
// listed, and holds up nothing.
func (d *delivery) resend(ctx context.Context, r push.Resend) error {
	listed, err := d.store.Push.RefusedEvent(ctx, d.hook.ID, r.Event)
	if db.Missing(err) {
		d.result.Resent = &r
		return nil
	} else if err != nil {
		return err
	}
	event, err := d.find(ctx, &listed)
	if err != nil {
		return err
	}
	if event == nil {
		listed.Attempt = push.WebhookAttempt{At: d.store.Now(), Problem: "It cannot be sent again: it has left the log, or this webhook no longer gets its feed."}
		d.result.Resent = &r
		d.result.Refused = []push.RefusedEvent{listed}
		return nil
	}

	format := d.hook.Settings.Format
	m := messageOf(format, *event)
	// As text, this sorts after every id that was sent, and before every later event's.
	m.id = fmt.Sprintf("%s-%014x", d.hook.Delivered, r.Number)
	if format == push.FormatJSON {
		m.Body, err = renumber(m.Body, m.id)
		if err != nil {
			return err
		}
	} else {
		d.result.Pause = chatGap
	}
	switch a := d.send(ctx, m); {
	case a.taken():
		d.result.Resent = &r
	case a.refused():
		listed.Attempt = a.WebhookAttempt
		d.result.Resent = &r
		d.result.Refused = []push.RefusedEvent{listed}
	default:
		d.fail(ctx, a, true)
	}
	return nil
}

// find reads a refused event from the log, or returns nil if the webhook can no longer have it.
func (d *delivery) find(ctx context.Context, listed *push.RefusedEvent) (*events.Event, error) {
	for after := listed.Before; ; {
		page, err := d.read(ctx, after, eventsPerClaim)
		if errors.Is(err, changelog.ErrCursorExpired) {
			page, err = d.read(ctx, changelog.Cursor{}, eventsPerClaim)
		}
		if err != nil {
			return nil, err
		}
		for _, event := range page.Events {
			if event.ID == listed.ID {
				return &event, nil
			}
		}
		if !page.More || page.Next.Compare(listed.ID) >= 0 {
			return nil, nil
		}
		after = page.Next
	}
}
