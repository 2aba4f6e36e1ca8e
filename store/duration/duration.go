// Package duration reads and writes lengths of time as people do: 90s, 15 min,
// 1h30m, 2 days. Flags, forms, the API and queries all use it.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is always 24 hours.
const Day = 24 * time.Hour

var (
	term       = regexp.MustCompile(`^[+,\s]*(?:and\s+)?(\d+\.?\d*|\.\d+)\s*(\pL+)(?:\.(?:\s|$))?`)
	bareNumber = regexp.MustCompile(`^\s*\+?[\d.]+\s*$`)
	zeroUnits  = regexp.MustCompile(`([hm])(?:0m)?0s$`)
)

// An Error holds a text that is not a length of time, or is too long a one.
type Error string

func (e Error) Error() string {
	return fmt.Sprintf("%.20q is not a length of time; write it like 90s, 15 min, 6 hours or 2 days", string(e))
}

// Parse reads a sum of amounts. Each needs its unit, except a lone 0.
func Parse(text string) (time.Duration, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return 0, nil
	}
	var sum time.Duration
	for {
		match := term.FindStringSubmatch(rest)
		if match == nil {
			return 0, Error(text)
		}
		amount, _ := strconv.ParseFloat(match[1], 64) // too many digits give infinity
		unit := unitNamed(match[2])
		if unit == 0 || amount*float64(unit) >= float64(math.MaxInt64-sum) {
			return 0, Error(text)
		}
		whole, fraction := math.Modf(amount)
		sum += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
		if sum < 0 { // floats are too coarse to tell the last microsecond
			return 0, Error(text)
		}
		rest = rest[len(match[0]):]
		if rest == "" {
			return sum, nil
		}
	}
}

// ParseOrSeconds is Parse, but takes a bare number as seconds.
func ParseOrSeconds(text string) (time.Duration, error) {
	if !bareNumber.MatchString(text) {
		return Parse(text)
	}
	d, err := Parse(text + "s")
	if err != nil {
		return 0, Error(text)
	}
	return d, nil
}

// unitNamed returns zero for a word that is no unit.
func unitNamed(word string) time.Duration {
	switch word {
	case "ns":
		return time.Nanosecond
	case "us", "µs", "μs":
		return time.Microsecond
	case "ms", "millisecond", "milliseconds":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return Day
	case "w", "wk", "week", "weeks":
		return 7 * Day
	default:
		return 0
	}
}

// Format returns the short form, such as "1h30m" or "90d".
func Format(d time.Duration) string {
	if d > Day && d%Day == 0 {
		return fmt.Sprintf("%dd", d/Day)
	}
	return zeroUnits.ReplaceAllString(d.String(), "$1")
}

// Words returns the long form, such as "1 h 30 min", to the millisecond. Zero gives "".
func Words(d time.Duration) string {
	d = d.Round(time.Millisecond)
	var terms []string
	if days := d / Day; days == 1 {
		terms = append(terms, "1 day")
	} else if days > 1 {
		terms = append(terms, fmt.Sprintf("%d days", days))
	}
	if hours := d % Day / time.Hour; hours > 0 {
		terms = append(terms, fmt.Sprintf("%d h", hours))
	}
	if minutes := d % time.Hour / time.Minute; minutes > 0 {
		terms = append(terms, fmt.Sprintf("%d min", minutes))
	}
	if rest := d % time.Minute; rest > 0 {
		terms = append(terms, strconv.FormatFloat(float64(rest.Milliseconds())/1000, 'f', -1, 64)+" s")
	}
	return strings.Join(terms, " ")
}
