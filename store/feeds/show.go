package feeds

import (
	"regexp"
	"strings"
)

// Any part of a feed's address but its host may be a secret. This file has all
// that a log, a metric, a chat, the status feed or a view's source may show of one.

// LogID shortens a feed's id to what may be logged: enough for the operator to
// search for, too little to read the feed with.
func LogID(id string) string { return id[:min(len(id), 8)] }

// Host returns the publisher's host.
func (f *Feed) Host() string { return hostOfNormal(f.URL) }

// HostOf returns the host of a URL, with its port unless that is the default, or "" if it has none.
func HostOf(rawURL string) string {
	address, err := ParseAddress(rawURL)
	if err != nil {
		return ""
	}
	return hostOfNormal(address.URL)
}

// OriginOf returns a URL without its credentials, path and query, or "" if it is none.
func OriginOf(rawURL string) string {
	address, err := ParseAddress(rawURL)
	if err != nil {
		return ""
	}
	scheme, _, _ := strings.Cut(address.URL, "://")
	return scheme + "://" + hostOfNormal(address.URL) + "/"
}

var urlInText = regexp.MustCompile(`(?i)\b[a-z]+://\S+`)

// HostsOnly cuts each URL in a text down to its host.
func HostsOnly(text string) string { return urlInText.ReplaceAllStringFunc(text, HostOf) }

var loginInText = regexp.MustCompile(`://[^/?#\s]*@`)

// HideLogins hides the user name and password of each URL in a text. It is for the operator, who sees the rest.
func HideLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return loginInText.ReplaceAllLiteralString(text, "://***@")
}

// ShownTitle is Title for a chat, the status feed or a view's source. OPML files often give a feed's URL as its title.
func (f *Feed) ShownTitle() string { return f.shown(f.Title()) }

// PublishersTitle is ShownTitle without the title that the operator chose.
func (f *Feed) PublishersTitle() string { return f.shown(f.Edition.Title) }

// shown returns the host in place of a title that has any more of one of the feed's addresses, as a cut one may.
func (f *Feed) shown(title string) string {
	title = HostsOnly(title)
	lower := strings.ToLower(title)
	for _, address := range append([]string{f.URL}, f.Former...) {
		host := strings.TrimPrefix(hostOfNormal(address), "www.")
		if host != "" && (strings.Contains(lower, host+"/") || strings.Contains(lower, host+"?")) {
			return f.Host()
		}
	}
	if title == "" {
		return f.Host()
	}
	return title
}

func hostOfNormal(normalURL string) string {
	_, rest, _ := strings.Cut(normalURL, "://")
	host, _, _ := strings.Cut(rest, "/")
	return host
}
