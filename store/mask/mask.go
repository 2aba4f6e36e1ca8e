// Package mask finds the parts of an address that may be secret.
package mask

import (
	"regexp"
	"strings"
)

var (
	userinfo  = regexp.MustCompile(`^((?:[^/@]*//)?)([^/]*)@`)
	parameter = regexp.MustCompile(`[^&;]+`)
	// Any other parameter may be a token, as there is no telling what publishers call theirs.
	harmless = regexp.MustCompile(`(?i)^(?:action|alt|author|cat|category|channel_id|feed|format|hl|lang|language|limit|` +
		`mode|order|output|page|playlist_id|post_type|q|query|search|section|sort|tags?|title|topic|type|view)=[^?=%]*$|^(?:rss2?|atom|feed|xml|…)$`)
	longRun = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{16,}`)
)

// Replace returns an address with its credentials, the values in its query, and the parts of its path that look random replaced.
func Replace(address string, replace func(secret string) string) string {
	address, query, hasQuery := strings.Cut(address, "?")
	if match := userinfo.FindStringSubmatch(address); match != nil {
		address = match[1] + replace(match[2]) + "@" + address[len(match[0]):]
	}
	if parts := strings.SplitN(address, "/", 4); len(parts) == 4 {
		parts[3] = longRun.ReplaceAllStringFunc(parts[3], func(run string) string {
			if LooksRandom(run) {
				return replace(run)
			}
			return run
		})
		address = strings.Join(parts, "/")
	}
	if !hasQuery {
		return address
	}
	return address + "?" + parameter.ReplaceAllStringFunc(query, func(pair string) string {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case harmless.MatchString(pair):
			return pair
		case strings.Trim(value, "=") == "": // a bare token, perhaps with base64's padding
			return replace(pair)
		default:
			return name + "=" + replace(value)
		}
	})
}

// LooksRandom tells a token from words run together, which seldom mix in
// digits or change case so often.
func LooksRandom(run string) bool {
	capitals := 0
	for _, c := range run {
		if 'A' <= c && c <= 'Z' {
			capitals++
		}
	}
	return len(run) >= 16 && (strings.ContainsAny(run, "0123456789") || 4*capitals > len(run))
}
