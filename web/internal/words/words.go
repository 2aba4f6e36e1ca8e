// Package words writes numbers, sizes and times for people.
package words

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"feedweir/store/duration"
)

// Relative writes a time as seen from now, as in "2 days ago".
func Relative(t, now time.Time) string {
	switch d := now.Sub(t); {
	case d < -time.Second:
		return "in " + Roughly(-d)
	case d < 5*time.Second:
		return "just now"
	default:
		return Roughly(d) + " ago"
	}
}

// Roughly writes a length of time in one unit.
func Roughly(d time.Duration) string {
	in := func(unit time.Duration) int { return int(d.Round(unit) / unit) }
	switch {
	case d < time.Minute:
		return strconv.Itoa(in(time.Second)) + " s"
	case d < 90*time.Minute:
		return strconv.Itoa(in(time.Minute)) + " min"
	case d < 36*time.Hour:
		return strconv.Itoa(in(time.Hour)) + " h"
	case d < 60*duration.Day:
		return Count(in(duration.Day), "day")
	case d < 730*duration.Day:
		return Count(in(30*duration.Day), "month")
	default:
		return Count(int(d/(365*duration.Day)), "year")
	}
}

// Number groups the digits by three.
func Number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Rate keeps a decimal only where it matters.
func Rate(perHour float64) string {
	if perHour >= 10 {
		return Number(int(perHour + 0.5))
	}
	return strconv.FormatFloat(perHour, 'f', -1, 64)
}

// Count writes a number with its noun, as in "2 new entries".
func Count(n int, noun string) string { return Number(n) + " " + english.PluralWord(n, noun, "") }

// Bytes writes a size, as in "1.5 KiB".
func Bytes(n int64) string {
	return strings.Replace(humanize.IBytes(uint64(max(n, 0))), ".0 ", " ", 1)
}

// Sentence dresses an error's text for a page. A host or a flag at its start keeps its case.
func Sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); size > 0 && !strings.ContainsAny(word, "._") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if text == "" || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}
