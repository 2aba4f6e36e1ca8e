package ration

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var noon = time.Date(2024, time.January, 8, 12, 0, 0, 0, time.UTC)

func late(lane Lane, by time.Duration) Head { return Head{lane, noon.Add(-by)} }

// served returns who gets the next n requests, if every lane always has a feed due.
func served(n int, heads ...Head) (lanes []Lane) {
	var turns Turns
	for range n {
		if lane, due := turns.Next(heads, time.Second, noon); due {
			lanes, turns = append(lanes, lane), turns.After(lane)
		}
	}
	return lanes
}

func TestWhoseTurnItIs(t *testing.T) {
	news, blog := LaneFor(time.Minute), LaneFor(time.Hour)
	for name, c := range map[string]struct {
		heads []Head
		want  []Lane
	}{
		"nothing is due":             {[]Head{late(Waiting, -1), late(news, -time.Hour)}, nil},
		"a person goes first":        {[]Head{late(Urgent, time.Hour), late(Waiting, 0)}, []Lane{Waiting, Waiting, Waiting, Waiting}},
		"news before a blog":         {[]Head{late(blog, 4*time.Hour), late(news, 5*time.Minute)}, []Lane{news}},
		"but not for ever":           {[]Head{late(blog, 6*time.Hour), late(news, 5*time.Minute)}, []Lane{blog}},
		"urgent feeds leave room":    {[]Head{late(news, time.Hour), late(Urgent, 0)}, []Lane{Urgent, Urgent, Urgent, news, Urgent}},
		"first fetches leave room":   {[]Head{late(First, time.Hour), late(blog, 0)}, []Lane{First, First, blog, First, First, blog}},
		"room that nobody else uses": {[]Head{late(First, 0), late(blog, -1)}, []Lane{First, First, First, First}},
	} {
		if got := served(max(len(c.want), 1), c.heads...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got lanes %v, want %v", name, got, c.want)
		}
	}
}

// The worst case: every other lane has a feed that has just come due, at every request.
func TestNoLaneStarves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const gap = time.Minute
		victim := rapid.SampledFrom([]Lane{Plain, Urgent, First, LaneFor(time.Minute), LaneFor(100 * week)}).Draw(t, "victim")
		rivals := rapid.SliceOfDistinct(rapid.SampledFrom([]Lane{Plain, Urgent, First, LaneFor(time.Hour), LaneFor(5 * time.Minute)}), rapid.ID).Draw(t, "rivals")
		var turns Turns
		for now := noon; now.Before(noon.Add(36 * time.Hour)); now = now.Add(gap) {
			heads := []Head{{victim, noon}}
			for _, lane := range rivals {
				heads = append(heads, Head{lane, now})
			}
			lane, _ := turns.Next(heads, gap, now)
			if lane == victim {
				return
			}
			turns = turns.After(lane)
		}
		t.Fatal("it was never served")
	})
}

func TestThePriceRisesOnlyPastTheAllowance(t *testing.T) {
	const fits = 9600 // a week, at a request every 63 s
	for _, c := range []struct {
		demand    int
		gap       time.Duration
		low, high float64
	}{{1 << 40, 0, 1, 1}, {fits, time.Minute, 1, 1}, {2 * fits, time.Minute, 4, 6}, {fits, 2 * time.Minute, 4, 6}} {
		if got := Price(c.demand, c.gap); got < c.low || got > c.high {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
