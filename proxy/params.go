package proxy

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"feedweir/store/duration"
	"feedweir/store/views/query"
)

// params are what the parameters of a request ask of a feed. The zero value is the feed as it is.
type params struct {
	query string // an unsaved filter
	json  bool
	// history asks for the entries that left the feed too: a page of those dated since a time.
	history bool
	since   int64 // Unix seconds; zero for all
	page    string
}

// chosen reports whether the reader chose the entries, in one of endless ways.
func (s *params) chosen() bool { return s.query != "" || s.history }

// parseParams ignores the parameters that are not ours, as readers add some to get past caches.
func parseParams(parameters string, now time.Time) (s params, _ error) {
	for parameter := range strings.SplitSeq(parameters, "&") {
		name, escaped, _ := strings.Cut(parameter, "=")
		if name != "q" && name != "format" && name != "since" && name != "all" && name != "page" {
			continue
		}
		value, err := url.QueryUnescape(escaped)
		if err != nil {
			return s, refusal{http.StatusBadRequest, name + " has a broken percent escape; write %25 for a percent sign"}
		}
		if err := s.set(name, strings.Clone(value), now); err != nil {
			return s, err
		}
	}
	if !s.history {
		s.page = ""
	}
	return s, nil
}

func (s *params) set(name, value string, now time.Time) error {
	switch name {
	case "q":
		if s.query != "" {
			return refusal{http.StatusBadRequest, "q is given twice; write all terms in one, with spaces between them"}
		}
		query, err := query.Parse(value)
		s.query = query.String()
		return err
	case "format":
		s.json = strings.EqualFold(value, "json")
		if !s.json && value != "" {
			return refusal{http.StatusBadRequest, "format can only be json; without it a feed keeps its publisher's format"}
		}
	case "since":
		since, ok := parseSince(value, now)
		s.history = true
		s.since = max(0, since.Unix())
		if !ok {
			return refusal{http.StatusBadRequest, "since takes a date (2026-03-01), a time (2026-03-01T12:00:00Z), Unix seconds, or an age in h, d or w (7d)"}
		}
	case "all":
		s.history = s.history || (value != "0" && value != "false")
	default:
		s.page = value
	}
	return nil
}

func parseSince(text string, now time.Time) (time.Time, bool) {
	if age, err := duration.Parse(text); err == nil && text != "0" { // a bare 0 is a Unix time
		// To the minute, so that readers share a reply.
		return now.Truncate(time.Minute).Add(-age), true
	}
	// A plus that was not escaped arrives as a space.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, "2006-01", "2006"} {
		if since, err := time.Parse(layout, strings.ReplaceAll(text, " ", "+")); err == nil {
			return since, true
		}
	}
	seconds, err := strconv.ParseUint(text, 10, 36)
	return time.Unix(int64(seconds), 0), err == nil && (seconds == 0 || len(text) > len("20260301"))
}

// url returns the address of a feed with these parameters.
func (s params) url(base, address string) string {
	var parameters []string
	if s.query != "" {
		parameters = append(parameters, "q="+url.QueryEscape(s.query))
	}
	if s.json {
		parameters = append(parameters, "format=json")
	}
	if s.since != 0 {
		parameters = append(parameters, "since="+time.Unix(s.since, 0).UTC().Format(time.RFC3339))
	} else if s.history {
		parameters = append(parameters, "all")
	}
	if s.page != "" {
		parameters = append(parameters, "page="+url.QueryEscape(s.page))
	}
	return feedURL(base, address) + "?" + strings.Join(parameters, "&")
}
