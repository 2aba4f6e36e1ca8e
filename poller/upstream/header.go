package upstream

import (
	"net/http"
	"net/mail"
	"strconv"
	"strings"
	"time"

	"feedweir/store/polling/hosts"
)

const (
	defaultPause = 10 * time.Minute
	// maxSeconds is where RFC 9111, section 1.2.2, lets a count saturate.
	maxSeconds = 1 << 31
)

// validator returns an ETag or Last-Modified as it is, or nothing if it could
// not be sent: one bad value must not fail every later poll.
func validator(value string) string {
	if !validHeaderValue(value) {
		return ""
	}
	return value
}

// hostPause is how long an answer asks us to leave its host alone. A
// Retry-After that names no time to come counts as none.
func hostPause(status int, header http.Header, now time.Time) time.Duration {
	if status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable {
		return 0
	}
	value := header.Get("Retry-After")
	wait, ok := parseSeconds(value)
	if !ok {
		wait = timeUntil(value, header, now)
	}
	if wait == 0 && status == http.StatusTooManyRequests {
		return defaultPause
	}
	return min(wait, hosts.MaxPause)
}

// freshness is how much longer an answer says that it will hold, if it says.
func freshness(header http.Header, now time.Time) (time.Duration, bool) {
	var lifetime time.Duration
	var stated bool
	for name, value := range parameters(strings.Join(header.Values("Cache-Control"), ",")) {
		switch {
		case name == "no-store", name == "no-cache" && value == "":
			return 0, true
		case name == "max-age" && !stated:
			lifetime, stated = parseSeconds(value)
		}
	}
	if expires := header.Get("Expires"); !stated && expires != "" {
		lifetime = timeUntil(expires, header, now)
		stated = true
	}
	age, _ := parseSeconds(header.Get("Age"))
	return max(lifetime-age, 0), stated
}

// timeUntil is zero for a date that is past or unreadable. It goes by the
// server's own clock where it can, as that may be hours off.
func timeUntil(date string, header http.Header, now time.Time) time.Duration {
	then, ok := parseDate(date)
	if !ok {
		return 0
	}
	if serverNow, ok := parseDate(header.Get("Date")); ok {
		now = serverNow
	}
	return min(max(then.Sub(now), 0), maxSeconds*time.Second)
}

func parseDate(value string) (time.Time, bool) {
	date, err := http.ParseTime(value)
	if err != nil {
		date, err = mail.ParseDate(value) // numeric zones, one-digit days
	}
	if err != nil {
		date, err = time.Parse(time.RFC3339, value)
	}
	return date, err == nil
}

// parseSeconds reads a count of seconds; of several, the first. A fraction
// rounds up.
func parseSeconds(value string) (time.Duration, bool) {
	value, _, _ = strings.Cut(value, ",")
	whole, fraction, _ := strings.Cut(strings.TrimSpace(value), ".")
	if whole == "" || strings.Trim(whole+fraction, "0123456789") != "" {
		return 0, false
	}
	seconds, _ := strconv.ParseUint(whole, 10, 32) // saturates
	if strings.Trim(fraction, "0") != "" {
		seconds++
	}
	return time.Duration(min(seconds, maxSeconds)) * time.Second, true
}
