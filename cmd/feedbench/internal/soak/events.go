package soak

import (
	"cmp"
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
	listener world.Key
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
		e.webhookIDs[event.ID] = id
		e.webhook = append(e.webhook, event)
		return
	}
	e.repeated++
	if id != first {
		e.record.fault("event %s was sent as the webhook %s, and again as %s", event.ID, first, id)
	}
}

func (e *eventReaders) settle(ctx context.Context) error {
	var log []world.Event
	after := e.start
	// A killed node's webhook waits for its lease, and then has every event since to send in turn.
	return rig.Eventually(ctx, 3*patience, func() error {
		got := e.snapshot() // first, so that nobody is ahead of the log
		for more := true; more; {
			page, err := e.listener.Page(ctx, 0, after, 1000)
			if err != nil {
				return err
			}
			e.add(&log, page.Events...)
			after = page.Next
			more = page.More
		}
		return e.shortfall(got, log)
	})
}

// snapshot returns the events that each of the three has had.
func (e *eventReaders) snapshot() map[string][]world.Event {
	e.mu.Lock()
	defer e.mu.Unlock()
	return map[string][]world.Event{"the cursor": e.cursor, "the stream": e.stream, "the webhook": e.webhook}
}

// shortfall says what the three have yet to get of the log as it now is. What no wait would mend, it notes as a fault.
func (e *eventReaders) shortfall(got map[string][]world.Event, log []world.Event) error {
	var faults, behind error
	log = e.record.lasting(log)
	for who, events := range got {
		surviving := e.record.withoutLost(events, log)
		lasting := e.record.lasting(surviving)
		if err := cmp.Or(parting(lasting, log), unsorted(events), e.record.misordered(surviving)); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", who, err))
		}
		if len(lasting) != len(log) {
			behind = errors.Join(behind, fmt.Errorf("%s has %d events of %d", who, len(lasting), len(log)))
		}
	}
	if faults != nil {
		e.record.fault("%w", faults)
		return nil
	}
	return cmp.Or(behind, e.record.unannounced(log))
}

// parting tells where a list of events first differs from the log.
func parting(events, log []world.Event) error {
	for i := range min(len(events), len(log)) {
		if !events[i].Same(log[i]) {
			return fmt.Errorf("event %d is %+v, which is the log's event %d; the log has %+v", i, events[i], slices.IndexFunc(log, events[i].Same), log[i])
		}
	}
	return nil
}

// unsorted finds an id that is not above the one before, which a restore does not excuse.
func unsorted(events []world.Event) error {
	for i := 1; i < len(events); i++ {
		if events[i].ID <= events[i-1].ID {
			return fmt.Errorf("the id %s comes after %s", events[i].ID, events[i-1].ID)
		}
	}
	return nil
}

func (e *eventReaders) counts() []count {
	return []count{{"events", len(e.cursor)}, {"streams resumed", e.resumed}, {"webhooks repeated", e.repeated}}
}
