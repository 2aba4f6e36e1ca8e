package replay

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feedweir/store/polling/visits"
)

// ReadVisits reads the times at which a reader asks for every feed, one a line.
func ReadVisits(path string) ([]time.Time, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var times []time.Time
	for i, line := range strings.Split(string(text), "\n") {
		field := strings.Trim(line, " \t\",;")
		if field == "" {
			continue
		}
		at, err := parseTime("visit", field)
		if err != nil && (i > 0 || strings.ContainsAny(field, "0123456789")) { // the first line may be a header
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		if err == nil {
			times = append(times, at)
		}
	}
	if len(times) == 0 {
		return nil, fmt.Errorf("%s: no visits in the file", path)
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.CompactFunc(times, time.Time.Equal), nil
}

// ForReader returns the rule with a reader that asks for every feed at some times, which are sorted.
func (r Rule) ForReader(visits []time.Time) Rule {
	r.visits = visits
	return r
}

// A reader is what the daemon learns of one feed's visits, each as it happens.
type reader struct {
	coming []time.Time
	log    visits.Log
	timing visits.Timing
	// These describe the host, as in schedule.Readers.
	delay                 visits.Delay
	hostDemand, hostFeeds int
	// waiting is the visit that started the next poll, if one did.
	waiting time.Time
}

// catchUp logs the visits before a time. One that waits for a poll is logged after it.
func (r *reader) catchUp(now time.Time) {
	for len(r.coming) > 0 && r.coming[0].Before(now) && !r.coming[0].Equal(r.waiting) {
		r.log.Add(r.coming[0], false)
		r.coming = r.coming[1:]
	}
}

// await lets the visits come that precede a poll, and returns when it is made.
func (r *reader) await(polled, due time.Time) time.Time {
	r.waiting = time.Time{}
	for now := polled; ; {
		at := due
		if !r.timing.At.IsZero() {
			at = r.timing.At
		}
		if at.Before(now) {
			return now
		}
		if len(r.coming) == 0 || !r.coming[0].Before(at) {
			return at
		}
		now = r.coming[0]
		if visits.Starts(r.timing.OnVisit, now) {
			r.waiting = now
			return now
		}
		r.coming = r.coming[1:]
		if r.log.Add(now, false) {
			r.timing.Update(&r.log, now)
		}
	}
}

// nextVisit returns the first visit at or after a time, or false if there is none.
func nextVisit(visits []time.Time, at time.Time) (time.Time, bool) {
	i, _ := slices.BinarySearchFunc(visits, at, time.Time.Compare)
	if i == len(visits) {
		return time.Time{}, false
	}
	return visits[i], true
}
