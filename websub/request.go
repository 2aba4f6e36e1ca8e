package websub

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

// The values of hub.mode.
const (
	modeSubscribe   = "subscribe"
	modeUnsubscribe = "unsubscribe"
	modeDenied      = "denied"
)

const (
	// Together these stay under answerWait.
	upgradeTimeout = 10 * time.Second
	requestTimeout = 15 * time.Second

	maxRedirects = 10
	defaultPause = time.Minute // after a 429 that names no time
)

// A request asks a hub to subscribe or unsubscribe a callback.
type request struct {
	mode string
	push.Callback
	number int // its place in Attempt.Sent
}

// An answer is what came of a request. The zero answer is acceptance.
type answer struct {
	problem string // a sentence
	setback setback
	pause   time.Duration // that the hub asked of all our requests
}

// ask sends a request, by https if the hub turns out to speak it (§8.2). A hub
// that does not still gets the secret: one that could be overheard keeps out
// everyone who did not.
func (s *Service) ask(ctx context.Context, r *request) answer {
	hub := webURL(r.Hub)
	if hub.Scheme == "http" && (hub.Port() == "" || hub.Port() == "80") {
		secure := *hub
		secure.Scheme = "https"
		secure.Host = strings.TrimSuffix(hub.Host, ":80")
		// Any other answer may come from a different site on the same host.
		if a := s.post(ctx, &secure, r, upgradeTimeout); a.problem == "" || a.pause > 0 {
			return a
		}
	}
	return s.post(ctx, hub, r, requestTimeout)
}

// post repeats the POST at each redirect, where net/http would make a GET of it.
func (s *Service) post(ctx context.Context, hub *url.URL, r *request, timeout time.Duration) answer {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Version 0.3 requires hub.verify. We ask for no lease, as some hubs refuse a long one.
	form := url.Values{"hub.mode": {r.mode}, "hub.topic": {r.Topic}, "hub.callback": {r.URL}, "hub.verify": {"async"}}
	if r.mode == modeSubscribe {
		form.Set("hub.secret", r.Secret)
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	for range maxRedirects + 1 {
		reply, err := peer.Exchange(ctx, s.client, http.MethodPost, hub.String(), header, []byte(form.Encode()))
		if err != nil {
			return failedRequest(err)
		}
		switch reply.Status {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		default:
			return r.judge(reply, s.store.Now())
		}
		next, err := hub.Parse(reply.Header.Get("Location"))
		switch {
		case err != nil || reply.Header.Get("Location") == "" || webURL(next.String()) == nil:
			return answer{problem: "The hub redirected to something that is not a URL.", setback: refused}
		case hub.Scheme == "https" && next.Scheme == "http":
			return answer{problem: "The hub redirected from https to http, where our secret does not follow.", setback: refused}
		}
		hub = next
	}
	return answer{problem: fmt.Sprintf("The hub redirected more than %d times.", maxRedirects), setback: refused}
}

func failedRequest(err error) answer {
	a := answer{problem: fmt.Sprintf("The hub could not be reached: %v.", err)}
	if failure, ok := errors.AsType[*feeds.Failure](err); ok && failure.Cause == feeds.CauseRefused {
		a.setback = unverified // ours, not the hub's: --allow-net should take effect soon
	}
	return a
}

func (r *request) judge(reply peer.Reply, now time.Time) answer {
	if reply.Succeeded() {
		return answer{}
	}
	a := answer{problem: quoting("The hub answered "+reply.StatusName(), string(reply.Head), &r.Callback)}
	switch status := reply.Status; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		a.pause = peer.RetryAfter(reply.Header.Get("Retry-After"), now)
		if a.pause == 0 && status == http.StatusTooManyRequests {
			a.pause = defaultPause
		}
	case status == http.StatusConflict:
		a.setback = unverified // how version 0.3 says that the callback failed
	case status == http.StatusBadRequest:
		a.setback = rejected
	case status < http.StatusInternalServerError && status != http.StatusRequestTimeout:
		a.setback = refused
	}
	return a
}

// quoting ends a sentence with a hub's own words, as one short line without our secrets.
func quoting(sentence, words string, c *push.Callback) string {
	_, query, _ := strings.Cut(c.Topic, "?")
	return peer.Quote(sentence, words, c.Secret, c.Token, query, url.QueryEscape(query), html.EscapeString(query))
}
