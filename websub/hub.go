package websub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

const (
	topicPath = "/f/" // followed by the operator's address for a feed, or a key's

	// grantedLease is the default and the most (§8.2). Readers that ask for
	// none renew on a scale of a day.
	grantedLease = 10 * 24 * time.Hour

	maxForm        = 64 << 10
	maxSecret      = 199 // bytes (§5.1)
	maxVerifyToken = 1024
)

// takeIntent takes a reader's request to subscribe or unsubscribe (§5.1), or a publisher's ping.
func (s *Service) takeIntent(w http.ResponseWriter, r *http.Request) error {
	form, err := readForm(w, r)
	if err != nil {
		return err
	}
	if form.Get("hub.mode") == modePublish {
		return s.takePing(w, r, form)
	}
	intent, err := parseIntent(form)
	if err != nil {
		return err
	}
	// The topic comes first, so that only a reader of some feed can have us look names up.
	address, ours := s.addressOfTopic(intent.Topic)
	if !ours {
		return unknownTopic()
	}
	_, err = s.store.Access.Resolve(r.Context(), address)
	if err == nil {
		if err := s.client.CheckURL(r.Context(), intent.Callback); err != nil {
			return refusal{http.StatusForbidden, "hub.callback cannot be used: " + err.Error()}
		}
		err = s.store.Push.RequestVerification(r.Context(), address, decodeUnreserved(intent.Callback), intent, s.limits)
	}
	switch {
	case errors.Is(err, db.ErrNotFound):
		return unknownTopic()
	case errors.Is(err, push.ErrHubFull):
		w.Header().Set("Retry-After", "60")
		return refusal{http.StatusTooManyRequests, err.Error()}
	case err != nil:
		return err
	}
	// A kill from here on leaves the request to be verified by the next process.
	w.WriteHeader(http.StatusAccepted)
	return nil
}

func (s *Service) addressOfTopic(topic string) (address string, ours bool) {
	return strings.CutPrefix(decodeUnreserved(topic), decodeUnreserved(s.config.PublicURL)+topicPath)
}

func unknownTopic() error {
	return refusal{http.StatusNotFound, `hub.topic is not a feed of this hub: give the feed's rel="self" link`}
}

// readForm also takes multipart, which PHP's curl sends when it is given an array.
func readForm(w http.ResponseWriter, r *http.Request) (url.Values, error) {
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(maxForm)
		if errors.Is(err, http.ErrNotMultipart) {
			err = nil
		}
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the form is larger than %d bytes", maxForm)}
	} else if err != nil {
		return nil, badRequest("the body is not a well-formed application/x-www-form-urlencoded form")
	}
	return r.Form, nil
}

func badRequest(format string, args ...any) error {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// parseIntent ignores parameters that it does not know, and hub.verify.
func parseIntent(form url.Values) (push.Intent, error) {
	mode := form.Get("hub.mode")
	intent := push.Intent{Unsubscribe: mode == modeUnsubscribe, Topic: form.Get("hub.topic"), VerifyToken: form.Get("hub.verify_token")}
	intent.Callback, _, _ = strings.Cut(form.Get("hub.callback"), "#")
	switch {
	case mode != modeSubscribe && mode != modeUnsubscribe:
		return intent, badRequest("hub.mode must be subscribe, unsubscribe or publish, in an application/x-www-form-urlencoded body")
	case intent.Topic == "" || len(intent.Topic) > feeds.MaxURLLength:
		return intent, badRequest(`hub.topic must be the feed's rel="self" link`)
	case webURL(intent.Callback) == nil || strings.Contains(intent.Callback, " "):
		return intent, badRequest("hub.callback must be an http or https URL of at most %d bytes", feeds.MaxURLLength)
	case len(intent.VerifyToken) > maxVerifyToken:
		return intent, badRequest("hub.verify_token may have %d bytes", maxVerifyToken)
	case intent.Unsubscribe:
		return intent, nil
	}
	intent.Secret = form.Get("hub.secret")
	if len(intent.Secret) > maxSecret {
		return intent, badRequest("hub.secret may have %d bytes", maxSecret)
	}
	lease, ok := peer.ParseSeconds(cmp.Or(form.Get("hub.lease_seconds"), "0"))
	if !ok {
		return intent, badRequest("hub.lease_seconds must be a positive whole number")
	}
	intent.Lease = min(cmp.Or(lease, grantedLease), grantedLease)
	return intent, nil
}

// decodeUnreserved undoes the percent-encoding of characters that need none (§5.1.1).
func decodeUnreserved(address string) string {
	var out strings.Builder
	for i := 0; i < len(address); i++ {
		c := address[i]
		if c == '%' && i+2 < len(address) {
			if n, err := strconv.ParseUint(address[i+1:i+3], 16, 8); err == nil && unreserved(byte(n)) {
				c = byte(n)
				i += 2
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}

func unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}
