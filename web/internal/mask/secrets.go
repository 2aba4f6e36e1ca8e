package mask

import (
	"slices"
	"strings"

	"feedweir/store/mask"
)

// Secrets are the hidden parts of many addresses, for asking Repeats of them all at once.
type Secrets []string

// Add takes in what URL hides in an address.
func (s *Secrets) Add(address string) {
	mask.Replace(address, func(secret string) string {
		if len(secret) >= shortestSecret {
			*s = append(*s, secret)
		}
		return secret
	})
}

// In reports whether an address within a text holds one of the secrets.
func (s *Secrets) In(text string) bool {
	return len(*s) > 0 && slices.ContainsFunc(inText.FindAllString(text, -1), func(address string) bool {
		return slices.ContainsFunc(*s, func(secret string) bool { return strings.Contains(address, secret) })
	})
}
