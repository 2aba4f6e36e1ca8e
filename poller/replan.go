package poller

import (
	"context"
	"fmt"

	"feedweir/store/feeds"
)

// Plan is the feeds.Planner: it works out a feed's next poll afresh.
func (p *Poller) Plan(feed feeds.Feed, journal feeds.Journal) feeds.Plan {
	p.replan(&feed, &journal)
	return feeds.Plan{At: feed.Poll.Planned, Reason: feed.Poll.Reason, Safety: feed.Poll.Safety, Share: feed.Poll.Share}
}

// replanAll replans every feed if the flags that plans depend on have
// changed, so that they take effect now and not up to a day later.
func (p *Poller) replanAll(ctx context.Context) error {
	const note = "polling-rules"
	policy := p.config.Policy
	rules := fmt.Sprint(policy.Strategy, policy.Min, policy.Max, policy.Eagerness, p.config.Pushes)
	if stored, err := p.store.Note(ctx, note); err != nil || stored == rules {
		return err
	}
	began := p.store.Now()
	replanned := 0
	err := p.store.Feeds.ReplanAll(ctx, func(feed *feeds.Feed) bool {
		if feed.Added.Before(began) {
			replanned++
		}
		return feed.Added.Before(began)
	}, p.Plan)
	if err == nil {
		err = p.store.SetNote(ctx, note, rules)
	}
	if err == nil && replanned > 0 {
		p.log.Info("applied the polling flags", "feeds", replanned)
	}
	return err
}
