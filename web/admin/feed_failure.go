package admin

import (
	"errors"
	"net/http"
	"net/url"

	"feedweir/store/feeds"
	"feedweir/web/service"
)

// failureOfTry returns the publisher's failure behind a form's problem, or nil if it is another.
func failureOfTry(err error, p *service.Problem) *service.Failure {
	failure, ok := errors.AsType[*feeds.Failure](err)
	if !ok {
		return nil
	}
	p.Status = http.StatusUnprocessableEntity // front servers replace a 502 with a page of their own
	return service.FailureOf(failure)
}

// trustOffered fills in a form's certificate, if the button that trusts one was pressed.
func trustOffered(form url.Values) {
	if offered := form.Get("trust"); offered != "" {
		form.Set("certificate", offered)
	}
}

// wantsLogin reports whether a publisher asked for credentials, or refused those that it was sent.
func wantsLogin(failure *service.Failure) bool {
	return failure != nil && failure.Status == http.StatusUnauthorized
}
