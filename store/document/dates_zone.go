package document

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// zoneHours are the offsets of the abbreviations that feeds use. Where the tz
// database gives one several meanings, this has that of RFC 822 or of most people.
var zoneHours = map[string]float64{
	"UT": 0, "UTC": 0, "GMT": 0, "Z": 0, "WET": 0,
	"WEST": 1, "BST": 1, "CET": 1, "MET": 1, "MEZ": 1, "WAT": 1,
	"CEST": 2, "MEST": 2, "MESZ": 2, "EET": 2, "CAT": 2, "SAST": 2,
	"EEST": 3, "MSK": 3, "EAT": 3, "IDT": 3, "TRT": 3, "IRST": 3.5, "MSD": 4, "GST": 4, "AFT": 4.5,
	"PKT": 5, "UZT": 5, "YEKT": 5, "IST": 5.5, "NPT": 5.75, "BDT": 6, "MMT": 6.5,
	"ICT": 7, "WIB": 7, "HKT": 8, "SGT": 8, "MYT": 8, "PHT": 8, "AWST": 8, "WITA": 8,
	"JST": 9, "KST": 9, "WIT": 9, "ACST": 9.5, "AEST": 10, "ACDT": 10.5, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"BRST": -2, "NDT": -2.5, "ADT": -3, "ART": -3, "BRT": -3, "CLST": -3, "UYT": -3, "NST": -3.5,
	"AST": -4, "BOT": -4, "CLT": -4, "VET": -4, "EDT": -4, "EST": -5, "CDT": -5, "COT": -5, "PET": -5, "ECT": -5, //nolint:misspell // Ecuador Time
	"CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9, "HDT": -9, "HST": -10,
}

// zoneAfterTime finds a time of day, then a zone's name or an offset or both, and any name in brackets.
var zoneAfterTime = regexp.MustCompile(`\d[:h]\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?i:[ap]m)\b)?` +
	`( ?\(?([A-Za-z]{1,4}\b)?\)?(?: ?([-+])(\d\d?):?(\d\d)?\b)?(?: ?\(.*\))?)`)

// cutZone returns a date without its time zone, and the zone's offset.
// It reports whether the zone has a name, which gofeed may have taken for UTC.
func cutZone(text string) (local string, offset time.Duration, named bool) {
	at := zoneAfterTime.FindStringSubmatchIndex(text)
	if at == nil {
		return text, 0, false
	}
	part := func(n int) string {
		if at[2*n] < 0 {
			return ""
		}
		return text[at[2*n]:at[2*n+1]]
	}
	hours, named := zoneHours[strings.ToUpper(part(2))]
	offset = time.Duration(hours * float64(time.Hour))
	if sign := part(3); sign != "" {
		h, _ := strconv.Atoi(part(4)) // digits
		m, _ := strconv.Atoi(part(5)) // digits, or none
		offset = time.Duration(h)*time.Hour + time.Duration(m)*time.Minute
		if sign == "-" {
			offset = -offset
		}
	}
	return strings.Join(strings.Fields(text[:at[2]]+" "+text[at[3]:]), " "), offset, named
}
