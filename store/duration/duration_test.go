package duration

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for typed, want := range map[string]time.Duration{
		"15 min": 15 * time.Minute, "90 Seconds": 90 * time.Second, "1.5h": 90 * time.Minute, "1 hour and 5 mins.": 65 * time.Minute,
		"1d, 12h": 36 * time.Hour, "1h.5m": time.Hour + 30*time.Second, "9999w": 9999 * 7 * Day, "+2h0m0s": 2 * time.Hour, " 0 ": 0,
	} {
		if got, err := Parse(typed); err != nil || got != want {
			t.Errorf("%q gave %v, %v; want %v", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "15", "-5m", "1 month", "1,5h", "h", "1h 30", "200000d", strings.Repeat("9", 400) + "s"} {
		if got, err := Parse(typed); err == nil {
			t.Errorf("%q was read as %v", typed, got)
		}
	}
	if got, err := ParseOrSeconds("1.5"); err != nil || got != 1500*time.Millisecond {
		t.Errorf("a bare 1.5 gave %v, %v", got, err)
	}
}

func TestEveryFormReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := time.Duration(rapid.Int64Range(1, (36500*Day).Milliseconds()).Draw(t, "ms")) * time.Millisecond
		for _, text := range []string{Format(want), Words(want), want.String()} {
			if got, err := Parse(text); err != nil || got != want {
				t.Fatalf("%q gave %v, %v", text, got, err)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("1 day and 2.5h")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseOrSeconds(text); err == nil && got < 0 {
			t.Errorf("%q gave %v", text, got)
		}
	})
}
