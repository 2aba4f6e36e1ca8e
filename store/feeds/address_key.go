package feeds

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

// AddressKey is equal for all spellings of an address. Credentials are part of
// it, so someone who only knows a private feed's URL never finds that feed.
func AddressKey(normalURL string, request Request) string {
	digest := sha256.New()
	for _, part := range append([]string{canonicalSpelling(normalURL)}, request.credentials()...) {
		fmt.Fprintf(digest, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(digest.Sum(nil)[:20])
}

// AddressKeys returns the keys that find a feed: those of the address that it was
// enrolled at, and of any that the operator named. A redirect's target is among them
// only if it differs from one of those in no more than the scheme and "www.". Otherwise
// a redirect could show a secret address's history to those who ask for a public one,
// or plant entries under someone else's.
func AddressKeys(f *Feed) (keys []string) {
	if f == nil {
		return nil
	}
	resource := func(url string) string {
		_, rest, _ := strings.Cut(url, "://")
		return strings.TrimPrefix(rest, "www.")
	}
	all := slices.Concat(f.Former, []string{f.URL})
	vouched := slices.Concat(all[:1], f.Named)
	for _, url := range slices.Concat(vouched, all[1:]) {
		key := AddressKey(url, f.Settings.Request)
		if !slices.Contains(keys, key) && slices.ContainsFunc(vouched, func(v string) bool { return resource(v) == resource(url) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// WithCredentials moves credentials typed into an address to where they are kept.
func WithCredentials(a Address, request Request) Request {
	if a.Username != "" || a.Password != "" {
		request.Username, request.Password = a.Username, a.Password
	}
	return request
}

// canonicalSpelling applies the equivalences of RFC 3986, section 6.2.2.
func canonicalSpelling(normalURL string) string {
	spelling := escape.ReplaceAllStringFunc(normalURL, func(escaped string) string {
		if plain := unescapeIfValid(escaped); url.QueryEscape(plain) == plain {
			return plain
		}
		return strings.ToUpper(escaped)
	})
	spelling = strings.TrimSuffix(spelling, "?")
	if parsed, err := url.Parse(spelling); err == nil && strings.Contains(spelling, "/.") {
		return parsed.ResolveReference(parsed).String() // drops dot segments
	}
	return spelling
}
