package schedule

import (
	"math"
	"time"

	"feedweir/store/polling/visits"
)

const (
	// maxDebt is how far polls for readers may run ahead of the ordinary schedule, in sum.
	maxDebt = 12 * time.Hour
	// maxChances bounds the plan over visits, whose cost grows with their square.
	maxChances = 72
	// visitPrice is the part of the usual price that a poll ahead of a visit must save.
	// Readers' gaps leave polls unspent, and this gives some of them to quiet feeds.
	visitPrice = 0.85
	// notAheadShare of a feed's posts, beyond chance, must fall just ahead of visits to rule out polling there.
	notAheadShare = 1.0 / 3
	// A document that has never dropped an entry is taken to have room for so many.
	usualWindow = 10
)

// Readers describes a feed that only polling readers want.
type Readers struct {
	Visits visits.Log
	Delay  visits.Delay
	// Window is how many entries the feed's document holds.
	Window int
	// HostDemand is the sum of Plan.Demand over the feeds that make up Delay.Queue, of which there are HostFeeds.
	HostDemand, HostFeeds int
	// Floor is the least wait that the publisher allows.
	Floor time.Duration
	// Previous is the Timing of the last Plan.
	Previous visits.Timing
}

// timeFor moves auto's next poll, which is due after wait, to suit the feed's readers.
func (s *State) timeFor(readers *Readers, o *autoPlan, policy Policy, polled time.Time, c choice) visits.Timing {
	timing := visits.Timing{Debt: debtAfter(readers.Previous, polled)}
	if !readers.Visits.Known() {
		return timing
	}
	floor := max(time.Duration(o.floor)*time.Second, readers.Floor)
	wait := max(c.wait, readers.Floor)
	longest := min(s.turnover(o.rate, readers.Window), day*time.Second)
	if policy.Max > 0 {
		longest = min(longest, policy.Max)
	}
	timing.Limits = visits.Limits{
		Earliest: polled.Add(min(max(floor, wait+timing.Debt-maxDebt), wait)),
		Due:      polled.Add(wait),
		Latest:   polled.Add(max(longest, wait)),
		Floor:    floor,
		Delay:    readers.Delay,
	}
	// A host's queue takes busy feeds first, and no more than so many can be as busy as this one.
	if rivals := readers.HostDemand / c.demand; rivals > 0 && rivals < readers.HostFeeds {
		timing.Limits.Delay.Passed = readers.Delay.Queue / time.Duration(readers.HostFeeds) * time.Duration(readers.HostFeeds-rivals)
	}
	var chances []visits.Chance
	for chance := range timing.Limits.Chances(&readers.Visits, polled) {
		if len(chances) == maxChances || chance.Poll.Unix() > o.start+planSlots*slot {
			break
		}
		chances = append(chances, chance)
	}
	timing.Limits.NotAhead = s.postsDuring(chances)
	if len(chances) > 0 && !timing.Limits.NotAhead {
		timing.Target = o.firstChance(chances, polled, floor, timing.Limits.Latest.Sub(polled)).Poll
	}
	timing.Update(&readers.Visits, polled)
	return timing
}

// postsDuring reports whether the feed likes to post at the times of day between a chance's poll and
// its visit, as when both it and a reader keep to the full hour.
func (s *State) postsDuring(chances []visits.Chance) bool {
	const (
		recentPosts = 48
		fewestPosts = 4
		// A chance has the earliest time of its visit, which may come so much later.
		lateness = 3 * minute
	)
	posts := s.posts[max(0, len(s.posts)-recentPosts):]
	var during, covered int64
	for _, chance := range chances {
		start := chance.Poll.Unix()
		if start >= chances[0].Poll.Unix()+day-lateness {
			break
		}
		length := chance.Visit.Unix() + lateness - start
		covered += length
		for _, t := range posts {
			if mod(t+s.lag.allowed-start, day) < length {
				during++
			}
		}
	}
	return len(posts) >= fewestPosts && float64(during)/float64(len(posts)) > notAheadShare+float64(covered)/day
}

// debtAfter returns the debt once a timed poll has been made. The limit on it is
// why readers cannot cause more polls than the schedule would make without them.
func debtAfter(timing visits.Timing, polled time.Time) time.Duration {
	if timing.Limits.Due.IsZero() {
		return timing.Debt
	}
	return min(max(timing.Debt+timing.Limits.Due.Sub(polled), -maxDebt), maxDebt)
}

// turnover is the longest wait in which the feed is sure enough not to post more
// than its document holds: by its rate, and by the fastest run of posts it has had.
func (s *State) turnover(rate float64, window int) time.Duration {
	seconds := min(float64(window)/3/rate, 1) * day
	if len(s.posts)+int(s.undated) <= window {
		window = max(window, usualWindow)
	}
	run := window * 2 / 3
	for i := run; i < len(s.posts); i++ {
		seconds = min(seconds, float64(s.posts[i]-s.posts[i-run]))
	}
	return time.Duration(seconds) * time.Second
}

// firstChance is firstPoll over the chances to poll ahead of a visit. A post
// waits until the visit that its poll is for. Polls stay from floor to longest
// apart, where the chances allow it.
func (o *autoPlan) firstChance(chances []visits.Chance, polled time.Time, floor, longest time.Duration) visits.Chance {
	// Index 0 is the poll just made, and k the chance before it in the list. Times are in seconds.
	var polls, reads, before, cost [maxChances + 1]float64
	n := len(chances)
	slots := 0
	total := 0.0
	for i, chance := range chances {
		polls[i+1] = chance.Poll.Sub(polled).Seconds()
		reads[i+1] = chance.Visit.Sub(polled).Seconds()
		for ; slots < planSlots && o.start+int64(slots+1)*slot <= chance.Poll.Unix(); slots++ {
			total += o.posts[slots]
		}
		before[i+1] = total
	}
	// Visits wobble, and Limits.Chances takes that up when each poll's turn comes.
	const wobble = 5 * minute
	best := n
	for j := n - 1; j >= 0; j-- {
		cost[j] = math.Inf(1)
		for k := j + 1; k <= n; k++ {
			apart := polls[k] - polls[j]
			if apart+wobble < floor.Seconds() && k < n {
				continue
			}
			if apart-wobble > longest.Seconds() && !math.IsInf(cost[j], 1) {
				break
			}
			if c := o.price*visitPrice + reads[k]*(before[k]-before[j]) + cost[k]; c < cost[j] {
				cost[j] = c
				best = k
			}
		}
	}
	return chances[best-1]
}
