package websub

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"feedweir/store/feeds"
	"feedweir/store/push"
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
	longestPause = 48 * time.Hour
	maxQuote     = 200 // characters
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
		secure.Scheme, secure.Host = "https", strings.TrimSuffix(hub.Host, ":80")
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
		reply, err := s.exchange(ctx, http.MethodPost, hub.String(), header, []byte(form.Encode()))
		if err != nil {
			return failedRequest(err)
		}
		switch reply.status {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		default:
			return r.judge(reply, s.store.Now())
		}
		next, err := hub.Parse(reply.header.Get("Location"))
		switch {
		case err != nil || reply.header.Get("Location") == "" || webURL(next.String()) == nil:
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

func (r *request) judge(reply reply, now time.Time) answer {
	if reply.succeeded() {
		return answer{}
	}
	a := answer{problem: quoting("The hub answered "+reply.statusName(), string(reply.head), &r.Callback)}
	switch status := reply.status; {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		if a.pause = retryAfter(reply.header.Get("Retry-After"), now); a.pause == 0 && status == http.StatusTooManyRequests {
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

func retryAfter(value string, now time.Time) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return min(max(date.Sub(now), 0), longestPause)
	}
	wait, _ := parseSeconds(value)
	return min(wait, longestPause)
}

// parseSeconds reads a whole number of seconds. A huge one saturates.
func parseSeconds(value string) (time.Duration, bool) {
	seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 32)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		return 0, false
	}
	return time.Duration(seconds) * time.Second, true
}

// quoting ends a sentence with a hub's own words, as one short line without our secrets.
func quoting(sentence, words string, c *push.Callback) string {
	secrets := []string{c.Secret, "…", c.Token, "…"}
	if _, query, _ := strings.Cut(c.Topic, "?"); query != "" {
		secrets = append(secrets, query, "…", url.QueryEscape(query), "…", html.EscapeString(query), "…")
	}
	words = strings.NewReplacer(secrets...).Replace(strings.ToValidUTF8(words, ""))
	line := []rune(strings.Join(strings.FieldsFunc(words, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	switch {
	case len(line) == 0 || line[0] == '<': // a page of markup would tell the operator nothing
		return sentence + "."
	case len(line) > maxQuote:
		line = append(line[:maxQuote], '…')
	}
	return sentence + ": “" + string(line) + "”"
}
