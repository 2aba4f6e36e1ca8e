package schedule

import (
	"math"
	"slices"
)

// weekdays says how busy the feed's day that begins at dawn is, and those
// after it, where 1 is average. A weekday leans on the others of its sort,
// working day or weekend.
func (h *history) weekdays(dawn int64) (factors [planDays + 1]float64) {
	var byDay [7]float64
	for i, t := range h.posts {
		byDay[mod(t+h.lag-dawn-1, week)/day] += h.weights[i]
	}
	const firstSaturday = 2 // of Unix time
	saturday := mod(firstSaturday-(dawn+day/2)/day, 7)
	weekend := []int64{saturday, (saturday + 1) % 7}
	weekendShare := (byDay[weekend[0]] + byDay[weekend[1]] + priorWeekend*usualWeekendShare) / (h.total + priorWeekend)
	prior := priorWeekday
	if h.watched < 14 {
		prior += 2 * h.total // some weekdays have hardly been watched
	} else {
		show := chanceOfShow(slices.Max(byDay[:]), h.total)
		prior = show*priorShowWeekday + (1-show)*prior
	}
	for d := range factors {
		usual := (1 - weekendShare) / 5
		if slices.Contains(weekend, int64(d)) {
			usual = weekendShare / 2
		}
		factors[d] = 7 * (byDay[d] + prior*usual) / (h.total + prior)
	}
	return factors
}

// chanceOfShow is how likely a feed is to be a weekly show, given the posts on
// its busiest weekday, and in all. Two posts on Tuesdays give 45%, and four 94%;
// three and one on a Friday give 31%.
func chanceOfShow(busiest, total float64) float64 {
	// A post on that day, or off it, is so many times likelier from a show than from another feed.
	const onItsDay, offIt = 4.5, 0.125
	const workdays = 5
	logOdds := math.Log(showOdds/workdays) + busiest*math.Log(onItsDay) + (total-busiest)*math.Log(offIt)
	return 1 / (1 + math.Exp(-logOdds))
}
