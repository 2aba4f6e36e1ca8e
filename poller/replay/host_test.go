package replay

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/poller/schedule"
)

func TestOneHostKeepsItsGapAndEveryFloor(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		gap := time.Duration(rapid.IntRange(1, 7200).Draw(t, "gap")) * time.Second
		dice := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		traces := make([]Trace, rapid.IntRange(1, 6).Draw(t, "feeds"))
		for i := range traces {
			traces[i] = Trace{Enrolled: at(day + time.Duration(dice.IntN(3))*time.Hour), End: at(2 * day), Lag: time.Duration(i) * time.Minute}
			for range dice.IntN(60) {
				traces[i].Posts = append(traces[i].Posts, at(time.Duration(dice.IntN(2*86400))*time.Second))
			}
			slices.SortFunc(traces[i].Posts, time.Time.Compare)
		}
		rule := usual(rapid.SampledFrom(schedule.Strategies()).Draw(t, "strategy"))
		var previous time.Time
		last := make([]time.Time, len(traces))
		for i, poll := range rule.OnOneHost(gap).allPolls(ctx, traces) {
			if poll.Sub(previous) < gap || poll.Sub(last[i]) < 15*time.Minute || !poll.After(traces[i].Enrolled) {
				t.Fatalf("feed %d is polled at %v, after %v and its host's %v", i, poll, last[i], previous)
			}
			previous = poll
			last[i] = poll
		}
		for i := range traces {
			if !traces[i].over(last[i]) {
				t.Fatalf("feed %d was left at %v", i, last[i])
			}
		}
	})
}

func TestAFeedAloneOnItsHostIsPolledAsEver(t *testing.T) {
	trace := Trace{Enrolled: at(day), End: at(5 * day), Posts: []time.Time{at(time.Hour), at(25 * time.Hour), at(3 * day)}}
	for _, rule := range allRules() {
		if got, want := run(t, rule.OnOneHost(time.Minute), trace), run(t, rule, trace); got.Figures != want.Figures {
			t.Errorf("%s: got %+v, want %+v", rule.Name, got.Figures, want.Figures)
		}
	}
}

func TestDelayCountsFromWhenAPostShows(t *testing.T) {
	// Hourly polls. The posts show at 0:05, 1:05 and, after the end, 2:05.
	posts := []time.Time{at(-5 * time.Minute), at(55 * time.Minute), at(115 * time.Minute)}
	got := run(t, usual(schedule.Fixed), Trace{Enrolled: at(0), End: at(2 * time.Hour), Posts: posts, Lag: 10 * time.Minute})
	if got.Delay != 55 {
		t.Errorf("got %+v", got.Figures)
	}
}

func TestTogetherKeepsWeekdaysAndHours(t *testing.T) {
	// Enrolled on a Wednesday, so the next Monday, day 77, becomes day 0.
	trace := Trace{Enrolled: at(72 * day), End: at(92 * day), Posts: []time.Time{at(45 * day), at(75*day + time.Hour), at(80 * day), at(91 * day)}}
	got, ok := Together(trace, 0, 2)
	if want := []time.Time{at(-2*day + time.Hour), at(3 * day)}; !ok || !slices.Equal(got.Posts, want) || !got.Enrolled.Equal(at(0)) || !got.End.Equal(at(14*day)) {
		t.Errorf("got %v, %v", got, ok)
	}
	if _, ok := Together(trace, 0, 3); ok {
		t.Error("a trace of 20 days lasted three weeks")
	}
}
