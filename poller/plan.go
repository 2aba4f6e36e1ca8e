package poller

import (
	"fmt"
	"time"

	"feedweir/poller/schedule"
	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
	"feedweir/store/polling/visits"
)

// Jitter spreads polls that would otherwise stay in step. It only adds, as
// publishers who allow one request an hour notice a gap of 59 minutes.
const (
	jitterShare = 50
	maxJitter   = time.Minute
)

// policy returns the defaults with a feed's own settings laid over them.
func (p *Poller) policy(feed *feeds.Feed) schedule.Policy {
	policy := p.config.Policy
	own := feed.Effective()
	policy.Urgent = own.Urgent
	policy.Price = feed.Poll.Share.Price
	if own.Strategy != "" {
		policy.Strategy = schedule.Strategy(own.Strategy)
	}
	if own.MinInterval > 0 {
		policy.Min = own.MinInterval
		policy.Max = max(policy.Max, own.MinInterval)
	}
	if own.MaxInterval > 0 {
		policy.Min = min(policy.Min, own.MaxInterval)
		policy.Max = own.MaxInterval
	}
	return policy
}

// floor is the shortest wait that both the operator and the publisher allow.
// The publisher's is capped, because CDNs send 30 days by accident.
func (p *Poller) floor(feed *feeds.Feed) time.Duration {
	policy := p.policy(feed)
	return max(policy.Min, min(max(feed.Poll.Fresh, feed.Edition.Hints.Interval), policy.Max))
}

// An earlyPoll shortens the wait before the next poll.
type earlyPoll struct {
	within time.Duration
	reason string
}

// plan teaches the schedule what a successful poll found, and sets the next. Early and readers may be nil.
func (p *Poller) plan(feed *feeds.Feed, journal *feeds.Journal, polled time.Time, early *earlyPoll, readers *schedule.Readers) {
	state := learned(journal)
	if state.Contradicts(polled) {
		plan, _ := schedule.Next(p.policy(feed), schedule.State{}, schedule.Poll{At: polled})
		feed.Poll.Timing = visits.Timing{}
		p.settle(feed, polled, plan, early)
		return
	}
	poll := schedule.Poll{At: polled}
	if early == nil {
		poll.Readers = readers
	}
	for _, post := range journal.Unlearned {
		poll.New = append(poll.New, schedule.Post(post))
	}
	plan, state := schedule.Next(p.policy(feed), state, poll)
	journal.Learned, _ = state.MarshalBinary() // it never fails
	journal.Unlearned = nil
	p.settle(feed, polled, plan, early)
	feed.Poll.Timing = plan.Timing
	if limits := &feed.Poll.Timing.Limits; !limits.Due.IsZero() {
		limits.Due = feed.Poll.Planned // which has jitter
	}
}

// learned starts afresh if the state is unreadable: it can all be learned again.
func learned(journal *feeds.Journal) schedule.State {
	var state schedule.State
	if len(journal.Learned) == 0 || state.UnmarshalBinary(journal.Learned) != nil {
		return schedule.State{}
	}
	return state
}

// settle applies the publisher's hints to the strategy's plan, and stores it.
func (p *Poller) settle(feed *feeds.Feed, polled time.Time, plan schedule.Plan, early *earlyPoll) {
	policy := p.policy(feed)
	wait := plan.At.Sub(polled)
	reason := plan.Reason
	if early != nil && early.within < wait {
		wait = max(early.within, policy.Min)
		reason = early.reason
	}
	if floor := p.floor(feed); wait < floor {
		wait = floor
		reason = "The publisher asks to be polled no more often than this."
	}
	at := polled.Add(wait + p.jitter(wait))
	latest := polled.Add(policy.Max)
	if allowed := afterSkips(at, feed.Edition.Hints, latest); allowed.After(at) {
		at = allowed.Add(p.jitter(wait))
		reason = "The feed asks not to be polled at certain hours or on certain days."
	}
	if at.After(latest) {
		at = latest
	}
	feed.Poll.Planned = at
	feed.Poll.Reason = reason
	feed.Poll.Safety = time.Time{}
	p.share(feed, min(plan.Slack, wait/2), plan.Demand)
	if p.config.Pushes && !policy.Urgent && early == nil {
		feed.Poll.Safety = latest
	}
}

