package websub

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/push"
	"feedweir/store/tally"
	"feedweir/store/work"
	"feedweir/websub/internal/peer"
)

const (
	// maxRendering bounds the documents that are in memory before underway knows their size.
	maxRendering = 16

	// crowdedWait is about how long a delivery steps aside when underway has no room.
	crowdedWait = 2 * time.Second
	// laggingWait lets this node hear of a version that another has stored.
	laggingWait = 100 * time.Millisecond
)

func (s *Service) deliveries(results chan<- push.DeliveryResult) work.Queue[push.Delivery] {
	return work.Queue[push.Delivery]{
		Name: "deliveries", Topic: push.TopicDeliveries, Width: maxDeliveries,
		NextDue: s.store.Push.NextDeliveryDue, Claim: s.store.Push.ClaimDeliveries,
		Renew: s.store.Push.ExtendDeliveries,
		Do: func(ctx context.Context, d push.Delivery) {
			select {
			case results <- s.deliver(ctx, &d):
			case <-ctx.Done():
			}
		},
	}
}

// deliver sends a subscriber what it lacks of its feed (§7), or the first step
// of that, which leaves the next one owed. A kill before the result is stored has it sent again.
func (s *Service) deliver(ctx context.Context, d *push.Delivery) push.DeliveryResult {
	result := push.DeliveryResult{Ticket: d.Ticket, Wait: crowdedWait/2 + rand.N(crowdedWait)}
	leave, ok := s.underway.enter(feeds.HostOf(d.Callback))
	if !ok {
		return result
	}
	defer leave()

	if s.rendering.Acquire(ctx, 1) != nil {
		return result
	}
	body, contentType, version, err := s.renderer.Render(ctx, d.Address, d.Delivered)
	s.rendering.Release(1)
	// This is the last step before sending, and asks the store, not a cache. So a
	// key that is revoked gets nothing more from any node, even if nothing can be written.
	switch pass, err := s.store.Access.Resolve(ctx, d.Address); {
	case err == nil && pass.Feed.ID != d.FeedID():
		return push.DeliveryResult{Ticket: d.Ticket, Ended: true, MovedTo: pass.Feed.ID}
	case errors.Is(err, db.ErrNotFound) || err == nil && d.Orphaned:
		s.deny(ctx, d.Callback, d.Topic, push.AddressEnded)
		return push.DeliveryResult{Ticket: d.Ticket, Ended: true}
	case err != nil:
		s.complain(ctx, "could not check a subscriber's address", err)
		return result
	}
	if err != nil {
		if !errors.Is(err, db.ErrNotFound) && !errors.Is(err, history.ErrNoCopy) {
			s.complain(ctx, "could not make a delivery's document", err)
		}
		result.Wait = db.Lease
		return result
	}
	if version <= d.Delivered {
		result.Wait = laggingWait
		return result
	}
	release, ok := s.underway.hold(body)
	if !ok {
		return result
	}
	defer release()

	header := http.Header{
		"Content-Type": {contentType},
		"Link":         {fmt.Sprintf(`<%s>; rel="hub", <%s>; rel="self"`, s.config.PublicURL+HubPath, s.config.PublicURL+topicPath+d.Address)},
	}
	if d.Secret != "" {
		header.Set(signatureHeader, sign(body, d.Secret))
	}
	reply, err := peer.Exchange(ctx, s.client, http.MethodPost, d.Callback, header, body)
	return s.conclude(d, version, reply, err)
}

func (s *Service) conclude(d *push.Delivery, version feeds.Version, reply peer.Reply, err error) push.DeliveryResult {
	result := push.DeliveryResult{Ticket: d.Ticket}
	switch {
	case err != nil:
		result.Problem = fmt.Sprintf("The subscriber could not be reached: %v.", err)
	case reply.Succeeded():
		s.store.Tally.Count(tally.Tally{Deliveries: 1})
		result.Delivered = version
		return result
	default:
		result.Problem = "The subscriber answered " + reply.StatusName() + "."
		result.Ended = reply.Status == http.StatusGone
	}
	s.store.Tally.Count(tally.Tally{DeliveryFailures: 1})
	s.log.Debug("a delivery failed", "feed", feeds.LogID(d.FeedID()), "callback", feeds.HostOf(d.Callback), "reason", result.Problem)
	result.Wait = peer.DeliveryBackOff(d.Failures)
	return result
}

// keepResults stores results. Those that come during one commit share the next.
func (s *Service) keepResults(ctx context.Context, results <-chan push.DeliveryResult) {
	for {
		select {
		case first := <-results:
			batch := []push.DeliveryResult{first}
			for range len(results) {
				batch = append(batch, <-results)
			}
			s.complain(ctx, "could not store deliveries, so they will be repeated", s.store.Push.FinishDeliveries(ctx, batch))
		case <-ctx.Done():
			return
		}
	}
}
