package replay

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/poller/schedule"
)

var defaultPolicy = schedule.Policy{Strategy: schedule.Auto, Min: 15 * time.Minute, Max: day}

func every(period, from, until time.Duration) (times []time.Time) {
	for offset := from; offset < until; offset += period {
		times = append(times, at(offset))
	}
	return times
}

func scoreFor(t *testing.T, trace Trace, visits []time.Time) Result {
	t.Helper()
	result, err := Strategy(defaultPolicy).ForReader(visits).Run(t.Context(), []Trace{trace}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestVisitsAsPeopleSaveThem(t *testing.T) {
	want := []time.Time{at(0), at(time.Hour)}
	for _, text := range []string{
		"1704067200\n1704070800\n", "\ufeff1704067200\r\n\r\n1704070800", "time\n\"1704070800\"\n 1704067200 \n1704067200\n",
		"2024-01-01T00:00:00Z\n1704070800.0\n",
	} {
		got, err := ReadVisits(save(t, t.TempDir(), "visits", text))
		if err != nil || !slices.EqualFunc(got, want, time.Time.Equal) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for text, words := range map[string]string{"": "no visits", "1704067200\nnoon\n": "visits:2", "1704067200000\n": "visits:1"} {
		if _, err := ReadVisits(save(t, t.TempDir(), "visits", text)); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestABusyFeedIsPolledOnceForEachVisit(t *testing.T) {
	trace := Trace{Enrolled: at(0), End: at(60 * day), Posts: every(97*time.Minute, -10*day, 60*day)}
	for name, visits := range map[string][]time.Time{
		"every 8 hours": every(8*time.Hour, time.Minute, 61*day),
		"at three times of day": slices.SortedFunc(slices.Values(slices.Concat(
			every(day, 7*time.Hour, 61*day), every(day, 12*time.Hour, 61*day), every(day, 21*time.Hour, 61*day))), time.Time.Compare),
	} {
		// Until three visits are known it is polled every quarter hour, which adds a poll a day to the mean.
		if r := scoreFor(t, trace, visits); r.Polls > 4.5 || r.Reader.Later > 2 {
			t.Errorf("%s: %.1f polls a day, and posts come %.1f minutes later", name, r.Polls, r.Reader.Later)
		}
	}
}

func TestAReaderOnTheHourGetsPostsOnTheHour(t *testing.T) {
	trace := Trace{Enrolled: at(0), End: at(60 * day), Posts: every(day, -20*day+8*time.Hour, 60*day)}
	if r := scoreFor(t, trace, every(8*time.Hour, 20*time.Second, 61*day)); r.Reader.Later > 10 {
		t.Errorf("posts come %.1f minutes later", r.Reader.Later)
	}
}

func TestARareReaderLetsNoWindowTurnOver(t *testing.T) {
	trace := Trace{Enrolled: at(0), End: at(20 * day), Posts: every(7*time.Minute, -2*day, 20*day)}
	if r := scoreFor(t, trace, every(day, time.Hour, 21*day)); r.Missed > 0 || r.Polls > 40 {
		t.Errorf("%d posts are missed, with %.1f polls a day", r.Missed, r.Polls)
	}
}

func TestNoReaderBreaksTheSchedulesLimits(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const days = 12
		minutes := func(label string, from, to int) time.Duration {
			return time.Duration(rapid.IntRange(from, to).Draw(rt, label)) * time.Minute
		}
		trace := Trace{Enrolled: at(0), End: at(days * day), Posts: every(minutes("post gap", 30, 20000), -30*day, days*day)}
		var visits []time.Time
		for range rapid.IntRange(1, 3).Draw(rt, "readers") {
			visits = append(visits, every(minutes("period", 3, 2000), minutes("first", 0, 5000), minutes("last", 0, days*24*60))...)
		}
		slices.SortFunc(visits, time.Time.Compare)

		polls := slices.Collect(Strategy(defaultPolicy).ForReader(visits).Polls(t.Context(), trace))
		previous := trace.Enrolled
		for _, poll := range polls {
			if wait := poll.Sub(previous); wait < defaultPolicy.Min || wait > defaultPolicy.Max {
				rt.Fatalf("a wait of %v before %v", wait, poll)
			}
			previous = poll
		}
		// The forecast differs a little with the times of the polls, and the limit on the debt is half a day.
		if alone := len(slices.Collect(Strategy(defaultPolicy).Polls(t.Context(), trace))); len(polls) > alone+alone/8+2 {
			rt.Fatalf("%d polls, and %d with no reader", len(polls), alone)
		}
	})
}
