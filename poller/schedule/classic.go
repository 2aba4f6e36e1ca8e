package schedule

import "slices"

// The classic strategies come from Les Orchard's post "Dynamic polling times
// for news aggregators, II" and its comments. State.learn keeps the waits of
// backoff and aimd.

const (
	reasonSilentWeek = "The feed has not posted for a week, so it is polled daily."
	reasonNoPosts    = "No post's time is known yet, so the feed is polled daily."
)

func classicBounds(wait int64) int64 { return min(max(wait, hour), day) }

func (s *State) average() (wait int64, reason string) {
	recent := s.postsAfter(s.polled - week)
	if len(recent) == 0 {
		return day, reasonSilentWeek
	}
	span := recent[len(recent)-1] - recent[0]
	return classicBounds(span / int64(len(recent))), "The wait is the average gap between the last week's posts."
}

// firstPost is Bill Seitz's rule.
func (s *State) firstPost() (wait int64, reason string) {
	if len(s.posts) == 0 {
		return day, reasonNoPosts
	}
	sincePredicted := mod(s.polled-s.usualFirstPost(), day)
	wait = 12 * hour
	reason = "Nothing has appeared since the usual time, so the next look is 12 hours on."
	if s.found >= s.polled-sincePredicted {
		wait = s.aimdWait
		reason = "The feed has posted today, so the wait halves after a find and grows after an empty poll."
	}
	if day-sincePredicted <= wait {
		wait = day - sincePredicted
		reason = "By that time of day, 80% of the feed's first posts of a day have appeared."
	}
	return classicBounds(wait), reason
}

// usualFirstPost is the time of day by which 80% of days' first posts appeared.
func (s *State) usualFirstPost() int64 {
	active := s.activeHours()
	dayStart := active.start - (day-active.length)/2
	firsts := make([]int64, 0, maxPosts)
	nextDay := s.posts[0]
	for _, t := range s.posts {
		if t >= nextDay {
			offset := mod(t-dayStart, day)
			firsts = append(firsts, offset)
			nextDay = t - offset + day
		}
	}
	slices.Sort(firsts)
	return dayStart + firsts[(len(firsts)*4+4)/5-1]
}

// activeAverage is Seitz's other rule: average, on a clock that stops outside
// the feed's active hours.
func (s *State) activeAverage() (wait int64, reason string) {
	recent := s.postsAfter(s.polled - week)
	if len(recent) == 0 {
		return day, reasonSilentWeek
	}
	active := s.activeHours()
	gap := (active.elapsed(recent[len(recent)-1]) - active.elapsed(recent[0])) / int64(len(recent))
	next := active.when(active.elapsed(s.polled) + max(gap, hour))
	return classicBounds(next - s.polled), "The wait is the average gap between the last week's posts, counting only the hours in which the feed posts."
}

// histogram is Blake Winton's rule, over the week. A block holds as many posts
// as the average hour that has any, and is polled at its end.
func (s *State) histogram() (wait int64, reason string) {
	var before [hoursPerWeek + 1]int64 // posts earlier in the week than each hour
	var busyHours int64
	for h, count := range s.weekly {
		before[h+1] = before[h] + int64(count)
		busyHours += int64(min(count, 1))
	}
	total := before[hoursPerWeek]
	if total == 0 {
		return day, reasonNoPosts
	}
	for wait = hour - s.polled%hour; wait <= day; wait += hour {
		h := (s.polled + wait - 1) % week / hour
		if before[h+1]*busyHours/total > before[h]*busyHours/total {
			return classicBounds(wait), "The week is cut into blocks with equal numbers of posts, and the current one ends then."
		}
	}
	return day, "The feed rarely posts in this part of the week, so it is polled daily."
}

// dailySpan is a stretch of every day, which may cross midnight UTC.
type dailySpan struct{ start, length int64 }

// activeHours is the day without its longest run of quietest hours.
func (s *State) activeHours() dailySpan {
	var counts [24]int
	for h, count := range s.weekly {
		counts[h%24] += int(count)
	}
	fewest := slices.Min(counts[:])
	var run, longest, end int64
	for h := range int64(48) {
		run++
		if counts[h%24] > fewest {
			run = 0
		}
		if run > longest {
			longest = run
			end = h + 1
		}
	}
	if fewest > 0 || longest >= 24 {
		longest = 0 // it never rests, but its day still starts when it is quietest
	}
	return dailySpan{start: end % 24 * hour, length: day - longest*hour}
}

// elapsed reads, at t, a clock that runs only during the span.
func (d dailySpan) elapsed(t int64) int64 {
	t += day - d.start
	return t/day*d.length + min(t%day, d.length)
}

// when is the first time at which that clock shows elapsed.
func (d dailySpan) when(elapsed int64) int64 {
	days := (elapsed - 1) / d.length
	return d.start + (days-1)*day + elapsed - days*d.length
}

// mod is the remainder that is never negative.
func mod(a, b int64) int64 { return (a%b + b) % b }
