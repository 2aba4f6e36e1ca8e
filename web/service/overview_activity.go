package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"feedweir/store/duration"

	"feedweir/store/db"
	"feedweir/store/tally"
	"feedweir/web/internal/chart"
	"feedweir/web/internal/words"
)

// shownSources is how many feeds have a colour of their own in the graph.
const shownSources = 7

// A span is a range of the graph.
type span struct {
	name  string
	step  time.Duration
	steps int
	// The axis has a label in this layout at each multiple of tick.
	tick   time.Duration
	layout string
}

func spanNamed(name string) (span, error) {
	for _, s := range []span{
		{"day", time.Hour, 24, 6 * time.Hour, "15:04"},
		{"week", 4 * time.Hour, 42, duration.Day, "Mon"},
		{"month", duration.Day, 30, 7 * duration.Day, "Jan 2"},
	} {
		if s.name == name {
			return s, nil
		}
	}
	return span{}, Invalid("range must be day, week or month")
}

// An Activity is what happened in a span.
type Activity struct {
	Range string    `json:"range"`
	From  time.Time `json:"from"`
	Step  Interval  `json:"step"`

	ReaderRequests    int64 `json:"reader_requests"`
	ReaderNotModified int64 `json:"reader_not_modified"`
	ReaderBytes       int64 `json:"reader_bytes"`
	UpstreamRequests  int64 `json:"upstream_requests"`
	UpstreamFailures  int64 `json:"upstream_failures"`
	UpstreamBytes     int64 `json:"upstream_bytes"`
	// BytesSaved is what readers were sent beyond what publishers had to send.
	BytesSaved    int64 `json:"bytes_saved"`
	NewEntries    int64 `json:"new_entries"`
	PushedEntries int64 `json:"pushed_entries"`

	Delays  []DelayBucket `json:"delays"`
	Sources []Source      `json:"sources"`

	span span
}

// A DelayBucket counts the entries that were found within UpTo, and not within the bound before.
type DelayBucket struct {
	UpTo    Interval `json:"up_to"` // zero in the last
	Entries int64    `json:"entries"`
}

// A Source is one of the busiest feeds, or with no id, all the others.
type Source struct {
	FeedID  string  `json:"feed_id,omitempty"`
	Title   string  `json:"title"`
	Entries []int64 `json:"entries"` // in each step
}

func (s *OverviewService) viewActivity(ctx context.Context, span span) (Activity, error) {
	// What was counted in the last moments should show. If it cannot be stored, it waits in memory.
	_ = s.store.Tally.SaveCounts(ctx)
	from := s.store.Now().Truncate(span.step).Add(-time.Duration(span.steps-1) * span.step)
	hours, err := s.store.Tally.Hours(ctx, from)
	if err != nil {
		return Activity{}, err
	}
	// Another node's clock may be ahead.
	hours = slices.DeleteFunc(hours, func(h tally.Hour) bool { return int(h.Start.Sub(from)/span.step) >= span.steps })
	var sum tally.Tally
	for _, hour := range hours {
		sum.Add(hour.Tally)
	}
	a := Activity{
		Range: span.name, From: from, Step: Interval(span.step), span: span,
		ReaderRequests: sum.ReaderRequests, ReaderNotModified: sum.ReaderNotModified, ReaderBytes: sum.ReaderBytes,
		UpstreamRequests: sum.UpstreamRequests, UpstreamFailures: sum.UpstreamFailures, UpstreamBytes: sum.UpstreamBytes,
		BytesSaved: max(0, sum.ReaderBytes-sum.UpstreamBytes),
		NewEntries: sum.PolledEntries + sum.PushedEntries, PushedEntries: sum.PushedEntries,
	}
	for i, bound := range append(tally.DelayBounds(), 0) {
		a.Delays = append(a.Delays, DelayBucket{Interval(bound), sum.Delays[i]})
	}
	a.Sources, err = s.busiestSources(ctx, hours, span)
	if err != nil {
		return a, err
	}
	a.fillSources(hours)
	return a, nil
}

