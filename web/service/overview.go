package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/web/internal/words"
)

// OverviewService sums up the state of the daemon.
type OverviewService struct{ *Service }

// shownTroubles is how many of each kind of trouble the overview names.
const shownTroubles = 6

// Overview is the state of all feeds, and what needs attention.
type Overview struct {
	Feeds  int         `json:"feeds"`
	States StateCounts `json:"states"`

	// These name the latest few; States and HubTroubles count them all.
	Failing       []FeedSummary `json:"failing" doc:"The latest few."`
	Missed        []FeedSummary `json:"missed"`
	Subscriptions []HubTrouble  `json:"troubled_subscriptions"`
	HubTroubles   int           `json:"troubled_subscription_count"`

	// Damaged lists the records that this node has found damaged.
	Damaged []Damage `json:"damaged" doc:"Stored records that this node could not read."`
	// Lost is set once the store has lost data that it had acknowledged, and says what to do.
	Lost string `json:"lost,omitempty" doc:"Set once the store has lost data that it had acknowledged. It says what to do."`
	// StatusFeed is the address of a feed of the feeds' troubles.
	StatusFeed string `json:"status_feed" doc:"The unguessable address of an Atom feed of the feed.* events."`

	Activity Activity `json:"activity"`
	Setup    Setup    `json:"setup"`
}

// HubTrouble is a subscription that does not work.
type HubTrouble struct {
	Subscription
	Title string `json:"title"`
}

// Get returns the overview, with the activity of a day, a week or a month.
func (s *OverviewService) Get(ctx context.Context, rangeName string) (view Overview, err error) {
	span, err := spanNamed(cmp.Or(rangeName, "day"))
	if err != nil {
		return view, err
	}
	view.Activity, err = s.viewActivity(ctx, span)
	if err != nil {
		return view, err
	}
	view.Setup, err = s.Setup(ctx)
	if err != nil {
		return view, err
	}
	if err := errors.Join(s.surveyFeeds(ctx, &view), s.surveyHubs(ctx, &view)); err != nil {
		return view, err
	}
	if view.HubTroubles > 0 && view.Setup.PublicURL != "" && view.Setup.LastHubCallback.IsZero() {
		view.Setup.Warnings = append(view.Setup.Warnings,
			"No hub has ever called back. Check that "+s.Config.PublicURL+"/websub/ can be reached from the internet.")
	}
	warnings, err := s.Webhooks.webhookWarnings(ctx)
	if err != nil {
		return view, err
	}
	setAside, err := s.setAsideWarnings(ctx)
	if err != nil {
		return view, err
	}
	lists, err := s.Lists.warnings(ctx)
	if err != nil {
		return view, err
	}
	view.Setup.Warnings = append(view.Setup.Warnings, slices.Concat(warnings, setAside, lists)...)
	view.StatusFeed, err = s.Events.OfferStatusURL(ctx)
	if err != nil {
		return view, err
	}
	if lost := s.store.Lost(); lost != nil {
		view.Lost = lost.Error()
	}
	view.Damaged, err = s.listDamage(ctx) // last, as the surveys may have met some
	return view, err
}

func (s *OverviewService) setAsideWarnings(ctx context.Context) (warnings []string, _ error) {
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return nil, err
		}
		if hook.SetAside > 0 {
			name := cmp.Or(hook.Settings.Name, feeds.HostOf(hook.Settings.URL))
			warnings = append(warnings, "The webhook “"+name+"” has set aside "+words.Count(hook.SetAside, "event")+
				" that its receiver refused. Its page says why, and can send each again.")
		}
	}
	return warnings, nil
}

func (s *OverviewService) surveyFeeds(ctx context.Context, view *Overview) error {
	found, err := s.Search.survey(ctx)
	if err != nil {
		return err
	}
	view.Feeds = found.states.Total()
	view.States = found.states
	var failingErr, missedErr error
	view.Failing, failingErr = s.Feeds.summariseAll(ctx, found.failing)
	view.Missed, missedErr = s.Feeds.summariseAll(ctx, found.missed)
	return errors.Join(failingErr, missedErr)
}

func (s *OverviewService) surveyHubs(ctx context.Context, view *Overview) error {
	view.Subscriptions = []HubTrouble{}
	for subscription, err := range s.store.Push.TroubledSubscriptions(ctx) {
		if err != nil {
			return err
		}
		view.HubTroubles++
		if view.HubTroubles > shownTroubles {
			continue
		}
		if feed, err := s.store.Feeds.Get(ctx, subscription.FeedID); err == nil {
			view.Subscriptions = append(view.Subscriptions, HubTrouble{viewSubscription(subscription), feed.Title()})
		} else if !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	return nil
}

// Unnamed counts the troubles that the overview has no room to name.
func (o Overview) Unnamed() int {
	all := o.States[feeds.StateFailing] + o.States[feeds.StateGone] + o.States[stateMissed] + o.HubTroubles
	return all - len(o.Failing) - len(o.Missed) - len(o.Subscriptions)
}
