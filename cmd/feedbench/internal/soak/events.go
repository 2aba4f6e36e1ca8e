package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/world"
)

// eventReaders follow the change log in each of the three ways, from the same point on.
type eventReaders struct {
	*soak
	listener world.Listener
	start    string // a cursor

	mu                      sync.Mutex
	cursor, stream, webhook []world.Event     // the last without its repeats
	webhookIDs              map[string]string // by event
	resumed, repeated       int
}

func newEventReaders(ctx context.Context, s *soak, r *rig.Rig) (part, error) {
	listener, err := s.operator.Listener(ctx)
	if err != nil {
		return nil, err
	}
	now, err := listener.Page(ctx, 0, "now", 1)
	if err != nil {
		return nil, err
	}
	e := &eventReaders{soak: s, listener: listener, start: now.Next, webhookIDs: map[string]string{}}
	return e, s.operator.AddWebhook(ctx, r, e.received)
}

func (e *eventReaders) run(ctx, _ context.Context) {
	var readers sync.WaitGroup
	readers.Go(func() { e.readPages(ctx) })
	readers.Go(func() { e.readStreams(ctx) })
	readers.Wait()
}

// readPages keeps close to the log's end, which is where a late commit could be skipped.
func (e *eventReaders) readPages(ctx context.Context) {
	dice := rand.New(rand.NewPCG(e.seed, 20))
	for after := e.start; rig.Sleep(ctx, 5*time.Millisecond); {
		page, err := e.listener.Page(ctx, dice.IntN(len(e.cluster.Nodes)), after, 1+dice.IntN(50))
		if e.answered("a cursor", err) {
			after = page.Next
			e.add(&e.cursor, page.Events...)
		}
	}
}

func (e *eventReaders) readStreams(ctx context.Context) {
	for node, lastID := 0, e.start; rig.Sleep(ctx, 10*time.Millisecond); node++ {
		stream, err := e.listener.Stream(ctx, node, lastID)
		if !e.answered("a stream", err) {
			continue
		}
		for event, err := stream.Next(); err == nil; event, err = stream.Next() {
			e.add(&e.stream, event)
		}
		stream.Close()
		lastID = stream.LastID
		e.resumed++
	}
}

func (e *eventReaders) add(list *[]world.Event, events ...world.Event) {
	for _, event := range events {
		e.record.announced(event)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	*list = append(*list, events...)
}

func (e *eventReaders) received(id string, event world.Event, err error) {
	if err != nil {
		e.record.fault("a webhook is faulty: %w", err)
		return
	}
	e.record.announced(event)
	e.mu.Lock()
	defer e.mu.Unlock()
	first, repeat := e.webhookIDs[event.ID]
	if !repeat {
		e.webhookIDs[event.ID], e.webhook = id, append(e.webhook, event)
		return
	}
	if e.repeated++; id != first {
		e.record.fault("event %s was sent as the webhook %s, and again as %s", event.ID, first, id)
	}
}

func (e *eventReaders) settle(ctx context.Context) error {
	// A killed node's webhook waits for its lease, and then has every event since to send in turn.
	return rig.Eventually(ctx, 3*patience, e.shortfall)
}

// shortfall says what the three have yet to get. What no wait would mend, it notes as a fault.
func (e *eventReaders) shortfall() error {
	e.mu.Lock()
	cursor, stream, webhook := e.cursor, e.stream, e.webhook
	e.mu.Unlock()
	misordered := e.record.misordered(cursor)
	cursor, stream, webhook = e.record.lasting(cursor), e.record.lasting(stream), e.record.lasting(webhook)
	if err := errors.Join(misordered, parting("the stream", stream, cursor), parting("the webhook", webhook, cursor)); err != nil {
		e.record.fault("%w", err)
		return nil
	}
	if len(stream) != len(cursor) || len(webhook) != len(cursor) {
		return fmt.Errorf("the cursor has %d events, the stream %d and the webhook %d", len(cursor), len(stream), len(webhook))
	}
	return e.record.unannounced(cursor)
}

// parting tells where a list of events first differs from the cursor's.
func parting(who string, events, cursor []world.Event) error {
	for i := range min(len(events), len(cursor)) {
		if events[i] != cursor[i] {
			return fmt.Errorf("event %d of %s is %+v, which is the cursor's event %d; the cursor has %+v", i, who, events[i], slices.Index(cursor, events[i]), cursor[i])
		}
	}
	return nil
}

func (e *eventReaders) counts() []count {
	return []count{{"events", len(e.cursor)}, {"streams resumed", e.resumed}, {"webhooks repeated", e.repeated}}
}
