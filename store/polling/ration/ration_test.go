package ration

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var noon = time.Date(2024, time.January, 8, 12, 0, 0, 0, time.UTC)

func late(tier Tier, by time.Duration) Head { return Head{tier, noon.Add(-by)} }

func patient(d time.Duration) Tier { return TierOf(Share{Slack: d}) }

// served returns who gets the next n requests, if every tier always has a feed due.
func served(n int, heads ...Head) (tiers []Tier) {
	queue := Queue{Heads: heads}
	for range n {
		if tier, due := queue.Next(time.Second, noon); due {
			tiers = append(tiers, tier)
			queue.Served(tier)
		}
	}
	return tiers
}

func TestWhoseTurnItIs(t *testing.T) {
	news := patient(time.Minute)
	blog := patient(time.Hour)
	for name, c := range map[string]struct {
		heads []Head
		want  []Tier
	}{
		"nothing is due":             {[]Head{late(Waiting, -1), late(news, -time.Hour)}, nil},
		"a person goes first":        {[]Head{late(Urgent, time.Hour), late(Waiting, 0)}, []Tier{Waiting, Waiting, Waiting, Waiting}},
		"news before a blog":         {[]Head{late(blog, 4*time.Hour), late(news, 5*time.Minute)}, []Tier{news}},
		"but not for ever":           {[]Head{late(blog, 6*time.Hour), late(news, 5*time.Minute)}, []Tier{blog}},
		"urgent feeds leave room":    {[]Head{late(news, time.Hour), late(Urgent, 0)}, []Tier{Urgent, Urgent, Urgent, news, Urgent}},
		"first fetches leave room":   {[]Head{late(First, time.Hour), late(blog, 0)}, []Tier{First, First, blog, First, First, blog}},
		"room that nobody else uses": {[]Head{late(First, 0), late(blog, -1)}, []Tier{First, First, First, First}},
	} {
		if got := served(max(len(c.want), 1), c.heads...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got tiers %v, want %v", name, got, c.want)
		}
	}
}

// The worst case: every other tier has a feed that has just come due, at every request.
func TestNoTierStarves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const gap = time.Minute
		victim := rapid.SampledFrom([]Tier{Plain, Urgent, First, patient(time.Minute), patient(100 * week)}).Draw(t, "victim")
		rivals := rapid.SliceOfDistinct(rapid.SampledFrom([]Tier{Plain, Urgent, First, patient(time.Hour), patient(5 * time.Minute)}), rapid.ID).Draw(t, "rivals")
		var queue Queue
		for now := noon; now.Before(noon.Add(36 * time.Hour)); now = now.Add(gap) {
			queue.Heads = []Head{{victim, noon}}
			for _, tier := range rivals {
				queue.Heads = append(queue.Heads, Head{tier, now})
			}
			tier, _ := queue.Next(gap, now)
			if tier == victim {
				return
			}
			queue.Served(tier)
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
		if got := (&Queue{Demand: c.demand}).Price(c.gap); got < c.low || got > c.high {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTheStoredNumbersOfTiers(t *testing.T) {
	for share, want := range map[Share]Tier{
		{}: 1, {Price: 4}: 1, {Urgent: true, Slack: time.Hour}: 2, {First: true, Urgent: true}: 3,
		{Slack: 1}: 4, {Slack: time.Minute}: 10, {Slack: time.Hour}: 16, {Slack: week}: 19,
	} {
		if got := TierOf(share); got != want {
			t.Errorf("%+v: got %d, want %d", share, got, want)
		}
	}
}

func TestFirstFetchesEndWhenTheyAreSaidTo(t *testing.T) {
	const gap, imported = time.Second, 3000
	for name, c := range map[string]struct {
		feeds int
		share Share
	}{
		"an empty host":   {0, Share{}},
		"a host in use":   {100, Share{Slack: time.Hour, Demand: 1000}},
		"a crowded host":  {2000, Share{Slack: time.Hour, Demand: 1000}},
		"an urgent crowd": {1000, Share{Urgent: true, Demand: 672}},
	} {
		began := noon.Add(2 * time.Hour)
		queue := Queue{}
		enrolled := slices.Concat(slices.Repeat([]time.Time{noon}, c.feeds), slices.Repeat([]time.Time{began}, imported))
		for range c.feeds {
			queue.Add(TierOf(c.share), noon, c.share.Demand)
		}
		for range imported {
			queue.Add(First, began, 0)
		}
		var ended time.Time
		Simulate(t.Context(), gap, enrolled, func(feed int, now time.Time, _ float64, _ int) (time.Time, Share) {
			switch {
			case feed == len(enrolled)-1 || !ended.IsZero():
				ended = cmp.Or(ended, now)
				return time.Time{}, Share{}
			case feed < c.feeds:
				return now.Add(week / time.Duration(c.share.Demand)), c.share
			}
			return now.Add(week / usualDemand), Share{Slack: time.Hour, Demand: usualDemand}
		})
		if said, took := queue.TimeToFetchAll(gap), ended.Sub(began); said < took*9/10 || said > took*3/2 {
			t.Errorf("%s: said %v, took %v", name, said, took)
		}
	}
}