// share sets what the feed asks of its host. Slack and demand are as in schedule.Plan.
func (p *Poller) share(feed *feeds.Feed, slack time.Duration, demand int) {
	feed.Poll.Share = ration.Share{
		Urgent: feed.Settings.Urgent, Price: feed.Poll.Share.Price,
		Slack: slack, Demand: min(demand, schedule.PerWeek(p.floor(feed))),
	}
}

func (p *Poller) jitter(wait time.Duration) time.Duration {
	return p.config.Jitter(min(wait/jitterShare, maxJitter) + 1)
}

// afterSkips moves a time past the feed's skipHours and skipDays, but not far past latest.
func afterSkips(at time.Time, hints document.Hints, latest time.Time) time.Time {
	for at = at.UTC(); at.Before(latest) && (hints.SkipHours>>at.Hour()&1 == 1 || hints.SkipDays>>at.Weekday()&1 == 1); {
		at = at.Truncate(time.Hour).Add(time.Hour)
	}
	return at
}

// planRetry backs off after a failure. Only the host's own demand may pass the maximum.
func (p *Poller) planRetry(feed *feeds.Feed, failed time.Time, demanded time.Duration) {
	poll := &feed.Poll
	wait := p.backOff(feed, poll.Failures-1)
	wait = min(wait+p.jitter(wait), p.policy(feed).Max)
	poll.Reason = "The last fetch failed."
	if poll.Failures > 1 {
		poll.Reason = fmt.Sprintf("The last %d fetches failed, and the wait doubles with each.", poll.Failures)
	}
	switch {
	case demanded > wait:
		wait = demanded
		poll.Reason = "The publisher asked us to wait."
	case feed.Stray() && poll.Failure.Cause == feeds.CauseRefused && poll.Failure.Status == 0:
		wait = time.Second // nobody was bothered, and --allow-net should take effect at once
	}
	poll.Planned = failed.Add(wait)
	poll.Safety = time.Time{}
	poll.Timing = visits.Timing{}
	// Retries add no demand, or a short outage would raise the price for a day.
	p.share(feed, wait/2, max(1, min(poll.Share.Demand, schedule.PerWeek(wait))))
}

func (p *Poller) backOff(feed *feeds.Feed, doublings int) time.Duration {
	policy := p.policy(feed)
	wait := policy.Min
	for ; doublings > 0 && wait < policy.Max; doublings-- {
		wait *= 2
	}
	return max(min(wait, policy.Max), p.floor(feed))
}

// provisionalWait is the wait that stands if a poll's result never arrives.
func (p *Poller) provisionalWait(feed *feeds.Feed) time.Duration {
	wait := p.backOff(feed, feed.Poll.Failures)
	if !feed.HasCopy() && feed.Poll.Failures == 0 {
		// A reader has nothing yet. A crash loop still slows to the floor in a few rounds.
		return min(wait, db.Lease<<min(2*feed.Poll.Claims, 16))
	}
	// The wait counts from the claim, and the request leaves a little later.
	return wait + min(wait/20, db.Lease)
}

// replan sets a feed's next poll afresh, after the rules changed.
func (p *Poller) replan(feed *feeds.Feed, journal *feeds.Journal) {
	poll := &feed.Poll
	switch {
	case poll.Failure != nil && len(journal.Fetches) > 0:
		p.planRetry(feed, journal.Fetches[0].At.Add(journal.Fetches[0].Took), 0) // a demand to wait is kept by the host
	case !poll.Succeeded.IsZero():
		plan, _ := schedule.Next(p.policy(feed), learned(journal), schedule.Poll{At: poll.Succeeded})
		p.settle(feed, poll.Succeeded, plan, nil)
	default:
		return
	}
	if earliest := poll.Started.Add(p.floor(feed)); !feed.Stray() && poll.Planned.Before(earliest) {
		poll.Planned = earliest
	}
}
