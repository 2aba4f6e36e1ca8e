package schedule

// A plan reaches three days ahead. Over one day, a feed that is polled daily
// would stay at whatever hour it began: moving would cost a whole extra poll.
const (
	planDays  = 3
	planSlots = planDays * slotsPerDay
)

// outlook holds a number for each slot that a plan covers.
type outlook [planSlots]float64

// firstPoll plans polls, each at the end of a slot, and returns how many slots
// pass before the first, and how many there are. The plan is the one with the
// least sum of price per poll and slots waited per expected post, among those
// that keep polls floor slots apart and end with a poll after the last slot.
//
// A post's wait is its poll's time less its own, and no plan changes the
// latter. So with before[k] posts expected in the first k slots, the cheapest
// way on from a poll at j costs
//
//	cost(j) = min over k ≥ j+floor of  price + k·(before[k] − before[j]) + cost(k)
//
// Each k is a line in before[j], which makes the whole plan linear in the slots.
func firstPoll(posts *outlook, price float64, floor int) (slots, polls int) {
	var (
		before         [planSlots + 1]float64
		lines, storage [planSlots + 1]line
		after          [planSlots + 1]uint16 // how many polls follow one at each slot
	)
	for k, inSlot := range posts {
		before[k+1] = before[k] + inSlot
	}
	lines[planSlots] = line{planSlots, price + planSlots*before[planSlots]}
	best := lines[planSlots]
	candidates := envelope(storage[:0])
	for j := planSlots - 1; j >= 0; j-- {
		if j+floor <= planSlots {
			candidates = candidates.with(lines[j+floor]).from(before[j])
			best = candidates[0]
		}
		lines[j] = line{float64(j), price + float64(j)*before[j] + best.at(before[j])}
		after[j] = 1 + after[int(best.poll)]
	}
	return int(best.poll), int(after[0])
}

// withinDay brings a poll that is over a day off forward by whole days, which
// keeps its hour. If that leaves under half a day, it waits a day instead.
func withinDay(slots int) int {
	if slots <= slotsPerDay {
		return slots
	}
	slots %= slotsPerDay
	if slots < slotsPerDay/2 {
		return slotsPerDay
	}
	return slots
}

// line is the cost of making the next poll at one slot, given how many of the
// expected posts have been collected already.
type line struct{ poll, base float64 }

func (l line) at(collected float64) float64 { return l.base - l.poll*collected }

// envelope holds the lines that may yet be the cheapest, latest poll first.
type envelope []line

// with adds a line whose poll is earlier than all the others.
func (e envelope) with(c line) envelope {
	for len(e) >= 2 {
		a := e[len(e)-2]
		b := e[len(e)-1]
		if (b.base-c.base)*(a.poll-b.poll) < (a.base-b.base)*(b.poll-c.poll) {
			break
		}
		e = e[:len(e)-1]
	}
	return append(e, c)
}

// from drops the lines that are beaten at collected, and so at anything less.
func (e envelope) from(collected float64) envelope {
	for len(e) >= 2 && e[1].at(collected) < e[0].at(collected) {
		e = e[1:]
	}
	return e
}
