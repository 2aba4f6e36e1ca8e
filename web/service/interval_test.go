package service

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestShortFormOfAnInterval(t *testing.T) {
	for typed, want := range map[string]string{"": "", "0": "", "90s": "1m30s", "10m": "10m", "1H 30m": "1h30m", "1d": "24h", "1d12h": "36h", "7d": "7d", "250ms": "250ms", "1h0m10s": "1h0m10s"} {
		var i Interval
		if err := i.UnmarshalText([]byte(typed)); err != nil || i.String() != want {
			t.Errorf("%q gave %q, %v; want %q", typed, i, err, want)
		}
	}
}

func TestLengthsOfTimeAsPeopleWriteThem(t *testing.T) {
	for typed, want := range map[string]string{
		"15 min": "15 min", "90 Seconds": "1 min 30 s", "1.5h": "1 h 30 min", "1 hour and 5 mins.": "1 h 5 min", "2 weeks": "14 days",
		"1d, 12h": "1 day 12 h", "250ms": "0.25 s", "2h0m0s": "2 h", " 0 ": "",
	} {
		var i Interval
		if err := i.UnmarshalText([]byte(typed)); err != nil || i.Words() != want {
			t.Errorf("%q gave %q, %v; want %q", typed, i.Words(), err, want)
		}
	}
	for _, typed := range []string{"15", "-5m", "1 month", "1,5h", "h", "1h 30", "10000d", strings.Repeat("9", 400) + "s"} {
		if i := new(Interval); i.UnmarshalText([]byte(typed)) == nil {
			t.Errorf("%q was read as %s", typed, i)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		want := Interval(rapid.Int64Range(0, maxInterval.Milliseconds()).Draw(t, "ms") * int64(time.Millisecond))
		for _, text := range []string{want.String(), want.Words()} {
			if got := new(Interval); got.UnmarshalText([]byte(text)) != nil || *got != want {
				t.Fatalf("%q was read as %s", text, got)
			}
		}
	})
}

func FuzzInterval(f *testing.F) {
	f.Add("1 hour and 30 min")
	f.Fuzz(func(t *testing.T, typed string) {
		if i := new(Interval); i.UnmarshalText([]byte(typed)) == nil && (*i < 0 || time.Duration(*i) > maxInterval+time.Second) {
			t.Errorf("%q gave %s", typed, i)
		}
	})
}
