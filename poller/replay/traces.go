package replay

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// warmUp is the start of a trace that only fills the first document.
	warmUp = 28 * day
	// longestTrace keeps a mistyped time from costing hours of replay.
	longestTrace = 50 * 365 * day
)

// ReadTraces reads feeds.csv (feed, kind, start, end, and perhaps lag) and
// posts.csv (feed, published) from a folder.
func ReadTraces(dir string) ([]Trace, error) {
	var list traceList
	files := TraceFiles(dir)
	feeds := files[0]
	posts := files[1]
	if err := readTable(feeds, []string{"feed", "kind", "start", "end"}, []string{"lag"}, list.addFeed); err != nil {
		return nil, err
	}
	if len(list.traces) == 0 {
		return nil, fmt.Errorf("%s:1: no feeds below the header", feeds)
	}
	if err := readTable(posts, []string{"feed", "published"}, nil, list.addPost); err != nil {
		return nil, err
	}
	for _, trace := range list.traces {
		slices.SortFunc(trace.Posts, time.Time.Compare)
	}
	return list.traces, nil
}

// TraceFiles returns the paths that ReadTraces reads.
func TraceFiles(dir string) []string {
	return []string{filepath.Join(dir, "feeds.csv"), filepath.Join(dir, "posts.csv")}
}

type traceList struct {
	traces []Trace
	starts []time.Time
	rows   map[string]int
}

func (l *traceList) addFeed(fields []string) error {
	feed := fields[0]
	row := len(l.traces)
	if _, listed := l.rows[feed]; listed {
		return fmt.Errorf("feed %q is listed twice", feed)
	}
	start, err := parseTime("start", fields[2])
	if err != nil {
		return err
	}
	end, err := parseTime("end", fields[3])
	if err != nil {
		return err
	}
	lag, err := parseLag(fields[4])
	if err != nil {
		return err
	}
	enrolled := start.Add(warmUp + stagger(row))
	if !end.After(enrolled) || end.Sub(start) > longestTrace {
		return fmt.Errorf("feed %q must end over 28 days after its start, as those are not scored, and within 50 years", feed)
	}
	if l.rows == nil {
		l.rows = map[string]int{}
	}
	l.rows[feed] = row
	l.starts = append(l.starts, start)
	l.traces = append(l.traces, Trace{Feed: feed, Kind: strings.ToLower(fields[1]), Enrolled: enrolled, End: end, Lag: lag})
	return nil
}

func (l *traceList) addPost(fields []string) error {
	row, listed := l.rows[fields[0]]
	if !listed {
		return fmt.Errorf("feed %q is not in feeds.csv", fields[0])
	}
	published, err := parseTime("published", fields[1])
	if err != nil {
		return err
	}
	trace := &l.traces[row]
	if published.Before(l.starts[row]) || !published.Before(trace.End) {
		return fmt.Errorf("published %s is outside the start and end of feed %q", fields[1], trace.Feed)
	}
	trace.Posts = append(trace.Posts, published)
	return nil
}

// stagger keeps fixed polls off the hour, when many feeds post.
func stagger(row int) time.Duration { return time.Duration(601*row%3600) * time.Second }

// parseLag reads seconds, to the nearest. An empty field is none.
func parseLag(text string) (time.Duration, error) {
	seconds, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if err != nil || !(seconds >= 0 && seconds <= warmUp.Seconds()) {
		return 0, fmt.Errorf("lag is %.40q, which is not a number of seconds from 0 to 28 days", text)
	}
	return time.Duration(math.Round(seconds)) * time.Second, nil
}

// parseTime reads Unix seconds or RFC 3339. It refuses what a spreadsheet may
// have rounded (1.7E+09), and dates whose zone would be a guess.
func parseTime(column, text string) (time.Time, error) {
	whole, fraction, _ := strings.Cut(text, ".")
	if digits, ok := strings.CutSuffix(strings.ToUpper(fraction), "E+09"); ok && len(digits) == 9 {
		whole += digits // no digit was lost
		fraction = ""
	}
	if seconds, err := strconv.ParseUint(whole, 10, 35); err == nil && strings.Trim(fraction, "0") == "" {
		return time.Unix(int64(seconds), 0).UTC(), nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t.Truncate(time.Second).UTC(), nil
	}
	return time.Time{}, fmt.Errorf("%s is %.40q, which is neither Unix seconds (1704067200) nor RFC 3339 (2024-01-01T00:00:00Z)", column, text)
}
