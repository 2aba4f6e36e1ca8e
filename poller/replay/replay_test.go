package replay

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/poller/schedule"
)

func at(after time.Duration) time.Time { return time.Unix(1704067200, 0).UTC().Add(after) }

// usual is a strategy within the default bounds.
func usual(strategy schedule.Strategy) Rule {
	return Strategy(schedule.Policy{Strategy: strategy, Min: 15 * time.Minute, Max: day})
}

func allRules() []Rule {
	rules := Peers()
	for _, strategy := range schedule.Strategies() {
		rules = append(rules, usual(strategy))
	}
	return rules
}

func run(t *testing.T, rule Rule, traces ...Trace) Result {
	t.Helper()
	result, err := rule.Run(t.Context(), traces, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestRemovingLaterPostsChangesNoEarlierPoll(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		whole := Trace{Enrolled: at(5 * day), End: at(12 * day)}
		for _, minute := range rapid.SliceOfN(rapid.Int64Range(0, 12*24*60), 1, 120).Draw(t, "posts") {
			whole.Posts = append(whole.Posts, at(time.Duration(minute)*time.Minute))
		}
		slices.SortFunc(whole.Posts, time.Time.Compare)
		kept := rapid.IntRange(0, len(whole.Posts)-1).Draw(t, "kept")
		cut := whole
		firstRemoved := whole.Posts[kept]
		cut.Posts = whole.Posts[:kept]
		for _, rule := range allRules() {
			want := append([]time.Time{whole.Enrolled}, slices.Collect(rule.Polls(ctx, whole))...)
			got := append([]time.Time{whole.Enrolled}, slices.Collect(rule.Polls(ctx, cut))...)
			// Even the poll that finds the first removed post was planned without it.
			for i := 1; i < len(want) && want[i-1].Before(firstRemoved); i++ {
				if !got[i].Equal(want[i]) {
					t.Fatalf("%s moved poll %d from %v to %v", rule.Name, i, want[i], got[i])
				}
			}
		}
	})
}

func TestScoresWorkedByHand(t *testing.T) {
	// Hourly polls. Delays: 0 and 40 minutes in one day; 51 times 10 minutes in two.
	blog := Trace{Kind: "blog", Enrolled: at(0), End: at(day), Posts: []time.Time{at(0), at(time.Hour), at(80 * time.Minute)}}
	news := Trace{Kind: "news", Enrolled: at(0), End: at(2 * day), Posts: slices.Repeat([]time.Time{at(50 * time.Minute)}, 51)}
	silent := Trace{Kind: "alert", Enrolled: at(0), End: at(day)}
	got := run(t, usual(schedule.Fixed), blog, news, silent)
	const delay = (40 + 510.0/2) / (2 + 51.0/2)
	want := []float64{24, delay, 15, 720 / (24 * delay), math.Sqrt(1.5 * 3), 1}
	figures := []float64{got.Polls, got.Delay, got.FeedDelay, got.Gain, got.KindGain, float64(got.Missed)}
	if !slices.EqualFunc(figures, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }) {
		t.Errorf("got %v, want %v", figures, want)
	}
}

func TestWritePolls(t *testing.T) {
	var out bytes.Buffer
	err := usual(schedule.Fixed).WritePolls(t.Context(), &out, []Trace{{Feed: "a,b", Enrolled: at(0), End: at(90 * time.Minute)}})
	if want := "feed,time\n\"a,b\",1704070800\n\"a,b\",1704074400\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestRunStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	endless := Trace{Enrolled: at(0), End: at(longestTrace)}
	if _, err := Strategy(schedule.Policy{Max: time.Second}).Run(ctx, []Trace{endless}, func() {}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func realTraces(t *testing.T) []Trace {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	if testing.Short() || info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("replaying the real traces takes seconds, or minutes under the race detector")
	}
	traces, err := ReadTraces("../../../shared/traces")
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("the real traces are not in ../shared")
	}
	if err != nil {
		t.Fatal(err)
	}
	return traces
}

func TestRealTracesGiveTheFiguresOfASeparateImplementation(t *testing.T) {
	traces := realTraces(t)
	reference := map[string][]float64{
		"fixed": {24, 29, 29}, "average": {6.4, 103, 471}, "backoff": {1.2, 291, 696}, "aimd": {1.8, 108, 573},
		"miniflux": {3.1, 119, 614}, "commafeed": {16.8, 17, 57}, "newsblur": {7.9, 31, 109}, "mavsync": {3.6, 122, 614},
	}
	for _, rule := range allRules() {
		want, listed := reference[rule.Name]
		if !listed {
			continue
		}
		r := run(t, rule, traces...)
		if got := []float64{r.Polls, r.Delay, r.FeedDelay}; !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a/b-1) < 0.03 }) {
			t.Errorf("%s: polls, delay and feed delay are %.1f, want %v", rule.Name, got, want)
		}
	}
}

func TestAutoMeetsItsGoalsOnRealTraces(t *testing.T) {
	traces := realTraces(t)
	var halves [2][]tally
	for row, trace := range traces {
		polls := slices.Collect(usual(schedule.Auto).Polls(t.Context(), trace))
		floor := 15 * time.Minute
		if time.Duration(len(trace.Posts))*day < warmUp+trace.End.Sub(trace.Enrolled) {
			floor = time.Hour
		}
		for i, poll := range polls[1:] {
			if wait := poll.Sub(polls[i]); wait < floor {
				t.Errorf("%s: a wait of %v before %v", trace.Feed, wait, poll)
				break
			}
		}
		score := newTally(&trace, nil)
		for _, poll := range polls {
			score.add(poll)
		}
		halves[row%2] = append(halves[row%2], score)
	}
	for _, r := range []Result{summarise("even rows", halves[0]), summarise("odd rows", halves[1]), summarise("all", slices.Concat(halves[:]...))} {
		if r.Polls > 8 || r.Delay > 16 || r.FeedDelay > 120 || r.Gain < 7.5 || r.KindGain < 2.5 {
			t.Errorf("%s: %+v, kind gain %.2f", r.Strategy, r.Figures, r.KindGain)
		}
	}
}
