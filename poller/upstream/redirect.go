package upstream

import (
	"net/url"
	"regexp"
	"strings"

	"feedweir/store"
)

// escapeOrOdd matches an escape, or what browsers take in a path although
// net/url would refuse it or re-encode the whole path over it.
var escapeOrOdd = regexp.MustCompile("%[0-9A-Fa-f]{2}|[%\"<>\\\\^`{|}]|[^!-~]")

// redirectTarget resolves a Location into the form of store.Address, so
// without any credentials that it names.
func redirectTarget(from, location string) (string, bool) {
	base, err := url.Parse(from)
	if err != nil {
		return "", false
	}
	location, _, _ = strings.Cut(location, "#")
	path, _, _ := strings.Cut(location, "?")
	location = escapeOrOdd.ReplaceAllStringFunc(path, func(match string) string {
		if len(match) == 3 && match[0] == '%' {
			return match
		}
		return url.PathEscape(match)
	}) + location[len(path):]
	target, err := base.Parse(location)
	if err != nil || !isWeb(target) {
		return "", false
	}
	address, err := store.ParseAddress(target.String())
	// A host that is not UTF-8 gets an ASCII form that does not parse again.
	if err != nil || store.HostOf(address.URL) == "" {
		return "", false
	}
	return address.URL, true
}

// secretsMayFollow reports whether a redirect stays on its host and port, and
// does not go down to http. Going up from port 80 to 443 counts as staying.
func secretsMayFollow(from, to string) bool {
	downgrade := strings.HasPrefix(from, "https:") && !strings.HasPrefix(to, "https:")
	return !downgrade && store.HostOf(from) == store.HostOf(to)
}
