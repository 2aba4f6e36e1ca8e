package proxy

import (
	"errors"
	"net/http"
	"strings"
	"unicode"

	"feedweir/store"
	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/views/query"
)

// A refusal is an error that a reader may be told as it is.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

var (
	errNoRoute = refusal{http.StatusNotFound, "there is nothing at this address; a feed is at /feed/<its URL>"}
	errBusy    = refusal{http.StatusGatewayTimeout, "too many large replies are under way; try again shortly"}
)

// refusalOf returns what a reader is told of an error, unless that is a failure of the store.
// One feed's trouble is never a 429 or a 503: some readers would pause all of their feeds on our host.
func refusalOf(err error) (answer refusal, ok bool) {
	var failure *feeds.Failure
	var badQuery *query.Error
	switch {
	case errors.As(err, &answer):
	case errors.As(err, &failure):
		answer = refusal{statusOf(failure.Cause), failure.Message}
	case errors.Is(err, feeds.ErrBadAddress), errors.Is(err, history.ErrBadPage), errors.As(err, &badQuery):
		answer = refusal{http.StatusBadRequest, err.Error()}
	case errors.Is(err, access.ErrRevoked):
		answer = errKeyWrong
	case errors.Is(err, access.ErrScope):
		answer = errKeyScope
	case errors.Is(err, access.ErrPrivate), errors.Is(err, access.ErrTooMany):
		answer = refusal{http.StatusForbidden, err.Error()}
	case errors.Is(err, catalog.ErrFull):
		answer = refusal{http.StatusForbidden, catalog.ErrFull.Error()}
	case errors.Is(err, store.ErrDiskFull):
		answer = refusal{http.StatusInsufficientStorage, "feedweir cannot take this feed on just now: " + store.ErrDiskFull.Error()}
	case errors.Is(err, db.ErrNotFound):
		answer = refusal{http.StatusNotFound, "there is no such feed or page here; it may have been removed, or its address may have ended"}
	case errors.Is(err, history.ErrNoCopy):
		answer = refusal{http.StatusBadGateway, "the feed is being fetched again; try again shortly"}
	default:
		return refusal{http.StatusInternalServerError, "feedweir cannot use its store just now; its log says why"}, false
	}
	return answer, true
}

func isStoreFailure(err error) bool {
	_, ok := refusalOf(err)
	return !ok
}

// refuse answers with one line of text.
func (p *Proxy) refuse(w http.ResponseWriter, r *http.Request, err error) {
	answer, ok := refusalOf(err)
	if !ok && r.Context().Err() == nil && p.markStoreDown() {
		p.log.Error("could not serve a reader", "error", err)
	}
	header := w.Header()
	switch answer.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Basic realm="feedweir", charset="UTF-8"`)
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "60")
	}
	header.Set("Cache-Control", "no-store")
	header.Set("Content-Security-Policy", sandbox)
	http.Error(w, strings.Join(strings.FieldsFunc(answer.message, unicode.IsControl), " "), answer.status)
}

func statusOf(cause feeds.Cause) int {
	switch cause {
	case feeds.CauseRefused:
		return http.StatusForbidden
	case feeds.CauseNotFound:
		return http.StatusNotFound
	case feeds.CauseGone:
		return http.StatusGone
	case feeds.CauseTimeout:
		return http.StatusGatewayTimeout
	default:
		return http.StatusBadGateway
	}
}
