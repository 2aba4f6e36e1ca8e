package web

import (
	"crypto/rand"
	"html/template"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"feedweir/web/internal/chart"
)

func templateFuncs(prefix string, now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"link": func(parts ...string) string { return prefix + strings.Join(parts, "") },
		"static": func(name string) (string, error) {
			content, err := files.ReadFile("static/" + name)
			return prefix + "/admin/static/" + name + "?v=" + fingerprint(content), err
		},
		"relative": func(t time.Time) string { return relative(t, now()) },
		"hostPath": hostPath,
		"random":   rand.Text,
		"number":   number[int],
		"number64": number[int64],
		"rate":     rate,
		"count":    count,
		"bytes":    byteSize,
		"sentence": sentence,
		"percent":  chart.Percent,
	}
}

func relative(t, now time.Time) string {
	switch d := now.Sub(t); {
	case d < -time.Second:
		return "in " + roughly(-d)
	case d < 5*time.Second:
		return "just now"
	default:
		return roughly(d) + " ago"
	}
}

func roughly(d time.Duration) string {
	in := func(unit time.Duration) int { return int(d.Round(unit) / unit) }
	switch {
	case d < time.Minute:
		return strconv.Itoa(in(time.Second)) + " s"
	case d < 90*time.Minute:
		return strconv.Itoa(in(time.Minute)) + " min"
	case d < 36*time.Hour:
		return strconv.Itoa(in(time.Hour)) + " h"
	case d < 60*day:
		return count(in(day), "day")
	case d < 730*day:
		return count(in(30*day), "month")
	default:
		return count(int(d/(365*day)), "year")
	}
}

func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// rate keeps a decimal only where it matters.
func rate(perHour float64) string {
	if perHour >= 10 {
		return number(int(perHour + 0.5))
	}
	return strconv.FormatFloat(perHour, 'f', -1, 64)
}

// count takes a noun whose plural is regular.
func count(n int, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "ry"); ok && n != 1 {
		noun = stem + "ries"
	} else if strings.HasSuffix(noun, "ch") && n != 1 {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func byteSize(n int64) string {
	size, units := float64(n), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && size >= 1000 {
		size, units = size/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[0]
}

// sentence dresses an error's text for a page. A host or a flag at its start keeps its case.
func sentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); size > 0 && !strings.ContainsAny(word, "._") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if text == "" || strings.HasSuffix(text, ".") {
		return text
	}
	return text + "."
}

// webLink returns an address that is safe to link to, or "".
func webLink(address string) string {
	if u, err := url.Parse(address); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil {
		return ""
	}
	return address
}
