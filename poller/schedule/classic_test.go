package schedule

import (
	"slices"
	"testing"
	"time"
)

func TestBackoffAndAIMDFollowFinds(t *testing.T) {
	finds := []bool{false, false, false, false, false, false, true, true, false}
	for strategy, wantHours := range map[Strategy][]float64{
		Backoff: {1, 2, 4, 8, 16, 24, 23, 22, 24},
		AIMD:    {1, 2, 3, 4, 5, 6, 3, 1.5, 2.5},
	} {
		var state State
		var hours []float64
		plan := Plan{At: monday}
		for _, found := range finds {
			poll := Poll{At: plan.At}
			if found {
				poll.New = []Post{{Seen: poll.At}}
			}
			plan, state = Next(Policy{Strategy: strategy}, state, poll)
			hours = append(hours, plan.At.Sub(poll.At).Hours())
		}
		if !slices.Equal(hours, wantHours) {
			t.Errorf("%s waits %v hours, want %v", strategy, hours, wantHours)
		}
	}
}

func TestClassicWaits(t *testing.T) {
	const h = time.Hour
	// daily is a post at each of the hours, on each of the five days before Monday.
	daily := func(hours ...int) (dates []time.Time) {
		for _, hour := range hours {
			dates = append(dates, every(24*h, 5, monday.Add(time.Duration(hour-24)*h))...)
		}
		return dates
	}
	var spread []time.Time // first posts at 22:00, 23:00, 00:00, 01:00 and 02:00
	for i := range 5 {
		spread = append(spread, monday.Add(time.Duration(25*i-146)*h))
	}
	mondays := every(7*24*h, 4, monday.Add(9*h+30*time.Minute-7*24*h))
	for name, c := range map[string]struct {
		strategy Strategy
		dates    []time.Time
		at, want time.Duration // after Monday's midnight
	}{
		"fixed":                           {Fixed, nil, 0, h},
		"average of four":                 {Average, every(8*h, 4, monday), 0, 6 * h},
		"average of one":                  {Average, every(h, 1, monday), 0, h},
		"average of a silent week":        {Average, every(h, 9, monday.Add(-8*24*h)), 0, 24 * h},
		"first-post at the usual time":    {FirstPost, daily(9), 2 * h, 9 * h},
		"first-post finds nothing":        {FirstPost, daily(9), 9 * h, 21 * h},
		"first-post across midnight":      {FirstPost, spread, -4 * h, h},
		"active-average within the hours": {ActiveAverage, daily(9, 10, 11), 9 * h, 10 * h},
		"active-average rests":            {ActiveAverage, daily(9, 10, 11), 13 * h, 34 * h},
		"histogram ends a block":          {Histogram, mondays, 0, 10 * h},
		"histogram on an empty day":       {Histogram, mondays, 10 * h, 34 * h},
	} {
		at := monday.Add(c.at)
		plan, _ := Next(Policy{Strategy: c.strategy}, enrol(at, c.dates), Poll{At: at})
		if got := plan.At.Sub(monday); got != c.want {
			t.Errorf("%s: polls at %v, want %v", name, got, c.want)
		}
	}
}

func TestFirstPostGoesOnWithAIMDAfterAFind(t *testing.T) {
	nine := monday.Add(9 * time.Hour)
	state := enrol(monday, every(24*time.Hour, 5, nine.AddDate(0, 0, -1)))
	plan, _ := Next(Policy{Strategy: FirstPost}, state, Poll{At: nine, New: []Post{{nine, nine}}})
	if wait := plan.At.Sub(nine); wait != time.Hour {
		t.Errorf("waits %v, want an hour", wait)
	}
}
