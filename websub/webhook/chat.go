package webhook

import (
	"context"
	"strconv"
	"time"

	"feedweir/store/events"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/webhook/chat"
)

// A chat has an allowance of messages, which slowly refills. More events than it
// has left, or than mostSingles, become one summary. So fifty entries at once
// are one message, and fifty in as many seconds about six.
const (
	chatBurst   = 5
	chatRefill  = 30 * time.Second
	mostSingles = 3
	// gathering lets the rest of a burst arrive.
	gathering = 2 * time.Second
	// chatGap is Slack's limit, and the strictest.
	chatGap = time.Second

	// ntfy.sh takes 250 messages a day from one sender. These leave a few for tests and resends.
	ntfyBurst  = 48
	ntfyRefill = 24 * time.Hour / 192
)

// An allowance is a token bucket. The zero allowance has no limit.
type allowance struct {
	size   int
	refill time.Duration // of one message
	spent  time.Duration // until it is full
}

// newAllowance takes a time that is further off than an empty bucket's for a wrong clock's.
func newAllowance(size int, refill time.Duration, refilled, now time.Time) allowance {
	spent := max(0, refilled.Sub(now))
	if spent > 48*time.Hour {
		spent = 0
	}
	return allowance{size, refill, min(spent, time.Duration(size)*refill)}
}

// wait returns how long it is until a message may be sent.
func (a allowance) wait() time.Duration { return a.spent - time.Duration(a.size-1)*a.refill }

// covers reports whether so many messages may be sent now.
func (a allowance) covers(messages int) bool {
	return a.spent <= time.Duration(a.size-messages)*a.refill
}

// take returns when it will be full again after one more message.
func (a allowance) take(now time.Time) time.Time { return now.Add(a.spent + a.refill) }

// dailyAllowance divides ntfy's quota among the webhooks that send to one server.
func (d *delivery) dailyAllowance(ctx context.Context, now time.Time) (allowance, error) {
	if d.hook.Settings.Format != push.FormatNtfy {
		return allowance{}, nil
	}
	host := feeds.HostOf(d.hook.Settings.URL)
	sharers := 1
	for other, err := range d.store.Push.Webhooks(ctx) {
		if err != nil {
			return allowance{}, err
		}
		if other.ID != d.hook.ID && other.Disabled == "" && other.Settings.Format == push.FormatNtfy && feeds.HostOf(other.Settings.URL) == host {
			sharers++
		}
	}
	return newAllowance(max(1, ntfyBurst/sharers), ntfyRefill*time.Duration(sharers), d.hook.DailyRefilled, now), nil
}

// sendToChat gets at most one message through.
func (d *delivery) sendToChat(ctx context.Context) error {
	page, err := d.read(ctx, d.hook.Delivered, chat.Listed)
	if err != nil {
		return err
	}
	if len(page.Events) == 0 {
		d.result.Delivered = page.Next
		return nil
	}
	now := d.store.Now()
	burst := newAllowance(chatBurst, chatRefill, d.hook.Refilled, now)
	daily, err := d.dailyAllowance(ctx, now)
	if err != nil {
		return err
	}
	d.result.Oldest = page.Events[0].At
	d.result.Refilled = now.Add(burst.spent)
	d.result.DailyRefilled = now.Add(daily.spent)
	wait := max(burst.wait(), daily.wait())
	// An event that is dated in the future was logged by a wrong clock, and has waited enough.
	if age := now.Sub(page.Events[0].At); age > -gathering {
		wait = max(wait, gathering-age)
	}
	if wait > 0 {
		d.result.Pause = wait
		return nil
	}

	count := len(page.Events)
	err = d.tell(ctx, page, count > mostSingles || !burst.covers(count) || !daily.covers(count))
	if d.result.Delivered != d.hook.Delivered {
		d.result.Pause = max(d.result.Pause, chatGap)
		d.result.Refilled = burst.take(now)
		d.result.DailyRefilled = daily.take(now)
	}
	return err
}

// tell sends a summary of all that waits, or the first event alone. It does the
// latter after a summary is refused too, so that the event at fault is found.
func (d *delivery) tell(ctx context.Context, page events.Page, summarise bool) error {
	format := d.hook.Settings.Format
	first := page.Events[0]
	if summarise {
		rest, err := d.store.Events.CountEvents(ctx, page.Next, d.hook.Settings.Filter)
		if err != nil {
			return err
		}
		total := len(page.Events) + rest.Events
		a := d.send(ctx, message{Message: chat.Summary(format, page.Events, total), id: first.ID.String() + "-" + strconv.Itoa(total), events: total})
		if a.taken() {
			d.result.Delivered = rest.Next
			d.result.Pause = a.pause(format, a.At)
			return nil
		}
		if !a.refused() {
			d.fail(ctx, a, true)
			return nil
		}
	}
	a := d.send(ctx, messageOf(format, first))
	if !a.taken() {
		return d.retryOrSetAside(ctx, first, a)
	}
	d.result.Delivered = first.ID
	d.result.Pause = a.pause(format, a.At)
	return nil
}
