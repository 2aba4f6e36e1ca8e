package peer

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// LongestPause is the most of a Retry-After that is obeyed.
const LongestPause = 48 * time.Hour

// A BackOff is a wait that doubles with each failure, from First up to Longest.
type BackOff struct{ First, Longest time.Duration }

// After returns the wait that follows so many earlier ones, with up to a tenth of jitter.
func (b BackOff) After(waits int) time.Duration {
	wait := b.First
	for ; waits > 0 && wait < b.Longest; waits-- {
		wait *= 2
	}
	wait = min(wait, b.Longest)
	return wait + rand.N(wait/10)
}

// DeliveryBackOff is the wait before a delivery is tried again, after so many earlier failures.
func DeliveryBackOff(failures int) time.Duration {
	return BackOff{3 * time.Second, time.Hour}.After(failures)
}

// RetryAfter reads that header in either form. It returns zero for anything else.
func RetryAfter(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), LongestPause)
	}
	wait, _ := ParseSeconds(value)
	return min(wait, LongestPause)
}

// ParseSeconds reads a whole number of seconds. A huge one saturates.
func ParseSeconds(value string) (time.Duration, bool) {
	seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, false
	}
	return time.Duration(seconds) * time.Second, true
}
