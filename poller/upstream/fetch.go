package upstream

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"time"

	"feedweir/store"
)

const (
	maxRedirects = 10
	// The wildcard matters: many servers label their feeds wrongly.
	accept = "application/atom+xml, application/rss+xml, application/feed+json, application/rdf+xml;q=0.9, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5"
)

// A Request asks for one feed.
type Request struct {
	URL     string
	Options store.Request
	// ETag and LastModified are sent back exactly as given.
	ETag, LastModified string
	// Subscribers is reported in the User-Agent, unless it is 0.
	Subscribers int
	// BeforeRedirect, if set, is called before a redirect is followed, with its
	// host as store.HostOf names it. An error ends the fetch, and a
	// *store.Failure becomes the reply's. Time spent in it counts towards the
	// whole fetch, but is no stall.
	BeforeRedirect func(ctx context.Context, host string) error
}

// A Reply has exactly one of Failure, NotModified and Body.
type Reply struct {
	Failure *store.Failure
	// Status is the answer to URL, or 0 if there was none.
	Status      int
	NotModified bool
	// Sent is when the first request was written, or zero if none was.
	Sent time.Time
	// URL is the last address tried.
	URL string
	// Permanent reports that redirects led to URL, all of them 301 or 308.
	Permanent bool
	// ETag and LastModified are the validators to send next time: those of the
	// request, where a 304 omits them. They are empty on failure.
	ContentType, ETag, LastModified string
	// Fresh is max-age or Expires, less Age, if HasFresh. With no-cache or
	// no-store it is zero.
	Fresh    time.Duration
	HasFresh bool
	// Wait, if positive, is how long the host of URL must be left alone.
	Wait time.Duration
	// Hubs and Self come from Link headers, and are absolute.
	Hubs []string
	Self string
	// WireBytes counts the bodies of all hops as they were transferred.
	WireBytes int64
	// Body is decoded and not empty. The caller closes it.
	Body *Body
}

// Fetch makes one GET, follows its redirects and reads the answer.
func (c *Client) Fetch(ctx context.Context, request Request) Reply {
	f := fetch{client: c, request: request, deadline: time.Now().Add(stallsPerFetch * c.timeout)}
	f.reply.Failure = f.run(ctx)
	return f.reply
}

// A fetch is the state of one call of Fetch.
type fetch struct {
	client   *Client
	request  Request // loses its secrets when a redirect leaves their host
	deadline time.Time
	visited  []string
	reply    Reply
}

func (f *fetch) run(ctx context.Context) *store.Failure {
	address, err := store.ParseAddress(f.request.URL)
	if err != nil {
		return fail(store.CauseRefused, "%v", err)
	}
	f.reply.URL = address.URL
	options := &f.request.Options
	if err := CheckOptions(*options); err != nil {
		return fail(store.CauseRefused, "the feed's options are unusable: %v", err)
	}
	if !hasLogin(*options) && options.Bearer == "" {
		options.Username, options.Password = address.Username, address.Password
	}
	for {
		location, failure := f.ask(ctx)
		if location != "" {
			location, failure = f.resolve(location)
		}
		if failure != nil {
			failure.Status = f.reply.Status
		}
		if location == "" {
			return failure
		}
		if failure := f.follow(ctx, location); failure != nil {
			return failure
		}
	}
}

