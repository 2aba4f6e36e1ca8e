package document

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/goodsign/monday"
	"golang.org/x/text/unicode/norm"
)

// monthNames has the months of some forty languages, by monthKey.
// A name that languages disagree on, such as "listopad", is month 0.
var monthNames = sync.OnceValue(func() map[string]time.Month {
	months := map[string]time.Month{}
	learn := func(name string, month time.Month) {
		name = monthKey(name)
		if known, found := months[name]; found && known != month {
			month = 0
		}
		months[name] = month
	}
	for _, locale := range monday.ListLocales() {
		for month := time.January; month <= time.December; month++ {
			day := time.Date(2000, month, 1, 0, 0, 0, 0, time.UTC)
			for _, layout := range []string{"Jan", "January", "2 Jan 2006", "2 January 2006"} { // some decline it after a day
				learn(monday.Format(day, layout, locale), month)
			}
		}
	}
	delete(months, "")
	return months
})

// monthKey leaves only the letters of a name, without case or accents.
func monthKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.Is(unicode.Thai, r) { // its marks are vowels
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(name))
}

// monthNamed also knows a month by the start of its name, as C libraries abbreviate in other ways than monday.
func monthNamed(name string) (month time.Month) {
	name = monthKey(name)
	if name == "mrz" { // German, on Windows
		return time.March
	}
	if month, found := monthNames()[name]; found || len([]rune(name)) < 3 {
		return month
	}
	for long, m := range monthNames() {
		if !strings.HasPrefix(long, name) {
			continue
		}
		if m == 0 || month != 0 && month != m {
			return 0
		}
		month = m
	}
	return month
}

var (
	timeOfDay = regexp.MustCompile(`(?i)(\d\d?)[:h](\d\d)(?::(\d\d))?(?: ?([ap])\.?m\b)?`)
	// The weekday is passed over, as "mar" is Tuesday in one language and March in the same.
	dayPatterns = []*regexp.Regexp{
		regexp.MustCompile(`(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월] ?(?P<d>\d\d?)`),
		regexp.MustCompile(`\b(?P<d>\d\d?) (?P<m>\d\d?) ?[月월] (?P<y>\d{4})\b`),
		regexp.MustCompile(`^[^\d,]+, (?P<d>\d\d?) (?P<m>\d\d?) (?P<y>\d{4})\b`), // RFC 822's order
		regexp.MustCompile(`\b(?P<d>\d\d?)(?:\.|º|er|st|nd|rd|th)?[- ](?:de |d')?(?P<m>[\pL\pM.]+),?[- ](?:del? )?(?P<y>\d{4}|\d\d)\b`),
		regexp.MustCompile(`(?P<m>[\pL\pM]+)\.? (?P<d>\d\d?)(?:st|nd|rd|th)?,? (?P<y>\d{4})\b`),
		regexp.MustCompile(`\b(?P<y>\d{4})\.? (?P<m>[\pL\pM]+)\.? (?P<d>\d\d?)\b`),
	}
)

// localDate reads a date that has no zone, and names its month in any language, as if it were in UTC.
func localDate(text string) time.Time {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // a part that is missing is zero
		return n
	}
	var hour, minute, second int
	if clock := timeOfDay.FindStringSubmatch(text); clock != nil {
		hour = number(clock[1])
		minute = number(clock[2])
		second = number(clock[3])
		switch strings.ToLower(clock[4]) {
		case "a":
			hour %= 12
		case "p":
			hour = hour%12 + 12
		}
		text = strings.Join(strings.Fields(strings.Replace(text, clock[0], " ", 1)), " ")
	}
	for _, pattern := range dayPatterns {
		match := pattern.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		part := func(name string) string { return match[pattern.SubexpIndex(name)] }
		month := time.Month(number(part("m")))
		if month == 0 {
			month = monthNamed(part("m"))
		}
		layout := "2006 1 2 15 4 5"
		if len(part("y")) == 2 {
			layout = "06 1 2 15 4 5"
		}
		// Unlike time.Date, time.Parse refuses the 31st of June.
		if t, err := time.Parse(layout, fmt.Sprint(part("y"), " ", int(month), number(part("d")), hour, minute, second)); err == nil {
			return t
		}
	}
	return time.Time{}
}
