package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"feedweir/store/feeds"
)

// ask requests reply.URL once.
func (f *fetch) ask(ctx context.Context) outcome {
	target, err := url.Parse(f.reply.URL)
	if err != nil {
		return outcome{failure: notWebURL()}
	}
	request := &http.Request{Method: http.MethodGet, URL: target, Header: f.header(target)}
	exchange := newExchange(ctx, f.stall(), f.deadline)
	exchange.redirected = !f.reply.Sent.IsZero()
	f.reply.Status = 0
	response, failure := exchange.send(f.client.transports, f.route(target), request)
	if f.reply.Sent.IsZero() {
		f.reply.Sent = exchange.sentAt()
	}
	if failure != nil {
		return outcome{failure: failure, remedy: exchange.remedy(failure)}
	}
	defer response.Body.Close()
	defer func() { f.reply.WireBytes += exchange.bodyBytes }()

	f.reply.Status = response.StatusCode
	f.reply.Quota = quotaOf(response.Header, time.Now())
	f.keepCookies(target, response)
	if failure := f.vet(ctx, servedAt(target, response.Header)); failure != nil {
		return outcome{failure: failure}
	}
	f.reply.Feeds = alternateFeeds(target, response.Header.Values("Link"))
	location := response.Header.Get("Location")
	switch status := response.StatusCode; {
	case status == http.StatusNotModified && f.conditional():
		f.reply.NotModified = true
		f.reply.ETag = f.request.ETag
		f.reply.LastModified = f.request.LastModified
		f.describe(target, response.Header)
		return outcome{}
	case isRedirect(status) && location != "":
		exchange.discard()
		return outcome{location: location, permanent: status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect}
	case isRedirect(status), bringsDocument(response):
		return f.read(ctx, target, response, exchange)
	}
	o := f.refused(target, response)
	if mayHoldFeed(response.StatusCode) {
		f.readErrorBody(ctx, response, exchange)
	} else {
		exchange.discard()
	}
	return o
}

// mayHoldFeed reports whether an error's body is worth reading. A demand for a login is not about the feed.
func mayHoldFeed(status int) bool {
	return status >= http.StatusBadRequest && status != http.StatusUnauthorized && status != http.StatusProxyAuthRequired
}

// readErrorBody keeps the body of an error if it looks like a feed with entries.
// Misconfigured sites serve their feeds so, and many readers ignore the status.
func (f *fetch) readErrorBody(ctx context.Context, response *http.Response, exchange *exchange) {
	exchange.shortenStall(errorBodyStall)
	body, err := f.client.decoder.limitedTo(f.request.MaxSize).read(ctx, response)
	if err != nil {
		return // the status is the better explanation
	}
	if head := body.Head(maxInMemory); !feedRoot.Match(head) || !entryStart.Match(head) {
		body.Close()
		return
	}
	f.reply.Body = body
	f.reply.ContentType = response.Header.Get("Content-Type")
}

// bringsDocument takes any success for one, as curl does, but for those that say otherwise.
func bringsDocument(response *http.Response) bool {
	if response.StatusCode == http.StatusPartialContent {
		var last, size int64
		_, err := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes 0-%d/%d", &last, &size)
		return err == nil && last+1 == size
	}
	return response.StatusCode/100 == 2 && response.StatusCode != http.StatusNoContent
}

// read takes in a body, unless that only says where to go.
func (f *fetch) read(ctx context.Context, target *url.URL, response *http.Response, exchange *exchange) outcome {
	body, err := f.client.decoder.limitedTo(f.request.MaxSize).read(ctx, response)
	var o outcome
	if _, damaged := errors.AsType[damage](err); damaged {
		o = outcome{failure: explain(err), remedy: feeds.Unnegotiated}
	} else if err != nil {
		o.failure = explain(err)
		o.remedy = exchange.remedy(o.failure)
	} else {
		o.location, o.permanent = redirectInBody(body, f.reply.URL, response.Header)
	}
	// Some servers send a feed under a redirect's status, and readers take it.
	if isRedirect(response.StatusCode) && o.location == "" && (body == nil || !feedRoot.Match(body.Head(redirectSearchSize))) {
		o = outcome{failure: fail(feeds.CauseRedirect, "the publisher answered %s but named no new address", statusName(response.StatusCode))}
	}
	if o.failure != nil || o.location != "" {
		body.Close()
		f.reply.Indirect = f.reply.Indirect || o.location != ""
		return o
	}
	f.reply.Body = body
	f.describe(target, response.Header)
	return o
}

// refused explains a status that brings no document.
func (f *fetch) refused(target *url.URL, response *http.Response) outcome {
	status := response.StatusCode
	o := outcome{failure: statusFailure(target.Hostname(), status, response.Header), remedy: statusRemedy(status)}
	if status == http.StatusUnauthorized {
		o.again = f.answerChallenge(target, response.Header, o.failure)
	}
	f.reply.Wait = hostPause(status, response.Header, time.Now())
	if f.reply.Wait > 0 {
		o.failure.Cause = feeds.CauseRateLimited
		o.failure.Message += "; its host is left alone for a while"
	}
	return o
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
