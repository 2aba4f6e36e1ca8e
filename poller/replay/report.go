package replay

import (
	"fmt"
	"io"
	"strings"
)

// WriteTable writes one line of figures for each result.
func WriteTable(w io.Writer, results []Result) error {
	if len(results) > 0 && results[0].Reader != nil {
		return writeReaderTable(w, results)
	}
	var table strings.Builder
	const row = "%-14s %7s %11s %16s %6s %10s %7v\n"
	fmt.Fprintf(&table, row, "strategy", "polls", "delay, min", "feed delay, min", "gain", "kind gain", "missed")
	for _, r := range results {
		fmt.Fprintf(&table, row, r.Strategy, figure(r.Polls), figure(r.Delay), figure(r.FeedDelay), figure(r.Gain), figure(r.KindGain), r.Missed)
	}
	_, err := io.WriteString(w, table.String())
	return err
}

func writeReaderTable(w io.Writer, results []Result) error {
	var table strings.Builder
	fmt.Fprintf(&table, "%-14s %7s %7s %11s %16s %7s\n", "strategy", "polls", "direct", "later, min", "feed later, min", "missed")
	for _, r := range results {
		fmt.Fprintf(&table, "%-14s %7.1f %7.1f %11.1f %16.1f %7d\n", r.Strategy, r.Polls, r.Reader.DirectPolls, r.Reader.Later, r.Reader.FeedLater, r.Missed)
	}
	_, err := io.WriteString(w, table.String())
	return err
}

// figure shows a dash for what could not be scored.
func figure(x float64) string {
	if x == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f", x)
}
