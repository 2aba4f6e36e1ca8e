package websub

import (
	"context"

	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/store/work"
)

// maxRequests bounds the requests to hubs that are under way.
const maxRequests = 1024

func (s *Service) subscriptions() work.Queue[string] {
	return work.Queue[string]{
		Name: "subscriptions", Topic: push.TopicSubscriptions, Width: maxRequests,
		NextDue: s.store.Push.NextSubscriptionDue, Claim: s.store.Push.ClaimSubscriptions, Do: s.tend,
	}
}

// tend takes the next step of a feed's subscription. The callback is committed
// before the request leaves, as many hubs verify it before they answer.
func (s *Service) tend(ctx context.Context, feedID string) {
	var r *request
	err := s.change(ctx, feedID, func(m machine) (err error) {
		r, err = m.advance(s.config.PublicURL + CallbackPath)
		return err
	})
	if err == nil && r != nil {
		a := s.ask(ctx, r)
		err = s.change(ctx, feedID, func(m machine) error { return m.answered(r, a) })
		s.log.Debug("a hub answered", "feed", feeds.LogID(feedID), "hub", feeds.HostOf(r.Hub), "mode", r.mode, "accepted", a.problem == "")
	}
	s.complain(ctx, "could not store a subscription", err)
}

// change runs a rule, and logs a turn for better or worse. It leaves out the
// problem, in which a hub may quote a topic in any spelling.
func (s *Service) change(ctx context.Context, feedID string, rule func(machine) error) error {
	var began, failed bool
	var hub string
	err := s.store.Push.ChangeSubscription(ctx, feedID, func(edit push.SubscriptionEdit) error {
		m := machine{edit}
		m.catchUp()
		leased, failures := edit.Lease(edit.Now).Hub, edit.Failures
		hub = edit.Hub
		err := rule(m)
		lease := edit.Lease(edit.Now)
		began = lease.Leased() && lease.Hub != leased
		failed = failures == 0 && edit.Failures > 0
		if began {
			hub = lease.Hub
		}
		return err
	})
	switch {
	case err != nil:
	case failed:
		s.log.Warn("could not subscribe; the feed's page says why", "feed", feeds.LogID(feedID), "hub", feeds.HostOf(hub))
	case began:
		s.log.Info("subscribed", "feed", feeds.LogID(feedID), "hub", feeds.HostOf(hub))
	}
	return err
}

// renewMoved renews every subscription whose callback is under another public
// URL than ours, once after that has changed.
func (s *Service) renewMoved(ctx context.Context) error {
	const note = "websub-public-url"
	if adopted, err := s.store.Note(ctx, note); err != nil || adopted == s.config.PublicURL {
		return err
	}
	for feedID, err := range s.store.Push.SubscribedFeeds(ctx) {
		if err == nil {
			err = s.change(ctx, feedID, func(m machine) error {
				m.moveTo(s.config.PublicURL + CallbackPath)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return s.store.SetNote(ctx, note, s.config.PublicURL)
}
