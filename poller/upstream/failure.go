package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"feedweir/store/feeds"
)

func fail(cause feeds.Cause, format string, args ...any) *feeds.Failure {
	return &feeds.Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func notWebURL() *feeds.Failure {
	return fail(feeds.CauseRefused, "the address is not an http or https URL")
}

func closedClient() *feeds.Failure {
	return fail(feeds.CauseUnreachable, "feedweir is shutting down")
}

func hungUp() *feeds.Failure {
	return fail(feeds.CauseUnreachable, "the host closed the connection without answering")
}

// explain puts a network error into our own words. The error's text is never
// used: it may quote a URL, an inner address or whatever the peer sent.
func explain(err error) *feeds.Failure {
	return explainOr(err, fail(feeds.CauseUnreachable, "the request could not be sent"))
}

// explainOr is explain, with the failure for an error of no known type.
func explainOr(err error, unknown *feeds.Failure) *feeds.Failure {
	if failure, ok := errors.AsType[*feeds.Failure](err); ok {
		return failure
	}
	if errors.Is(err, context.Canceled) {
		return fail(feeds.CauseTimeout, "the request was cancelled")
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return fail(feeds.CauseUnreachable, "the host's name is not in DNS")
		}
		return fail(feeds.CauseUnreachable, "the DNS lookup of the host failed")
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return fail(feeds.CauseTimeout, "timed out waiting for the host (--fetch-timeout)")
	}
	if failure := tlsFailure(err); failure != nil {
		return failure
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, net.ErrClosed) ||
		errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) {
		return hungUp()
	}
	// net/http tells this from other bad answers only in words.
	if text := err.Error(); strings.Contains(text, "headers exceeded") || strings.Contains(text, "header list larger") {
		return fail(feeds.CauseTooLarge, "the reply's headers are larger than %s", byteSize(maxHeaderBytes))
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return fail(feeds.CauseUnreachable, "could not connect: %v", call.Err) // the system's fixed words
	}
	return unknown
}

// statusFailure explains a final status that brought no document.
func statusFailure(host string, status int, header http.Header) *feeds.Failure {
	cause := feeds.CauseStatus
	note := ""
	switch status {
	case http.StatusNotFound:
		cause = feeds.CauseNotFound
	case http.StatusGone:
		cause = feeds.CauseGone
	case http.StatusNoContent:
		cause = feeds.CauseNotFeed
	case http.StatusPartialContent:
		cause = feeds.CauseBroken
		note = ", though the whole feed was asked for"
	case http.StatusNotModified:
		note = " to a request that was not conditional"
	case http.StatusProxyAuthRequired:
		note = ": the outbound proxy wants another user name or password"
	case http.StatusForbidden:
		if strings.HasSuffix("."+host, ".reddit.com") {
			note = ": Reddit does so past about one feed request a minute, and to addresses that it blocks"
		}
	}
	if strings.EqualFold(header.Get("Cf-Mitigated"), "challenge") {
		note = " with a Cloudflare challenge, which only a browser can pass; the publisher can exempt the feed"
	}
	return fail(cause, "the publisher answered %s%s", statusName(status), note)
}

// statusName gives the standard's words; a server's own could be anything.
func statusName(status int) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
}

func byteSize(n int64) string { return humanize.IBytes(uint64(n)) }
