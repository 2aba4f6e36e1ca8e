package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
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
	// Lost is set once the store has lost data that it had acknowledged, and says what to do.
	Lost string `json:"lost,omitempty"`
	// StatusFeed is the address of a feed of the feeds' troubles.
	StatusFeed string `json:"status_feed"`

	Activity activity  `json:"activity"`
	Setup    setupView `json:"setup"`
}

type hubTrouble struct {
	subscriptionView
	Title string `json:"title"`
}

// offerStatusFeed gives no address while a full disk keeps one from being made.
func (s *Server) offerStatusFeed(r *http.Request) (string, error) {
	address, err := s.statusFeed(r)
	if errors.Is(err, store.ErrDiskFull) {
		return "", nil
	}
	return address, err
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
	warnings, err := s.webhookWarnings(r.Context())
	if err != nil {
		return view, err
	}
	view.Setup.Warnings = append(view.Setup.Warnings, warnings...)
	if view.StatusFeed, err = s.offerStatusFeed(r); err != nil {
		return view, err
	}
	if lost := s.store.Lost(); lost != nil {
		view.Lost = lost.Error()
	}
	view.Damaged, err = s.listDamage(r.Context()) // last, as the surveys may have met some
	return view, err
}

func (s *Server) surveyFeeds(r *http.Request, view *overview) error {
	found, err := s.survey(r.Context())
	if err != nil {
		return err
	}
	view.Feeds, view.States = found.states.Total(), found.states
	var failingErr, missedErr error
	view.Failing, failingErr = s.summariseAll(r, found.failing)
	view.Missed, missedErr = s.summariseAll(r, found.missed)
	return errors.Join(failingErr, missedErr)
}

func (s *Server) surveyHubs(ctx context.Context, view *overview) error {
	view.Subscriptions = []hubTrouble{}
	for subscription, err := range s.store.Push.TroubledSubscriptions(ctx) {
		if err != nil {
			return err
		}
		if view.HubTroubles++; view.HubTroubles > shownTroubles {
			continue
		}
		if feed, err := s.store.Feeds.Get(ctx, subscription.FeedID); err == nil {
			view.Subscriptions = append(view.Subscriptions, hubTrouble{viewSubscription(subscription), titleOf(&feed)})
		} else if !errors.Is(err, db.ErrNotFound) {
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
	all := o.States[feeds.StateFailing] + o.States[feeds.StateGone] + o.States[stateMissed] + o.HubTroubles
	return all - len(o.Failing) - len(o.Missed) - len(o.Subscriptions)
}
