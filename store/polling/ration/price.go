package ration

import (
	"math"
	"time"
)

const (
	week = 7 * 24 * time.Hour
	// priceCurve is a little over 2. Waits grow with the square root of the price,
	// but not those that a floor or the maximum interval holds, so the rest must
	// give way by more.
	priceCurve = 7.0 / 3
	// usualDemand is what a feed that has not been fetched is expected to want.
	usualDemand = 50
)

// Spacing is the time from one claim of a request to the next. A request leaves
// a little after its claim, and the next may be quicker off the mark.
func Spacing(gap time.Duration) time.Duration { return gap + gap/20 }

// Round is how long the last of so many feeds waits for its turn, if all are due at once.
func Round(feeds int, gap time.Duration) time.Duration {
	return time.Duration(max(feeds-1, 0)) * Spacing(gap)
}

// use is the part of a host's requests that a demand would take.
func use(demand int, gap time.Duration) float64 {
	return float64(demand) * float64(Spacing(gap)) / float64(week)
}

// Price is what a request costs at the host. It is 1 for as long as the gap has
// room for all that its feeds want.
func (q *Queue) Price(gap time.Duration) float64 {
	return math.Pow(max(use(q.Demand, gap), 1), priceCurve)
}

// TimeToFetchAll estimates how long the first fetches will take, given the
// requests that they leave to others. Each joins those others once it is made.
func (q *Queue) TimeToFetchAll(gap time.Duration) time.Duration {
	const steps = 16
	left := 1 - min(use(q.UrgentDemand, gap), urgentRun/(urgentRun+1.0))
	var requests float64
	for step := range steps {
		fetched := q.Unfetched * step / steps
		routine := min(use(q.Demand-q.UrgentDemand+fetched*usualDemand, gap), left/(firstRun+1))
		requests += float64(q.Unfetched) / steps / (left - routine)
	}
	const longest = 1000 * week // and so no overflow
	return time.Duration(min(requests*float64(Spacing(gap)), float64(longest)))
}
