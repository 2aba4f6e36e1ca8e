// Package report summarises samples and prints them as Markdown tables.
package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// A Table has a title, a note on its method, and rows of which the first is the heading.
type Table struct {
	Title  string
	method string
	rows   [][]string
}

// NewTable starts a table.
func NewTable(title, method string, heading ...string) *Table {
	return &Table{title, method, [][]string{heading}}
}

// Add appends a row, which is as long as the heading.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// Print writes the table, aligned so that it also reads well as plain text.
func (t *Table) Print(w io.Writer) {
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	fmt.Fprintf(w, "### %s\n\n%s\n\n", t.Title, t.method)
	for _, row := range slices.Insert(slices.Clone(t.rows), 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(w, "| %-*s ", widths[i], cell)
		}
		fmt.Fprintln(w, "|")
	}
	fmt.Fprintln(w)
}

// Quantile returns the sample at rank q, between 0 and 1, or zero if there are none.
func Quantile[T ~int64 | ~float64](samples []T, q float64) T {
	if len(samples) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[max(int(math.Ceil(q*float64(len(sorted))))-1, 0)]
}

// Spread writes the median of the samples, and their range.
func Spread[T ~int64 | ~float64](samples []T, format func(T) string) string {
	if len(samples) == 1 {
		return format(samples[0])
	}
	return fmt.Sprintf("%s (%s–%s)", format(Quantile(samples, 0.5)), format(Quantile(samples, 0)), format(Quantile(samples, 1)))
}

// Interval writes the median of the samples, and the two between which the true one
// lies in 95 runs of 100, whatever their distribution. For fewer than nine that is their range.
func Interval(samples []float64, format func(float64) string) string {
	n := len(samples)
	// The number of samples below the true median is binomial.
	outside := 0
	for chance, below := math.Pow(0.5, float64(n)), 0.0; ; outside++ {
		below += chance
		chance *= float64(n-outside) / float64(outside+1)
		if below+chance > 0.025 {
			break
		}
	}
	return Spread(slices.Sorted(slices.Values(samples))[outside:n-outside], format)
}

// Count writes a whole number with commas.
func Count[T ~int | ~int64 | ~float64](n T) string {
	digits := strconv.FormatFloat(float64(n), 'f', 0, 64)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Ratio writes a factor.
func Ratio(r float64) string { return strconv.FormatFloat(r, 'f', 2, 64) }

// Time writes a duration to about three digits.
func Time(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return scaled(float64(d)/1e3, "µs")
	case d < time.Second:
		return scaled(float64(d)/1e6, "ms")
	default:
		return scaled(d.Seconds(), "s")
	}
}

// Bytes writes a size to about three digits.
func Bytes(n int64) string {
	switch {
	case n < 1<<20:
		return scaled(float64(n)/(1<<10), "KiB")
	case n < 1<<30:
		return scaled(float64(n)/(1<<20), "MiB")
	default:
		return scaled(float64(n)/(1<<30), "GiB")
	}
}

func scaled(value float64, unit string) string {
	decimals := 0
	if value < 10 {
		decimals = 2
	} else if value < 100 {
		decimals = 1
	}
	return fmt.Sprintf("%.*f %s", decimals, value, unit)
}
