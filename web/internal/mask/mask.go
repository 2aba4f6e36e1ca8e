// Package mask hides the secrets in what the operator is shown.
package mask

import (
	"regexp"
	"strings"

	"feedweir/store/mask"
)

// Hidden stands in for a secret.
const Hidden = "***"

// shortestSecret is a length below which a text turns up by chance.
const shortestSecret = 6

var inText = regexp.MustCompile(`https?://\S+`)

// Secret returns Hidden, or "" if there is nothing to hide.
func Secret(secret string) string {
	if secret == "" {
		return ""
	}
	return Hidden
}

// URL hides credentials, the values in the query, and parts of the path that look random.
func URL(address string) string {
	return mask.Replace(address, func(string) string { return Hidden })
}

// Text hides the secrets of the addresses in a text.
func Text(text string) string { return inText.ReplaceAllStringFunc(text, URL) }

// MayHoldSecret reports whether URL hides anything in an address but small numbers, as in ?id=12.
func MayHoldSecret(address string) (may bool) {
	mask.Replace(address, func(hidden string) string {
		may = may || len(hidden) >= shortestSecret || strings.Trim(hidden, "0123456789") != ""
		return hidden
	})
	return may
}

// Repeats reports whether a text holds something that URL hides in an address.
func Repeats(text, address string) (repeats bool) {
	mask.Replace(address, func(secret string) string {
		repeats = repeats || (len(secret) >= shortestSecret && strings.Contains(text, secret))
		return secret
	})
	return repeats
}
