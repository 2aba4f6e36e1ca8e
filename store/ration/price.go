package ration

import (
	"math"
	"time"
)

const week = 7 * 24 * time.Hour

// Spacing is the time from one claim of a request to the next. A request leaves
// a little after its claim, and the next may be quicker off the mark.
func Spacing(gap time.Duration) time.Duration { return gap + gap/20 }

// priceCurve is a little over 2. Waits grow with the square root of the price,
// but not those that a floor or the maximum interval holds, so the rest must
// give way by more.
const priceCurve = 7.0 / 3

// Price is what a request costs at a host, given the sum of its feeds' Demand.
// It is 1 for as long as the gap has room for them all.
func Price(demand int, gap time.Duration) float64 {
	use := float64(demand) * float64(Spacing(gap)) / float64(week)
	if use <= 1 {
		return 1
	}
	return math.Pow(use, priceCurve)
}
