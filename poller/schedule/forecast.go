package schedule

import "math"

// The numbers below were tuned on half of the traces; see docs/internals/scheduling.md.
const (
	// A post's weight falls to a quarter after so many days plus so many of
	// the feed's usual gaps. The rate follows changes faster than habits do.
	rateDays, rateGaps = 14.0, 8.0
	habitDays          = 50.0
	habitGaps          = 20.0

	// A post this soon after another says little more about the feed's habits.
	echoGap    = 30 * minute
	echoWeight = 0.2

	// What is assumed of a feed before its posts say otherwise, in posts. Most
	// feeds are quiet, so the rate's prior is spread over up to priorDays more
	// than a day. That is no guide to a feed whose entries have no dates.
	priorRate        = 0.25
	priorDays        = 14.0
	priorUndatedRate = 0.5
	priorAnyTime     = 0.2
	priorWeekend     = 7.0
	priorWeekday     = 15.0
	priorRhythm      = 5.0

	usualWeekendShare = 0.1
	// A weekly show needs a far weaker prior for its weekdays. There are showOdds of them to each other feed.
	priorShowWeekday = 0.7
	showOdds         = 0.2
	// anyTimeShare of posts is expected at any hour, however firm the habit.
	anyTimeShare = 0.02

	// What a blur keeps from slot to slot: it reaches about 30 minutes, or 3 hours.
	nearBlur = 0.55
	farBlur  = 0.915
	// chancePosts is how much of a slot's weight may be mere chance.
	chancePosts = 0.7
	// With vaguePosts known, times of day are blurred near and far in equal parts.
	vaguePosts = 5.0
	// If neverPosts were due at some stage after a post and none came, none will.
	neverPosts = 8.0
)

// forecast is what auto expects of a feed in the days after a poll: its rate,
// times a factor each for the time of day, the weekday and the time since the
// last post.
type forecast struct {
	start int64   // of the first slot, less than a slot after the poll
	rate  float64 // posts a day
	posts outlook // expected in each slot
	// inClump says that the last post makes another one likely soon.
	inClump bool
}

// history is a feed's posts, weighed by what they say about its habits now.
type history struct {
	now     int64
	lag     int64 // from a post's date until it shows
	posts   []int64
	weights []float64
	total   float64
	// watched is the days that the posts cover, and gap the days per post.
	watched, gap float64
}

func (f *forecast) build(s *State) {
	var weights [maxPosts]float64
	h := history{now: s.polled, lag: s.lag.wait(), posts: s.posts, weights: weights[:len(s.posts)], watched: days(s.watched())}
	h.gap = max(h.watched, 1) / float64(max(len(h.posts), 1))
	for i, t := range h.posts {
		weight := h.fade(t, habitDays+habitGaps*h.gap)
		if i > 0 && t-h.posts[i-1] < echoGap {
			weight *= echoWeight
		}
		weights[i] = weight
		h.total += weight
	}

	f.start = h.slotStart()
	f.rate = h.rate(s.undated > 0)
	shares, quietest := h.timesOfDay(f.start)
	weekdays := h.weekdays(f.start + int64(quietest)*slot - day)
	for k := range f.posts {
		f.posts[k] = f.rate * shares[k%slotsPerDay] * weekdays[(k+slotsPerDay-quietest)/slotsPerDay]
	}
	if len(h.posts) == 0 {
		return
	}
	rhythm := h.rhythm(f.start, &shares)
	age := f.start + slot/2 - h.posts[len(h.posts)-1]
	f.inClump = stageOf(age) == 0 && rhythm[0] > 1.5
	for k := range f.posts {
		f.posts[k] *= rhythm[stageOf(age+int64(k)*slot)]
	}
}

// expected is the posts in the first so many slots.
func (f *forecast) expected(slots int) (posts float64) {
	for _, inSlot := range f.posts[:slots] {
		posts += inSlot
	}
	return posts
}

func days(seconds int64) float64 { return float64(seconds) / day }

// fade weighs a post by its age. The long tail remembers rare habits.
func (h *history) fade(t int64, memoryDays float64) float64 {
	x := memoryDays / (memoryDays + days(h.now-t))
	return x * x
}

// rate is the faded count of posts over the equally faded count of days.
func (h *history) rate(undated bool) float64 {
	memory := rateDays + rateGaps*h.gap
	watched := max(h.watched, 1)
	posts := priorRate
	prior := 1 + min(h.gap, priorDays)
	if undated {
		posts = priorUndatedRate
		prior = 1
	}
	for _, t := range h.posts {
		posts += h.fade(t, memory)
	}
	return posts / (prior + memory*watched/(memory+watched))
}

// slotStart shifts the slots by whole minutes, so that they end just after the
// minutes of the hour at which the feed likes to post.
func (h *history) slotStart() int64 {
	const minutes = slot / minute
	var byMinute [minutes]float64
	for i, t := range h.posts {
		byMinute[mod(t+h.lag-h.now-1, slot)/minute] += h.weights[i]
	}
	// A shift delays this poll, so it must save the average post a minute.
	start := h.now
	best := h.total + 1
	saved := 0.0
	for m, weight := range byMinute[:minutes-1] {
		// Ending a minute later costs every post a minute, but saves those of
		// that minute a whole slot.
		saved += minutes*weight - h.total
		if saved > best {
			start = h.now + int64(m+1)*minute
			best = saved
		}
	}
	return start
}

// timesOfDay returns the share of a day's posts in each slot from start, and
// the slot in which the feed is quietest. What a slot holds beyond chance and
// its neighbours stays put; the rest is blurred, widely while posts are few.
func (h *history) timesOfDay(start int64) (shares profile, quietest int) {
	var loose profile
	for i, t := range h.posts {
		loose[mod(t+h.lag-start-1, day)/slot] += h.weights[i]
	}
	around := loose.blur(nearBlur)
	for k, weight := range &loose {
		neighbours := around[k] - weight*ownShare(nearBlur)
		if firm := weight - chancePosts - neighbours; firm > 0 {
			shares[k] = firm
			loose[k] = weight - firm
		}
	}
	near := loose.blur(nearBlur)
	far := near.blur(farBlur)
	vague := 1 / (1 + math.Sqrt(h.total/vaguePosts))
	// Hours that were never watched are not known to be quiet.
	anyTime := priorAnyTime + h.total*max(anyTimeShare, 1-h.watched)
	scale := 1 / (h.total + anyTime)
	for k := range shares {
		shares[k] = (shares[k] + near[k]*(1-vague) + far[k]*vague + anyTime/slotsPerDay) * scale
		if far[k] < far[quietest] {
			quietest = k
		}
	}
	return shares, quietest
}
