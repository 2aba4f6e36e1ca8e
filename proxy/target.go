package proxy

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"feedweir/store/feeds"
)

// splitTarget takes /feed… or /k/<secret>/feed… apart. Typed is all that follows "/feed".
func splitTarget(r *http.Request) (secret, typed string, ok bool) {
	target := r.RequestURI
	if !strings.HasPrefix(target, "/") {
		target = r.URL.RequestURI()
	}
	if rest, keyed := strings.CutPrefix(target, "/k/"); keyed {
		end := strings.IndexByte(rest, '/')
		if end <= 0 {
			return "", "", false
		}
		secret = rest[:end]
		target = rest[end:]
	}
	typed, ok = strings.CutPrefix(target, "/feed")
	return secret, typed, ok && (typed == "" || typed[0] == '/' || typed[0] == '?')
}

var (
	// escapedWhole matches an escaped colon or slash before the first plain slash.
	escapedWhole = regexp.MustCompile(`(?i)^(?:(?:https?|feeds?)%3a|[^/?@]*%2f[^/?]*(?:\?|$))`)
	// reescaped matches an escaped URL after nginx has decoded it, merged its slashes,
	// and escaped its "?" and "%" again. With no scheme, a parameter is the only sign.
	reescaped = regexp.MustCompile(`(?i)^(?:(?:feed:)?(?:https?|feeds?):/[^/?][^?]*(?:%3f|%25[0-9a-f]{2})|[^/?]*[^/?:]/[^?]*%3f[\w.-]+=)[^?]*$`)

	errNoAddress = refusal{http.StatusBadRequest, "no feed URL was given; write it like /feed/https://example.com/feed.xml"}
	errEscape    = refusal{http.StatusBadRequest, feeds.ErrBadAddress.Error() + ": it has a broken percent escape"}
)

// AddressOf reads a feed's address from what follows "/feed" in a reader's URL.
func (*Proxy) AddressOf(typed string) (feeds.Address, error) { return addressOf(typed) }

// addressOf reads the feed's address from what follows "/feed".
func addressOf(typed string) (feeds.Address, error) {
	var address string
	var err error
	if query, ok := strings.CutPrefix(strings.TrimPrefix(typed, "/"), "?"); ok {
		address, err = fromQuery(query)
	} else {
		address, err = fromPath(strings.TrimPrefix(typed, "/"))
	}
	switch {
	case err != nil:
		return feeds.Address{}, errEscape
	case address == "":
		return feeds.Address{}, errNoAddress
	default:
		return feeds.ParseAddress(address)
	}
}

func fromPath(typed string) (string, error) {
	if !escapedWhole.MatchString(typed) && !reescaped.MatchString(typed) {
		return typed, nil
	}
	path, query, hasQuery := strings.Cut(typed, "?")
	address, err := url.PathUnescape(path)
	switch {
	case !hasQuery:
		return address, err
	case strings.Contains(address, "?"):
		return address + "&" + query, err
	default:
		return address + "?" + query, err
	}
}

func fromQuery(query string) (string, error) {
	_, rest, _ := strings.Cut("&"+query, "&url=")
	value, _, _ := strings.Cut(rest, "&")
	switch {
	case escapedWhole.MatchString(value):
		return url.QueryUnescape(value)
	case strings.Contains(value, "?"):
		return rest, nil // pasted in unescaped, so the parameters that follow are the feed's
	default:
		return url.PathUnescape(value)
	}
}

// ownParameters returns the parameters beside url that are meant for us. A feed's URL in the path keeps them all.
func ownParameters(typed string) string {
	query, ok := strings.CutPrefix(strings.TrimPrefix(typed, "/"), "?")
	if !ok || !strings.Contains(query, "&") {
		return ""
	}
	before, rest, _ := strings.Cut("&"+query, "&url=")
	value, after, _ := strings.Cut(rest, "&")
	if strings.Contains(value, "?") && !escapedWhole.MatchString(value) {
		return before
	}
	return before + "&" + after
}
