package replay

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"feedweir/store/document"
)

const (
	maxFeedFile = 64 << 20
	// shortestFeedFile is the least time between a file's oldest and newest entries.
	shortestFeedFile = 2 * time.Hour
)

// ReadFeed makes a trace from the dates of a saved RSS, Atom or JSON feed. The
// first quarter of its time, up to 28 days, only fills the first document.
func ReadFeed(path string) (Trace, error) {
	posts, err := readDates(path)
	if err != nil {
		return Trace{}, err
	}
	if len(posts) == 0 {
		return Trace{}, fmt.Errorf("%s: no entry has a date, so there is nothing to replay", path)
	}
	first := posts[0]
	last := posts[len(posts)-1]
	span := last.Sub(first)
	if span < shortestFeedFile {
		return Trace{}, fmt.Errorf("%s: its entries' dates span %v, and a replay needs 2 hours or more", path, span)
	}
	// The half hour keeps hourly polls fair on a feed that posts on the hour.
	enrolled := first.Add(min(span/4, warmUp).Truncate(time.Hour) + 30*time.Minute)
	return Trace{Feed: path, Kind: "file", Enrolled: enrolled, End: last.Add(time.Second), Posts: posts}, nil
}

// readDates returns the entries' dates in order.
func readDates(path string) ([]time.Time, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFeedFile+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > maxFeedFile {
		return nil, fmt.Errorf("%s: the file is over %d MiB", path, maxFeedFile>>20)
	}
	feed, err := document.Parse(raw, document.Source{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var dates []time.Time
	for _, entry := range feed.Entries {
		date := entry.Published
		if date.IsZero() {
			date = entry.Updated
		}
		if date.Unix() > 0 {
			dates = append(dates, date.Truncate(time.Second))
		}
	}
	if len(dates) == 0 {
		return nil, nil
	}
	slices.SortFunc(dates, time.Time.Compare)
	// A date decades from the rest is a placeholder, or pins its entry to the top.
	middle := dates[(len(dates)-1)/2]
	return slices.DeleteFunc(dates, func(date time.Time) bool { return date.Sub(middle).Abs() > longestTrace/2 }), nil
}
