package upstream

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"feedweir/store/polling/ration"
)

func headerLines(lines string) http.Header {
	header := http.Header{}
	for line := range strings.Lines(lines) {
		name, value, _ := strings.Cut(line, ":")
		header.Add(name, strings.TrimSpace(value))
	}
	return header
}

func TestRateLimitHeaders(t *testing.T) {
	now := time.Unix(1700000000, 0)
	fiveInAMinute := ration.Quota{Remaining: 5, Reset: time.Minute}
	for lines, want := range map[string]ration.Quota{
		"x-ratelimit-remaining: 5.0\nx-ratelimit-reset: 60":             fiveInAMinute,
		"X-RateLimit-Remaining: 5\nX-RateLimit-Reset: 1700000060":       fiveInAMinute,
		"X-Rate-Limit-Remaining: 5\nX-Rate-Limit-Reset: 1700000060000":  fiveInAMinute,
		"RateLimit-Remaining: 5\nRateLimit-Reset: 2023-11-14T22:14:20Z": fiveInAMinute,
		"RateLimit: limit=10, remaining=5, reset=60":                    fiveInAMinute,
		`RateLimit: "day";r=9000;t=80000, "a,b";r=5;t=60, "s";r=9;t=1`:  fiveInAMinute,
		"RateLimit-Remaining: 0\nRateLimit-Reset: 1.5":                  {Reset: 1500 * time.Millisecond},
		"X-RateLimit-Remaining: 5":                                      {},
		"X-RateLimit-Remaining: -1\nX-RateLimit-Reset: 60":              {},
		"X-RateLimit-Remaining: NaN\nX-RateLimit-Reset: 60":             {},
		"X-RateLimit-Remaining: 5\nX-RateLimit-Reset: 1699999999":       {},
		"X-RateLimit-Remaining: 0\nX-RateLimit-Reset: 60\nAge: 30":      {},

		// The server's clock is an hour ahead.
		"X-RateLimit-Remaining: 5\nX-RateLimit-Reset: 1700003660\nDate: Tue, 14 Nov 2023 23:13:20 GMT": fiveInAMinute,
	} {
		if got := quotaOf(headerLines(lines), now); got != want {
			t.Errorf("%q: got %+v, want %+v", lines, got, want)
		}
	}
}

func FuzzRateLimitHeaders(f *testing.F) {
	f.Add("X-RateLimit-Remaining: 5\nX-RateLimit-Reset: 1700000060\nRateLimit: a;r=1e99;t=9e11")
	f.Fuzz(func(t *testing.T, lines string) {
		if gap := quotaOf(headerLines(lines), time.Unix(1700000000, 0)).Gap(); gap < 0 || gap > time.Hour {
			t.Errorf("a gap of %v", gap)
		}
	})
}
