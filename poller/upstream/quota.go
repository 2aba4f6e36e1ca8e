package upstream

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"feedweir/store/polling/ration"
)

// quotaOf reads an answer's rate-limit headers. Of several limits it returns the tightest.
func quotaOf(header http.Header, now time.Time) (tightest ration.Quota) {
	consider := func(remaining, reset string) {
		// Reddit counts in fractions, as in "99.0".
		left, err := strconv.ParseFloat(strings.TrimSpace(remaining), 64)
		if err != nil || !(left >= 0) {
			return
		}
		quota := ration.Quota{Remaining: int(min(left, 1<<30)), Reset: untilReset(reset, header, now)}
		if quota.Gap() > tightest.Gap() {
			tightest = quota
		}
	}
	for _, prefix := range []string{"Ratelimit-", "X-Ratelimit-", "X-Rate-Limit-"} {
		if remaining := header.Get(prefix + "Remaining"); remaining != "" {
			consider(remaining, header.Get(prefix+"Reset"))
		}
	}
	// The IETF's drafts have `"name";r=5;t=60` for each limit, and before that `remaining=5, reset=60`.
	for _, line := range header.Values("Ratelimit") {
		consider(parameterOf(line, "remaining"), parameterOf(line, "reset"))
		for _, limit := range listItem.FindAllString(line, -1) {
			consider(parameterOf(limit, "r"), parameterOf(limit, "t"))
		}
	}
	if age, _ := parseSeconds(header.Get("Age")); age > 0 {
		return ration.Quota{} // a cache kept the count of whoever filled it
	}
	return tightest
}

func parameterOf(list, wanted string) string {
	for name, value := range parameters(list) {
		if name == wanted {
			return value
		}
	}
	return ""
}

// untilReset reads seconds to wait, a Unix time in seconds or milliseconds, or a date.
func untilReset(value string, header http.Header, now time.Time) time.Duration {
	const unixSeconds, unixMillis, tooLate = 1e9, 1e12, 1e14 // no limit lasts 30 years
	n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	var date string
	switch {
	case err != nil:
	case !(n > 0 && n < tooLate):
		return 0
	case n < unixSeconds:
		return time.Duration(n * float64(time.Second))
	case n < unixMillis:
		date = time.Unix(int64(n), 0).UTC().Format(http.TimeFormat)
	default:
		date = time.UnixMilli(int64(n)).UTC().Format(http.TimeFormat)
	}
	return timeUntil(cmp.Or(date, value), header, now)
}
