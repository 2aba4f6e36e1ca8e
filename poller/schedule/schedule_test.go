package schedule

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// monday is midnight UTC at the start of a Monday.
var monday = time.Date(2024, time.January, 8, 0, 0, 0, 0, time.UTC)

// drawPoll draws a poll that may come early, late, twice or after the clock
// stepped back, with dates of every quality.
func drawPoll(t *rapid.T, previous time.Time) Poll {
	seconds := func(from, to int64) time.Duration {
		return time.Duration(rapid.Int64Range(from, to).Draw(t, "seconds")) * time.Second
	}
	poll := Poll{At: previous.Add(seconds(-day, 60*day))}
	for range rapid.IntRange(0, 6).Draw(t, "posts") {
		dates := []time.Time{{}, time.Unix(0, 0), poll.At, poll.At.Add(seconds(-400*day, day)), poll.At.AddDate(9000, 0, 0)}
		poll.New = append(poll.New, Post{Dated: rapid.SampledFrom(dates).Draw(t, "date"), Seen: poll.At.Add(seconds(-hour, 1))})
	}
	return poll
}

func TestEveryPlanIsInBoundsAndSurvivesStorage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var state State
		poll := Poll{At: monday}
		for range rapid.IntRange(1, 20).Draw(t, "polls") {
			policy := Policy{
				Strategy:  rapid.SampledFrom(Strategies()).Draw(t, "strategy"),
				Min:       rapid.SampledFrom([]time.Duration{time.Second, 15 * time.Minute, 48 * time.Hour}).Draw(t, "min"),
				Eagerness: rapid.SampledFrom([]float64{0, 1e-9, 1, 1e9}).Draw(t, "eagerness"),
			}
			policy.Max = policy.Min * time.Duration(rapid.IntRange(1, 100).Draw(t, "max"))
			poll = drawPoll(t, poll.At)
			var plan Plan
			plan, state = Next(policy, state, poll)
			if wait := plan.At.Sub(poll.At); wait < policy.Min || wait > policy.Max || plan.Reason == "" {
				t.Fatalf("%+v waits %v because %q", policy, wait, plan.Reason)
			}
			stored, _ := state.MarshalBinary()
			var restored State
			if err := restored.UnmarshalBinary(stored); err != nil {
				t.Fatal(err)
			}
			if again, _ := Next(policy, restored, Poll{At: poll.At}); again != plan {
				t.Fatalf("planned %v, and %v from the stored state", plan, again)
			}
		}
	})
}

func TestPolicyOutranksEveryStrategy(t *testing.T) {
	for _, strategy := range Strategies() {
		for want, policy := range map[time.Duration]Policy{
			5 * time.Second:  {Min: time.Second, Max: 5 * time.Second},
			72 * time.Hour:   {Min: 72 * time.Hour, Max: 96 * time.Hour},
			20 * time.Minute: {Urgent: true, Min: 20 * time.Minute, Max: 24 * time.Hour},
		} {
			policy.Strategy = strategy
			if plan, _ := Next(policy, State{}, Poll{At: monday}); plan.At.Sub(monday) != want {
				t.Errorf("%+v waits %v, want %v", policy, plan.At.Sub(monday), want)
			}
		}
	}
}

func TestParseStrategy(t *testing.T) {
	if got, err := ParseStrategy("first-post"); got != FirstPost || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ParseStrategy("hourly"); err == nil || !strings.Contains(err.Error(), `"hourly": use one of auto, fixed,`) {
		t.Errorf("got %v, want the names", err)
	}
}

func TestNextLeavesItsStateAlone(t *testing.T) {
	state := enrol(monday, every(time.Hour, 50, monday))
	before, _ := state.MarshalBinary()
	for _, at := range []time.Time{monday.Add(-10 * time.Hour), monday.Add(time.Hour)} {
		Next(Policy{}, state, Poll{At: at, New: []Post{{Seen: at}}})
	}
	if after, _ := state.MarshalBinary(); !bytes.Equal(before, after) {
		t.Error("Next changed the state that it was given")
	}
}

func TestWhenPostsAreTakenToHaveAppeared(t *testing.T) {
	at := func(minutes int) time.Time { return monday.Add(time.Duration(minutes) * time.Minute) }
	// The previous poll, if any, was at minute 0, and this one is at minute 60.
	for name, c := range map[string]struct {
		first bool
		posts []Post
		want  []time.Time
	}{
		"dated":                  {posts: []Post{{at(10), at(60)}}, want: []time.Time{at(10)}},
		"undated":                {posts: []Post{{Seen: at(60)}}, want: []time.Time{at(30)}},
		"in the future":          {posts: []Post{{at(90), at(60)}}, want: []time.Time{at(30)}},
		"backdated":              {posts: []Post{{at(-90), at(60)}}, want: []time.Time{at(30)}},
		"pushed and undated":     {posts: []Post{{Seen: at(12)}}, want: []time.Time{at(12)}},
		"dated after its push":   {posts: []Post{{at(40), at(12)}}, want: []time.Time{at(12)}},
		"first, dated":           {first: true, posts: []Post{{at(-5), at(60)}, {at(-9), at(60)}}, want: []time.Time{at(-9), at(-5)}},
		"first, all alike":       {first: true, posts: []Post{{at(-5), at(60)}, {at(-5), at(60)}}},
		"first, useless dates":   {first: true, posts: []Post{{Seen: at(60)}, {at(90), at(60)}, {time.Unix(0, 0), at(60)}}},
		"seen after poll's time": {posts: []Post{{Seen: at(61)}}, want: []time.Time{at(30)}},
	} {
		var state State
		if !c.first {
			state.learn(Poll{At: at(0)})
		}
		state.learn(Poll{At: at(60), New: c.posts})
		if !slices.EqualFunc(state.posts, c.want, func(got int64, want time.Time) bool { return got == want.Unix() }) {
			t.Errorf("%s: got %v, want %v", name, state.posts, c.want)
		}
	}
}

// every returns n times a gap apart, ending at last.
func every(gap time.Duration, n int, last time.Time) (times []time.Time) {
	for i := range n {
		times = append(times, last.Add(-gap*time.Duration(i)))
	}
	return times
}

// enrol returns the state after a first poll that saw posts with those dates.
func enrol(at time.Time, dates []time.Time) (state State) {
	poll := Poll{At: at}
	for _, date := range dates {
		poll.New = append(poll.New, Post{Dated: date, Seen: at})
	}
	state.learn(poll)
	return state
}

// BenchmarkPoll is the daemon's work for one poll of a feed whose state is full.
func BenchmarkPoll(b *testing.B) {
	stored, _ := enrol(monday, every(31*time.Hour, maxPosts, monday)).MarshalBinary()
	poll := Poll{At: monday.Add(time.Hour), New: []Post{{Dated: monday.Add(time.Minute)}}}
	for _, strategy := range Strategies() {
		b.Run(string(strategy), func(b *testing.B) {
			for b.Loop() {
				var state State
				if err := state.UnmarshalBinary(stored); err != nil {
					b.Fatal(err)
				}
				_, state = Next(Policy{Strategy: strategy}, state, poll)
				_, _ = state.MarshalBinary()
			}
		})
	}
}
