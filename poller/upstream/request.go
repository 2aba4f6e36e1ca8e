package upstream

import (
	"cmp"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"feedweir/store/feeds"
)

func (f *fetch) route(target *url.URL) route {
	options := &f.request.Options
	via := route{proxy: options.Proxy, http1: options.HTTP1 || f.uses(feeds.Tolerant), tolerant: f.uses(feeds.Tolerant)}
	if options.Certificate != "" {
		via.certificate = options.Certificate
		via.host = target.Hostname()
	}
	return via
}

// conditional reports whether the next request carries validators.
func (f *fetch) conditional() bool {
	return validator(f.request.ETag)+validator(f.request.LastModified) != "" &&
		!f.uses(feeds.Unconditional) && (!f.request.Indirect || f.reply.Indirect)
}

func (f *fetch) header(target *url.URL) http.Header {
	options := f.request.Options
	header := http.Header{
		"Accept":          {accept},
		"Accept-Encoding": {"gzip, br, zstd"},
		"User-Agent":      {cmp.Or(options.UserAgent, f.client.userAgent(f.request.Subscribers))},
	}
	set := func(name, value string) {
		if value != "" {
			header.Set(name, value)
		}
	}
	if f.uses(feeds.Unnegotiated) {
		header.Set("Accept", "*/*")
		header.Del("Accept-Encoding")
	}
	if f.uses(feeds.AcceptHTML) {
		header.Set("Accept", accept+", text/html;q=0.8")
	}
	if f.conditional() {
		set("If-None-Match", validator(f.request.ETag))
		set("If-Modified-Since", validator(f.request.LastModified))
	}
	f.cookieSent = f.cookieFor(target.String())
	set("Cookie", f.cookieSent)
	set("Authorization", f.authorization())
	extras := slices.DeleteFunc(slices.Clone(options.Headers), isCookie)
	for _, extra := range extras {
		header.Del(extra.Name)
	}
	for _, extra := range extras {
		header.Add(extra.Name, extra.Value)
	}
	return header
}

func isCookie(h feeds.Header) bool { return strings.EqualFold(h.Name, "Cookie") }

// keepCookies holds an answer's cookies for the rest of the fetch, as some sites let nobody in who drops them.
func (f *fetch) keepCookies(from *url.URL, response *http.Response) {
	if cookies := response.Cookies(); len(cookies) > 0 {
		if f.cookies == nil {
			f.cookies, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it cannot fail
		}
		f.cookies.SetCookies(from, cookies[:min(len(cookies), maxCookies)])
	}
}

const maxCookies = 50 // of one answer

// cookieFor returns the operator's cookies as they were typed, and those that
// the fetch was given for a URL, which replace any of the same name.
func (f *fetch) cookieFor(rawURL string) string {
	typed := f.request.Options.Cookie
	if i := slices.IndexFunc(f.request.Options.Headers, isCookie); i >= 0 {
		typed = f.request.Options.Headers[i].Value
	}
	target, err := url.Parse(rawURL)
	if f.cookies == nil || err != nil {
		return typed
	}
	pairs := strings.FieldsFunc(typed, func(r rune) bool { return r == ';' })
	for _, cookie := range f.cookies.Cookies(target) {
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasPrefix(strings.TrimSpace(pair), cookie.Name+"=") })
		pairs = append(pairs, " "+cookie.String())
	}
	return strings.TrimSpace(strings.Join(pairs, ";"))
}