// busiestSources names the feeds with the most new entries.
func (s *OverviewService) busiestSources(ctx context.Context, hours []tally.Hour, span span) ([]Source, error) {
	totals := map[string]int64{}
	for _, hour := range hours {
		for id, n := range hour.Sources {
			totals[id] += n
		}
	}
	ids := slices.SortedFunc(maps.Keys(totals), func(a, b string) int { return cmp.Or(cmp.Compare(totals[b], totals[a]), strings.Compare(a, b)) })
	sources := []Source{}
	for _, id := range ids[:min(len(ids), shownSources)] {
		if feed, err := s.store.Feeds.Get(ctx, id); err == nil {
			sources = append(sources, Source{id, TitleOf(&feed), make([]int64, span.steps)})
		} else if !errors.Is(err, db.ErrNotFound) {
			return nil, err
		}
	}
	return sources, nil
}

// fillSources counts the named sources' entries, and adds one source for the rest.
func (a *Activity) fillSources(hours []tally.Hour) {
	others := Source{Title: "Other feeds", Entries: make([]int64, a.span.steps)}
	for _, hour := range hours {
		step := hour.Start.Sub(a.From) / a.span.step
		others.Entries[step] += hour.Tally.PolledEntries + hour.Tally.PushedEntries
		for _, named := range a.Sources {
			named.Entries[step] += hour.Sources[named.FeedID]
			others.Entries[step] -= hour.Sources[named.FeedID]
		}
	}
	if slices.Max(others.Entries) > 0 {
		a.Sources = append(a.Sources, others)
	}
}

// Graph draws new entries over time, by source.
func (a Activity) Graph() chart.Stacks {
	var columns []chart.Column
	for step := range a.span.steps {
		start := a.From.Add(time.Duration(step) * a.span.step)
		column := chart.Column{Name: start.Format("Mon Jan 2, 15:04")}
		if a.span.step == duration.Day {
			column.Name = start.Format("Mon Jan 2")
		}
		if start.Truncate(a.span.tick).Equal(start) {
			column.Tick = start.Format(a.span.layout)
		}
		columns = append(columns, column)
	}
	var series []chart.Series
	for _, source := range a.Sources {
		series = append(series, chart.Series{Key: source.FeedID, Name: source.Title, Values: source.Entries})
	}
	return chart.NewStacks(columns, series)
}

// DelayGraph draws how long entries took to be found.
func (a Activity) DelayGraph() chart.Stacks {
	var columns []chart.Column
	series := chart.Series{Key: "delay", Name: "Entries"}
	for i, bucket := range a.Delays {
		column := chart.Column{Name: "Within " + bucket.UpTo.String(), Tick: bucket.UpTo.String()}
		if bucket.UpTo == 0 {
			column = chart.Column{Name: "Over " + a.Delays[i-1].UpTo.String(), Tick: "more"}
		}
		columns = append(columns, column)
		series.Values = append(series.Values, bucket.Entries)
	}
	return chart.NewStacks(columns, []chart.Series{series})
}

// MedianDelay returns the bound within which half of the entries were found, or "" if none was dated.
func (a Activity) MedianDelay() string {
	var total, below int64
	for _, bucket := range a.Delays {
		total += bucket.Entries
	}
	for i, bucket := range a.Delays {
		below += bucket.Entries
		if total == 0 || 2*below < total {
			continue
		} else if bucket.UpTo == 0 {
			return "over " + words.Roughly(time.Duration(a.Delays[i-1].UpTo))
		}
		return "under " + words.Roughly(time.Duration(bucket.UpTo))
	}
	return ""
}

// RequestsSaved returns the percentage of readers' requests that publishers were spared.
func (a Activity) RequestsSaved() int64 {
	return 100 * max(0, a.ReaderRequests-a.UpstreamRequests) / max(1, a.ReaderRequests)
}

// StepName says how much time one bar of the graph stands for.
func (a Activity) StepName() string {
	if a.span.step == duration.Day {
		return "day"
	}
	return strings.TrimPrefix(words.Count(int(a.span.step/time.Hour), "hour"), "1 ")
}
