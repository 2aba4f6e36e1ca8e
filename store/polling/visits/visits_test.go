package visits

import (
	"testing"
	"time"
)

var start = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }

func logOf(minutes ...int) *Log {
	var log Log
	for _, n := range minutes {
		log.Add(minute(n), false)
	}
	return &log
}

func TestWhomAPollIsTimedFor(t *testing.T) {
	hourly := []int{-240, -180, -120, -60, 0}
	random := []int{-900, -850, -400, -130, 0}
	viaView := logOf(random...)
	viaView.Add(minute(0), true)
	ahead := minute(120).Add(-spare)
	for name, c := range map[string]struct {
		log         *Log
		delay       Delay
		at, onVisit time.Time
	}{
		"too few visits":              {log: logOf(-60, 0)},
		"a rhythm":                    {log: logOf(hourly...), at: ahead},
		"a rhythm, on a full host":    {log: logOf(hourly...), delay: Delay{Queue: 2 * time.Minute}, at: ahead.Add(-2 * time.Minute)},
		"a rhythm, on a crowded host": {log: logOf(hourly...), delay: Delay{Queue: 20 * time.Minute}},
		"two hourly readers":          {log: logOf(-160, -120, -100, -60, -40, 0), at: ahead},
		"a rhythm that has stopped":   {log: logOf(-440, -380, -320, -260, -200), at: minute(1000), onVisit: minute(110)},
		"random":                      {log: logOf(random...), at: minute(1000), onVisit: minute(110)},
		"random, on a full host":      {log: logOf(random...), delay: Delay{Queue: 2 * time.Minute}},
		"random, a slow publisher":    {log: logOf(random...), delay: Delay{Fetch: 3 * time.Second}},
		"random, through a view":      {log: viaView},
		"read all the time":           {log: logOf(-55, -44, -33, -22, -11, 0)},
	} {
		timing := Timing{Limits: Limits{Earliest: minute(15), Due: minute(110), Latest: minute(1000), Delay: c.delay}}
		timing.Update(c.log, start)
		if !timing.At.Equal(c.at) || !timing.OnVisit.Equal(c.onVisit) {
			t.Errorf("%s: at %v, on a visit from %v", name, timing.At, timing.OnVisit)
		}
	}
}

func TestTheLogIsBoundedAndForgetsTheFuture(t *testing.T) {
	var log Log
	for n := range 100 {
		log.Add(minute(60*n), false)
		if log.Add(minute(60*n+5), false) {
			t.Fatal("a read five minutes after another was logged")
		}
	}
	if len(log.Times) != keptVisits {
		t.Errorf("%d visits are kept", len(log.Times))
	}
	log.Add(minute(0), false)
	if len(log.Times) != 1 {
		t.Errorf("after the clock went back: %v", log.Times)
	}
}
