package replay

import (
	"sort"
	"time"

	"feedweir/store/polling/ration"
)

// Peers returns the rules of other feed readers and of the literature, each
// with its own bounds, and without error handling or jitter.
func Peers() []Rule {
	return []Rule{
		peer("miniflux", miniflux),
		peer("commafeed", commafeed),
		peer("newsblur", newsblur),
		peer("mavsync", mavsync),
	}
}

// peer makes a rule from a wait that depends on all the posts seen so far.
func peer(name string, wait func(now time.Time, seen []time.Time) time.Duration) Rule {
	return Rule{Name: name, start: func() planner {
		var seen []time.Time
		return func(now time.Time, document []time.Time, fresh int, _ float64, _ *reader) (time.Time, ration.Share) {
			seen = append(seen, document[len(document)-fresh:]...)
			return now.Add(wait(now, seen).Truncate(time.Second)), ration.Share{}
		}
	}}
}

// miniflux is Miniflux's entry_frequency mode.
func miniflux(now time.Time, seen []time.Time) time.Duration {
	const week = 7 * day
	gap := meanGap(after(seen, now.Add(-week)))
	if gap == 0 {
		return day
	}
	perWeek := (week + gap - 1) / gap
	return within(time.Duration(int64(week)/int64(perWeek)), 5*time.Minute, day)
}

func commafeed(now time.Time, seen []time.Time) time.Duration {
	if len(seen) == 0 {
		return 4 * time.Hour
	}
	switch age := now.Sub(seen[len(seen)-1]); {
	case age >= 30*day:
		return 4 * time.Hour
	case age >= 14*day:
		return 2 * time.Hour
	case age >= 7*day:
		return time.Hour
	case len(seen) < 2:
		return 4 * time.Hour
	}
	return within(meanGap(newest(seen))/2, 5*time.Minute, time.Hour)
}

// newsblur is NewsBlur's rule for a feed with one subscriber.
func newsblur(now time.Time, seen []time.Time) time.Duration {
	posts := len(after(seen, now.Add(-30*day)))
	if posts >= 30 {
		return 45 * time.Minute
	}
	return within(6*time.Hour*time.Duration(30-posts)/30, 5*time.Minute, 4*time.Hour)
}

// mavsync is the synchronised moving average of Urbansky et al., 2011.
func mavsync(now time.Time, seen []time.Time) time.Duration {
	const shortest = 15 * time.Minute
	document := newest(seen)
	if len(document) < 2 {
		return time.Hour
	}
	if wait := document[len(document)-1].Add(meanGap(document)).Sub(now); wait >= shortest && wait <= day {
		return wait
	}
	return within(now.Sub(document[0])/time.Duration(len(document)), shortest, day)
}

// newest is the document that a poll sees, out of the posts so far.
func newest(seen []time.Time) []time.Time { return seen[max(0, len(seen)-documentSize):] }

func after(posts []time.Time, t time.Time) []time.Time {
	return posts[sort.Search(len(posts), func(i int) bool { return posts[i].After(t) }):]
}

// meanGap is zero with fewer than two posts.
func meanGap(posts []time.Time) time.Duration {
	if len(posts) < 2 {
		return 0
	}
	return posts[len(posts)-1].Sub(posts[0]) / time.Duration(len(posts)-1)
}

func within(wait, shortest, longest time.Duration) time.Duration {
	return min(max(wait, shortest), longest)
}
