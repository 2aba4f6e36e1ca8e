package schedule

// The silence after a post has stages: straight after, the rest of that day,
// the next few days, and beyond.
const stages = 4

func stageEnds() [stages]int64 { return [...]int64{4 * hour, 16 * hour, 100 * hour, latest} }

func stageOf(age int64) (stage int) {
	for ends := stageEnds(); stage < stages-1 && age > ends[stage]; {
		stage++
	}
	return stage
}

// rhythm compares, for each stage of the silence after a post, how often the
// next post came then with how often the times of day alone would have it.
// Clumps raise the first stage; a feed that never posts twice a day lowers it.
func (h *history) rhythm(start int64, shares *profile) (factors [stages]float64) {
	before := shares.cumulative()
	origin := start%day - day
	// clock runs a day per day, but faster when the feed tends to post.
	clock := func(t int64) float64 {
		slots := (t+h.lag-origin-1)/slot + 1
		return float64(slots/slotsPerDay)*before[slotsPerDay] + before[slots%slotsPerDay]
	}
	var came, waited [stages]float64
	allCame := 1.0
	allWaited := h.gap
	for i, t := range h.posts {
		next := h.now
		ended := 0.0
		if i+1 < len(h.posts) {
			next = h.posts[i+1]
			ended = 1
		}
		if next-t < slot {
			continue // one poll finds both
		}
		weight := h.fade(t, habitDays+habitGaps*h.gap)
		from := clock(t)
		last := stageOf(next - t)
		ends := stageEnds()
		for stage, end := range ends[:last+1] {
			to := clock(min(next, t+end))
			waited[stage] += weight * (to - from)
			allWaited += weight * (to - from)
			from = to
		}
		came[last] += weight * ended
		allCame += weight * ended
	}
	var cameLater float64
	for stage := stages - 1; stage >= 0; stage-- {
		expected := waited[stage] * allCame / allWaited
		factors[stage] = (came[stage] + priorRhythm) / (expected + priorRhythm)
		if came[stage] == 0 {
			// Only silences that ended count here, or an outage would look like a rule.
			factors[stage] *= max(0, 1-min(expected, cameLater)/neverPosts)
		}
		cameLater += came[stage]
	}
	return factors
}
