package upstream

import (
	"context"
	"net/http"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

const (
	maxRedirects = 20 // as in browsers
	// The wildcard matters: many servers label their feeds wrongly.
	accept = "application/atom+xml, application/rss+xml, application/feed+json, application/rdf+xml;q=0.9, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.5"
)

// A Request asks for one feed.
type Request struct {
	URL     string
	Options feeds.Request
	// ETag and LastModified are sent back exactly as given.
	ETag, LastModified string
	// MaxSize, unless 0, lowers the client's limit on the body.
	MaxSize int64
	// Subscribers is reported in the User-Agent, unless it is 0.
	Subscribers int
	// Workarounds are used from the start. Others are tried if the answer blames
	// the request, or with Insist after any failure that one might mend.
	Workarounds feeds.Workarounds
	Insist      bool
	// Indirect holds the validators back until a document has sent the fetch on.
	// They are the feed's, and a page that points to it would answer 304 for ever.
	Indirect bool
	// Vet, if set, sees each URL before it is asked for, and the feed's own
	// address in an answer that came from a feedweir. An error ends the fetch.
	Vet func(ctx context.Context, url string) error
	// BeforeRedirect, if set, is called before each request but the first, with its
	// host as feeds.HostOf names it. An error ends the fetch, and a
	// *feeds.Failure becomes the reply's. Time spent in it counts towards the
	// whole fetch, but is no stall.
	BeforeRedirect func(ctx context.Context, host string) error
}

// A Reply has one of Failure, NotModified and Body. It has both Failure and
// Body if an error status came with what looks like a feed with entries.
type Reply struct {
	Failure *feeds.Failure
	// Status is the answer to URL, or 0 if there was none.
	Status      int
	NotModified bool
	// Sent is when the first request was written, or zero if none was.
	Sent time.Time
	// URL is the last address tried.
	URL string
	// Permanent reports that redirects led to URL, all of them 301 or 308.
	Permanent bool
	// Indirect reports that a document, and not a redirect, led part of the way.
	Indirect bool
	// Workarounds are those that the last request used.
	Workarounds feeds.Workarounds
	// Quota is what the rate-limit headers of URL's host said.
	Quota ration.Quota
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
	// Feeds are those that Link headers name as alternates.
	Feeds []document.Candidate
	// WireBytes counts the bodies of all hops as they were transferred.
	WireBytes int64
	// Body is decoded and not empty. The caller closes it.
	Body *Body
}

// Fetch makes one GET, follows its redirects and reads the answer.
func (c *Client) Fetch(ctx context.Context, request Request) Reply {
	f := fetch{client: c, request: request, deadline: time.Now().Add(stallsPerFetch * c.timeout)}
	f.reply.Workarounds = request.Workarounds
	f.reply.Failure = f.run(ctx)
	return f.reply
}

// A fetch is the state of one call of Fetch.
type fetch struct {
	client     *Client
	request    Request // loses its secrets when a redirect leaves their host
	deadline   time.Time
	visited    []string       // each URL that sent the fetch on, with the cookies that it got
	cookies    http.CookieJar // nil until one is set
	cookieSent string         // in the last request
	login      login
	reply      Reply
}

// An outcome is what one request came to.
type outcome struct {
	failure *feeds.Failure
	// remedy is what the failure itself calls for, if anything.
	remedy feeds.Workarounds
	// again says that the same URL is to be asked with the login that it demanded.
	again bool
	// location is where the answer sends the fetch.
	location  string
	permanent bool
}

func (f *fetch) run(ctx context.Context) *feeds.Failure {
	address, err := feeds.ParseAddress(f.request.URL)
	if err != nil {
		return fail(feeds.CauseRefused, "%v", err)
	}
	f.reply.URL = address.URL
	options := &f.request.Options
	if err := CheckOptions(*options); err != nil {
		return fail(feeds.CauseRefused, "the feed's options are unusable: %v", err)
	}
	if !hasLogin(*options) && options.Bearer == "" {
		options.Username = address.Username
		options.Password = address.Password
	}
	failure := f.vet(ctx, address.URL)
	for failure == nil {
		o := f.ask(ctx)
		if o.failure != nil {
			o.failure.Status = f.reply.Status
		}
		switch {
		case o.location != "":
			failure = f.follow(ctx, o)
		case f.reply.Body != nil, !o.again && !f.workAround(o):
			return o.failure
		case f.await(ctx, f.reply.URL) != nil:
			return o.failure
		}
	}
	return failure
}

func (f *fetch) vet(ctx context.Context, url string) *feeds.Failure {
	if f.request.Vet != nil && url != "" {
		if err := f.request.Vet(ctx, url); err != nil {
			return explain(err)
		}
	}
	return nil
}

// await waits for the turn of a further request.
func (f *fetch) await(ctx context.Context, url string) *feeds.Failure {
	if f.request.BeforeRedirect != nil {
		ctx, cancel := context.WithDeadline(ctx, f.deadline)
		defer cancel()
		if err := f.request.BeforeRedirect(ctx, feeds.HostOf(url)); err != nil {
			return explain(err)
		}
	}
	return nil
}
