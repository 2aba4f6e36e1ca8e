package web

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day         = 24 * time.Hour
	maxInterval = 9999 * day
)

// An interval is a duration as people write it: 90s, 15 min, 1h30m, 2 days. Empty is zero.
type interval time.Duration

var (
	zeroUnits = regexp.MustCompile(`([hm])(?:0m)?0s$`)
	timeTerm  = regexp.MustCompile(`^[+,\s]*(?:and\s+)?(\d+\.?\d*|\.\d+)\s*(\pL+)\.?`)
)

// String is the short form, which the API and the graphs use.
func (i interval) String() string {
	switch d := time.Duration(i); {
	case d == 0:
		return ""
	case d > day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return zeroUnits.ReplaceAllString(d.String(), "$1")
	}
}

// Words is the form that pages use, such as "1 h 30 min". It reads back, to the millisecond.
func (i interval) Words() string {
	var terms []string
	left := time.Duration(i).Round(time.Millisecond)
	if left >= day {
		terms, left = append(terms, strings.ReplaceAll(count(int(left/day), "day"), ",", "")), left%day
	}
	if left >= time.Hour {
		terms, left = append(terms, fmt.Sprintf("%d h", left/time.Hour)), left%time.Hour
	}
	if left >= time.Minute {
		terms, left = append(terms, fmt.Sprintf("%d min", left/time.Minute)), left%time.Minute
	}
	if left > 0 {
		terms = append(terms, strconv.FormatFloat(float64(left.Milliseconds())/1000, 'f', -1, 64)+" s")
	}
	return strings.Join(terms, " ")
}

func (i interval) MarshalText() ([]byte, error) { return []byte(i.String()), nil }

func (i *interval) UnmarshalText(text []byte) error {
	var sum time.Duration
	for rest := strings.ToLower(strings.TrimSpace(string(text))); rest != "" && rest != "0"; {
		var amount float64
		var unit time.Duration
		term := timeTerm.FindStringSubmatch(rest)
		if term != nil {
			amount, _ = strconv.ParseFloat(term[1], 64) // too many digits give infinity
			unit, rest = timeUnit(term[2]), rest[len(term[0]):]
		}
		if unit == 0 || amount*float64(unit) > float64(maxInterval-sum) {
			return invalid("%.20q is not a length of time; write it like 90s, 15 min, 6 hours or 2 days", text)
		}
		whole, fraction := math.Modf(amount)
		sum += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
	}
	*i = interval(sum)
	return nil
}

// timeUnit returns zero for a word that is none.
func timeUnit(word string) time.Duration {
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
		return day
	case "w", "wk", "week", "weeks":
		return 7 * day
	default:
		return 0
	}
}
