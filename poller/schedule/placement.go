package schedule

// firstPoll plans a day's polls, each at the end of a slot, and returns how
// many slots pass before the first. The plan is the one with the least sum of
// price per poll and slots waited per expected post, among those that keep
// polls floor slots apart and end with a poll after the last slot.
//
// A post's wait is its poll's time less its own, and no plan changes the
// latter. So with before[k] posts expected in the first k slots, the cheapest
// way on from a poll at j costs
//
//	cost(j) = min over k ≥ j+floor of  price + k·(before[k] − before[j]) + cost(k)
//
// Each k is a line in before[j], which makes the whole plan linear in the slots.
func firstPoll(posts *profile, price float64, floor int) int {
	before := posts.cumulative()
	var (
		lines   [slotsPerDay + 1]line
		storage [slotsPerDay + 1]line
	)
	lines[slotsPerDay] = line{slotsPerDay, price + slotsPerDay*before[slotsPerDay]}
	best, candidates := lines[slotsPerDay], envelope(storage[:0])
	for j := slotsPerDay - 1; j >= 0; j-- {
		if j+floor <= slotsPerDay {
			candidates = candidates.with(lines[j+floor]).from(before[j])
			best = candidates[0]
		}
		lines[j] = line{float64(j), price + float64(j)*before[j] + best.at(before[j])}
	}
	return int(best.poll)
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
		a, b := e[len(e)-2], e[len(e)-1]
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