// ask requests reply.URL. It returns where that redirects to, if it does.
func (f *fetch) ask(ctx context.Context) (location string, _ *store.Failure) {
	target, err := url.Parse(f.reply.URL)
	if err != nil {
		return "", notWebURL()
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: f.header()}
	exchange := newExchange(ctx, f.client.timeout, f.deadline)
	exchange.redirected = len(f.visited) > 0
	response, failure := exchange.send(f.client.transports, route{proxy: f.request.Options.Proxy, http1: f.request.Options.HTTP1}, request)
	if f.reply.Sent.IsZero() {
		f.reply.Sent = exchange.sentAt()
	}
	if failure != nil {
		return "", failure
	}
	defer response.Body.Close()
	defer func() { f.reply.WireBytes += exchange.bodyBytes }()

	f.reply.Status = response.StatusCode
	switch response.StatusCode {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
		if f.reply.Body, err = f.client.decoder.read(ctx, response); err != nil {
			return "", explain(err)
		}
		f.describe(target, response.Header)
		return "", nil
	case http.StatusNotModified:
		if request.Header.Get("If-None-Match") == "" && request.Header.Get("If-Modified-Since") == "" {
			break
		}
		f.reply.NotModified = true
		f.reply.ETag, f.reply.LastModified = f.request.ETag, f.request.LastModified
		f.describe(target, response.Header)
		return "", nil
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		exchange.discard()
		if location = response.Header.Get("Location"); location == "" {
			return "", fail(store.CauseRedirect, "the publisher answered %s but named no new address", statusName(response.StatusCode))
		}
		return location, nil
	}
	exchange.discard()
	failure = statusFailure(target.Hostname(), response.StatusCode, response.Header)
	if f.reply.Wait = hostPause(response.StatusCode, response.Header, time.Now()); f.reply.Wait > 0 {
		failure.Cause = store.CauseRateLimited
		failure.Message += "; its host is left alone for " + f.reply.Wait.Round(time.Second).String()
	}
	return "", failure
}

func (f *fetch) header() http.Header {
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
	set("If-None-Match", validator(f.request.ETag))
	set("If-Modified-Since", validator(f.request.LastModified))
	set("Cookie", options.Cookie)
	if hasLogin(options) {
		set("Authorization", basicAuth(options.Username, options.Password))
	} else if options.Bearer != "" {
		set("Authorization", "Bearer "+options.Bearer)
	}
	for _, extra := range options.Headers {
		header.Del(extra.Name)
	}
	for _, extra := range options.Headers {
		header.Add(extra.Name, extra.Value)
	}
	return header
}

// describe takes from an accepted answer's header what the poller keeps.
func (f *fetch) describe(target *url.URL, header http.Header) {
	r := &f.reply
	r.ContentType = header.Get("Content-Type")
	r.ETag = cmp.Or(validator(header.Get("Etag")), r.ETag)
	r.LastModified = cmp.Or(validator(header.Get("Last-Modified")), r.LastModified)
	r.Fresh, r.HasFresh = freshness(header, time.Now())
	r.Hubs, r.Self = webSubLinks(target, header.Values("Link"))
}

// resolve returns the URL that a redirect leads to, if it is worth following.
func (f *fetch) resolve(location string) (string, *store.Failure) {
	f.visited = append(f.visited, f.reply.URL)
	to, ok := redirectTarget(f.reply.URL, location)
	switch {
	case !ok:
		return "", fail(store.CauseRedirect, "the publisher redirects to something that is not a usable http or https URL")
	case slices.Contains(f.visited, to):
		// With no cookies, asking again could only get the same answer.
		return "", fail(store.CauseRedirect, "the publisher redirects in a loop")
	case len(f.visited) > maxRedirects:
		return "", fail(store.CauseRedirect, "the publisher redirects more than %d times", maxRedirects)
	}
	return to, nil
}

// follow moves the fetch on to where its last answer redirected.
func (f *fetch) follow(ctx context.Context, to string) *store.Failure {
	from := f.reply.URL
	if f.request.BeforeRedirect != nil {
		ctx, cancel := context.WithDeadline(ctx, f.deadline)
		defer cancel()
		if err := f.request.BeforeRedirect(ctx, store.HostOf(to)); err != nil {
			return explain(err)
		}
	}
	if !secretsMayFollow(from, to) {
		// For good: a stranger must not pick what is asked for in our name.
		options := f.request.Options
		f.request.Options = store.Request{UserAgent: options.UserAgent, HTTP1: options.HTTP1, Proxy: options.Proxy}
	}
	permanent := f.reply.Status == http.StatusMovedPermanently || f.reply.Status == http.StatusPermanentRedirect
	f.reply.Permanent = permanent && (f.reply.Permanent || len(f.visited) == 1)
	f.reply.URL, f.reply.Status = to, 0
	return nil
}
