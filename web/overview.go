package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"feedweir/store"
)

// shownTroubles is how many of each kind of trouble the overview names.
const shownTroubles = 6

type overview struct {
	Feeds  int         `json:"feeds"`
	States stateCounts `json:"states"`

	// These name the latest few; States and HubTroubles count them all.
	Failing       []feedSummary `json:"failing"`
	Missed        []feedSummary `json:"missed"`
	Subscriptions []hubTrouble  `json:"troubled_subscriptions"`
	HubTroubles   int           `json:"troubled_subscription_count"`

	// Damaged lists the records that this node has found damaged.
	Damaged []damageView `json:"damaged"`
	// SharedAddresses counts the addresses that several feeds poll, as happens after a move.
	SharedAddresses int `json:"shared_addresses"`

	Activity activity  `json:"activity"`
	Setup    setupView `json:"setup"`
}

type hubTrouble struct {
	subscriptionView
	Title string `json:"title"`
}

// A shortlist keeps the first few feeds in some order.
type shortlist struct {
	order func(a, b *store.Feed) int
	feeds []*store.Feed
}

func (l *shortlist) offer(feed store.Feed) {
	i, _ := slices.BinarySearchFunc(l.feeds, &feed, l.order)
	l.feeds = slices.Insert(l.feeds, i, &feed)
	l.feeds = l.feeds[:min(len(l.feeds), shownTroubles)]
}

func (s *Server) summariseAll(r *http.Request, feeds []*store.Feed) []feedSummary {
	all := []feedSummary{}
	for _, feed := range feeds {
		all = append(all, s.summarise(r, feed))
	}
	return all
}

func (s *Server) viewOverview(r *http.Request) (view overview, err error) {
	span, err := spanNamed(cmp.Or(r.URL.Query().Get("range"), "day"))
	if err != nil {
		return view, err
	}
	if view.Activity, err = s.viewActivity(r.Context(), span); err != nil {
		return view, err
	}
	if view.Setup, err = s.checkSetup(r); err != nil {
		return view, err
	}
	if err := errors.Join(s.surveyFeeds(r, &view), s.surveyHubs(r.Context(), &view)); err != nil {
		return view, err
	}
	if view.HubTroubles > 0 && view.Setup.PublicURL != "" && view.Setup.LastHubCallback.IsZero() {
		view.Setup.Warnings = append(view.Setup.Warnings,
			"No hub has ever called back. Check that "+s.config.PublicURL+"/websub/ can be reached from the internet.")
	}
	view.Damaged, err = s.listDamage(r.Context()) // last, as the surveys may have met some
	return view, err
}

func (s *Server) surveyFeeds(r *http.Request, view *overview) error {
	failing := shortlist{order: func(a, b *store.Feed) int {
		return cmp.Or(b.Poll.FailingSince.Compare(a.Poll.FailingSince), strings.Compare(a.ID, b.ID))
	}}
	missed := shortlist{order: func(a, b *store.Feed) int {
		return cmp.Or(b.Edition.TurnedOver.Compare(a.Edition.TurnedOver), strings.Compare(a.ID, b.ID))
	}}
	now, addresses := s.store.Now(), newTraits()
	view.States = stateCounts{}
	for _, state := range listStates() {
		view.States[state] = 0
	}
	for feed, err := range s.store.Feeds(r.Context()) {
		if err != nil {
			return err
		}
		s.countIn(view.States, &feed, now)
		if state := s.stateOf(&feed); state == store.StateFailing || state == store.StateGone {
			failing.offer(feed)
		}
		if mayHaveMissed(&feed, now) {
			missed.offer(feed)
		}
		addresses.note(&feed, resourceOf(feed.URL))
	}
	view.SharedAddresses = len(addresses.shared())
	view.Feeds, view.Failing, view.Missed = view.States.Total(), s.summariseAll(r, failing.feeds), s.summariseAll(r, missed.feeds)
	return nil
}

func (s *Server) surveyHubs(ctx context.Context, view *overview) error {
	view.Subscriptions = []hubTrouble{}
	for subscription, err := range s.store.TroubledSubscriptions(ctx) {
		if err != nil {
			return err
		}
		if view.HubTroubles++; view.HubTroubles > shownTroubles {
			continue
		}
		if feed, err := s.store.Feed(ctx, subscription.FeedID); err == nil {
			view.Subscriptions = append(view.Subscriptions, hubTrouble{viewSubscription(subscription), titleOf(&feed)})
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s *Server) getOverview(w http.ResponseWriter, r *http.Request) error {
	view, err := s.viewOverview(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, view)
}

func (s *Server) overviewPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.viewOverview(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "overview", page{Title: "Overview", Section: "overview", Body: struct {
		overview
		Base string
	}{view, s.base(r)}})
}

// Unnamed counts the troubles that the overview has no room to name.
func (o overview) Unnamed() int {
	all := o.States[store.StateFailing] + o.States[store.StateGone] + o.States[stateMissed] + o.HubTroubles
	return all - len(o.Failing) - len(o.Missed) - len(o.Subscriptions)
}
