package upstream

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// redirectSearchSize is how much of a body is searched for where it points.
const redirectSearchSize = 16 << 10

var (
	feedRoot   = regexp.MustCompile(`<(?:\w+:)?(?:rss|feed|RDF)[\s>]|jsonfeed\.org`)
	entryStart = regexp.MustCompile(`<(?:\w+:)?(?:item|entry)[\s>]|"items"\s*:\s*\[\s*\{`)
	// For lower case: with (?i) the search would cost more than to parse the document.
	moveTag = regexp.MustCompile(`new(?:location|-?feed-?url)`)
)

func isRedirect(status int) bool { return status/100 == 3 && status != http.StatusNotModified }

// redirectInBody returns where a body points, if it is no feed but a redirect by other means.
func redirectInBody(body *Body, from string, header http.Header) (location string, permanent bool) {
	head := body.Head(redirectSearchSize)
	source := document.Source{URL: from, ContentType: header.Get("Content-Type")}
	if body.Size() <= redirectSearchSize && moveTag.Match(bytes.ToLower(head)) {
		_, err := document.Parse(head, source)
		if moved, ok := errors.AsType[*document.MovedError](err); ok {
			return moved.To, true
		}
	}
	location = document.RefreshTarget(head, header.Get("Refresh"))
	if to, _ := redirectTarget(from, location); to == from && header.Get("Set-Cookie") == "" {
		return "", false // a page that only reloads itself
	}
	return location, false
}

// follow moves the fetch on to where its last answer sent it, if that is worth asking.
func (f *fetch) follow(ctx context.Context, o outcome) *feeds.Failure {
	from := f.reply.URL
	to, ok := redirectTarget(from, o.location)
	if ok && !secretsMayFollow(from, to) && hasSecrets(f.request.Options) {
		// For good: a stranger must not pick what is asked for in our name.
		// The cookies go too, as they may stand for the login.
		f.request.Options = f.request.Options.Anonymous()
		f.cookies = nil
		f.login.withheld = true
	}
	var failure *feeds.Failure
	f.visited = append(f.visited, from+" "+f.cookieSent)
	switch {
	case !ok:
		failure = fail(feeds.CauseRedirect, "the publisher redirects to something that is not a usable http or https URL")
	case slices.Contains(f.visited, to+" "+f.cookieFor(to)):
		// With the same cookies, asking again could only get the same answer.
		failure = fail(feeds.CauseRedirect, "the publisher redirects in a loop")
	case len(f.visited) > maxRedirects:
		failure = fail(feeds.CauseRedirect, "the publisher redirects more than %d times", maxRedirects)
	default:
		failure = f.vet(ctx, to)
	}
	if failure != nil {
		failure.Status = f.reply.Status
		return failure
	}
	if failure := f.await(ctx, to); failure != nil {
		return failure
	}
	if named, err := url.Parse(o.location); err == nil && named.User != nil && !hasSecrets(f.request.Options) {
		// The publisher gave this login for that address. It is not stored, so the move is not either.
		f.request.Options.Username = named.User.Username()
		o.permanent = false
		f.request.Options.Password, _ = named.User.Password()
	}
	f.reply.Permanent = o.permanent && (f.reply.Permanent || len(f.visited) == 1)
	f.reply.URL = to
	f.reply.Status = 0
	f.login.answer = ""
	return nil
}

// escapeOrOdd matches an escape, or what browsers take in a path although
// net/url would refuse it or re-encode the whole path over it.
var escapeOrOdd = regexp.MustCompile("%[0-9A-Fa-f]{2}|[%\"<>\\\\^`{|}]|[^!-~]")

// redirectTarget resolves a Location into the form of feeds.Address, so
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
	address, err := feeds.ParseAddress(target.String())
	// A host that is not UTF-8 gets an ASCII form that does not parse again.
	if err != nil || feeds.HostOf(address.URL) == "" {
		return "", false
	}
	return address.URL, true
}

// hasSecrets is false for a request that is private only for what it once fetched.
func hasSecrets(options feeds.Request) bool {
	options.Retired = ""
	options.PlainHeaders = true
	return options.Private()
}

// secretsMayFollow reports whether a redirect stays on its host and port, and
// does not go down to http. Going up from port 80 to 443 counts as staying.
func secretsMayFollow(from, to string) bool {
	downgrade := strings.HasPrefix(from, "https:") && !strings.HasPrefix(to, "https:")
	return !downgrade && feeds.HostOf(from) == feeds.HostOf(to)
}
