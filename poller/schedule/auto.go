package schedule

import (
	"math"
	"strconv"
	"time"
)

const (
	// pollPrice is the waiting, in seconds summed over posts, that a poll must
	// save to be worth making at an eagerness of 1.
	pollPrice = 75.0
	// A rare post matters more to its readers. A feed that posts far more than
	// rareRate a day counts as posting rareBonus a day more than it does; the
	// bonus fades below that, so that dormant feeds cost little.
	rareRate  = 0.003
	rareBonus = 0.02
	// A feed is polled more than hourly only if it posts this many times a
	// day. That is well above once, so a lively month does not pass for a habit.
	busyRate = 3.0
	// From crowdedPrice on, waits are longer by enough to mention.
	crowdedPrice = 1.5
)

// An autoPlan is what auto plans by.
type autoPlan struct {
	forecast
	floor int64   // the least seconds between polls
	price float64 // of a poll at the feed's host, in seconds of waiting
}

// choose forecasts the coming days' posts, and takes the first poll of the plan
// that costs least in requests and waiting.
func (o *autoPlan) choose(s *State, policy Policy) choice {
	eagerness := policy.Eagerness
	if !(eagerness > 0) {
		eagerness = DefaultEagerness
	}
	f := &o.forecast
	f.build(s)

	floor := int64(hour)
	if f.rate >= busyRate && s.provenBusy() {
		floor = slot
	}
	floor = min(max(floor, int64(policy.Min/time.Second)), day)
	// The best wait grows with the square root of the price.
	price := pollPrice / (eagerness * eagerness) / (1 + rareBonus/(f.rate+rareRate))
	o.floor = floor
	o.price = price * max(policy.Price, 1)
	apart := int((floor + slot - 1) / slot)
	slots, polls := firstPoll(&f.posts, price/slot, apart)
	if policy.Price > 1 {
		slots, _ = firstPoll(&f.posts, o.price/slot, apart)
	}
	slots = withinDay(slots)
	// A poll that ends a quiet spell, such as a weekend, may be late into the busy one after it.
	atStake := max(f.expected(slots), f.rate*float64(slots)/slotsPerDay)
	c := choice{
		wait:   time.Duration(min(f.start-s.polled+int64(slots)*slot, day)) * time.Second,
		slack:  time.Duration(min(price/atStake, day) * float64(time.Second)),
		demand: 7 * max(polls, planDays) / planDays,
		reason: "No post's time is known yet, so the wait grows for as long as the feed is silent.",
	}
	if len(s.posts) > 0 {
		c.reason = "The feed posts " + describeRate(f.rate) + f.explain(slots)
	}
	if policy.Price >= crowdedPrice {
		c.reason += " Its host is crowded, so it is polled less often."
	}
	return c
}

// provenBusy reports whether the feed has kept up busyRate over all that is
// remembered of it, and over a week at least. A batch of posts counts once.
func (s *State) provenBusy() bool {
	if len(s.postsAfter(s.polled-week)) == maxPosts {
		return true
	}
	var occasions, previous int64
	for _, t := range s.posts {
		if t-previous >= slot {
			occasions++
			previous = t
		}
	}
	return float64(occasions) >= busyRate*days(max(s.watched(), week))
}

// explain ends the sentence that says why the poll comes after so many slots.
func (f *forecast) explain(slots int) string {
	usual := f.rate / slotsPerDay
	last := f.posts[slots-1]
	switch pace := f.expected(slots) / float64(slots) / usual; {
	case last > 4*usual && last > 3*f.posts[slots]:
		return ", often just before the time of this poll."
	case f.inClump:
		return ", and tends to post again soon after a post like its latest."
	case pace > 1.5:
		return ", and the time until this poll is busier than usual for it."
	case pace < 0.5:
		return ", and the time until this poll is quieter than usual for it."
	}
	return ", and the wait suits that pace."
}

func describeRate(perDay float64) string {
	periods := []struct {
		name string
		days float64
	}{{"day", 1}, {"week", 7}, {"month", 30}, {"year", 365}}
	for _, period := range periods {
		switch times := perDay * period.days; {
		case times >= 1.5:
			return "about " + strconv.Itoa(int(math.Round(times))) + " times a " + period.name
		case times >= 0.8:
			return "about once a " + period.name
		}
	}
	return "less than once a year"
}
