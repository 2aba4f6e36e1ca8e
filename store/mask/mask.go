// Package mask hides the secrets in what the operator is shown.
package mask

import (
	"regexp"
	"strings"
)

// Hidden stands in for a secret.
const Hidden = "***"

// shortestSecret is a length below which a text turns up by chance.
const shortestSecret = 6

var (
	userinfo  = regexp.MustCompile(`^((?:[^/@]*//)?)([^/]*)@`)
	inText    = regexp.MustCompile(`https?://\S+`)
	parameter = regexp.MustCompile(`[^&;]+`)
	// Any other parameter may be a token, as there is no telling what publishers call theirs.
	harmless = regexp.MustCompile(`(?i)^(?:action|alt|author|cat|category|channel_id|feed|format|hl|lang|language|limit|` +
		`mode|order|output|page|playlist_id|post_type|q|query|search|section|sort|tags?|title|topic|type|view)=[^?=%]*$|^(?:rss2?|atom|feed|xml|…)$`)
	longRun = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{16,}`)
)

// Secret returns Hidden, or "" if there is nothing to hide.
func Secret(secret string) string {
	if secret == "" {
		return ""
	}
	return Hidden
}

// URL hides credentials, the values in the query, and parts of the path that look random.
func URL(address string) string {
	return replaceSecrets(address, func(string) string { return Hidden })
}

// Text hides the secrets of the addresses in a text.
func Text(text string) string { return inText.ReplaceAllStringFunc(text, URL) }

// MayHoldSecret reports whether URL hides anything in an address but small numbers, as in ?id=12.
func MayHoldSecret(address string) (may bool) {
	replaceSecrets(address, func(hidden string) string {
		may = may || len(hidden) >= shortestSecret || strings.Trim(hidden, "0123456789") != ""
		return hidden
	})
	return may
}

// Repeats reports whether a text holds something that URL hides in an address.
func Repeats(text, address string) (repeats bool) {
	replaceSecrets(address, func(secret string) string {
		repeats = repeats || (len(secret) >= shortestSecret && strings.Contains(text, secret))
		return secret
	})
	return repeats
}

func replaceSecrets(address string, replace func(secret string) string) string {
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
