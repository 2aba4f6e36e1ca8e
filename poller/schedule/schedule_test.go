package schedule

import (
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
