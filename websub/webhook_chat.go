package websub

import (
	"context"
	"strconv"
	"time"

	"feedweir/store/events"
	"feedweir/store/push"
	"feedweir/websub/internal/chat"
)

// A chat has an allowance of messages, which slowly refills. More events than it
// has left, or than mostSingles, become one summary. So fifty entries at once
// are one message, and fifty in as many seconds about six.
const (
	chatAllowance = 5
	chatRefill    = 30 * time.Second
	mostSingles   = 3
	// gathering lets the rest of a burst arrive.
	gathering = 2 * time.Second
	// chatGap is Slack's limit, and the strictest.
	chatGap = time.Second
)

// sendToChat sends at most one message.
func (w *Webhooks) sendToChat(ctx context.Context, hook *push.Webhook, result *push.WebhookResult) error {
	page, err := w.store.Events.Events(ctx, events.Query{After: hook.Delivered, Limit: chat.Listed, Filter: hook.Settings.Filter})
	if err != nil {
		return err
	} else if len(page.Events) == 0 {
		result.Delivered = page.Next
		return nil
	}
	first, now := page.Events[0], w.store.Now()
	result.Oldest = first.At
	spent := max(0, hook.Refilled.Sub(now))
	if result.Rest = max(min(gathering, first.At.Add(gathering).Sub(now)), spent-(chatAllowance-1)*chatRefill); result.Rest > 0 {
		return nil
	}

	p, through := parcelOf(hook, first), first.ID
	if left := chatAllowance - int((spent+chatRefill-1)/chatRefill); len(page.Events) > min(left, mostSingles) {
		rest, err := w.store.Events.CountEvents(ctx, page.Next, hook.Settings.Filter)
		if err != nil {
			return err
		}
		p.events, p.kind, through = len(page.Events)+rest.Events, "", rest.Next
		p.Message, p.id = chat.Summary(hook.Settings.Format, page.Events, p.events), p.id+"-"+strconv.Itoa(p.events)
	}
	if w.send(ctx, hook, p, result) {
		result.Delivered, result.Rest, result.Refilled = through, chatGap, now.Add(spent+chatRefill)
	}
	return nil
}
