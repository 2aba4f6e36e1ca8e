package web

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"feedweir/store/feeds"
)

type failureView struct {
	Cause   feeds.Cause `json:"cause"`
	Message string      `json:"message"`
	Status  int         `json:"status,omitempty"`
	Since   time.Time   `json:"since,omitzero"`
	Count   int         `json:"count"`
	// Certificate is the one that was refused, which the operator may trust.
	Certificate *certificateView `json:"certificate,omitempty"`
}

// A certificateView is a store.Certificate, with the API's names.
type certificateView struct {
	Fingerprint string    `json:"fingerprint"`
	Subject     string    `json:"subject"`
	Issuer      string    `json:"issuer"`
	Expires     time.Time `json:"expires"`
}

var hexByte = regexp.MustCompile(`..`)

// Printed is the fingerprint as openssl prints it, to be compared by eye.
func (c certificateView) Printed() string {
	return strings.Join(hexByte.FindAllString(strings.ToUpper(c.Fingerprint), -1), ":")
}

func viewFailure(failure *feeds.Failure) *failureView {
	view := &failureView{Cause: failure.Cause, Message: failure.Message, Status: failure.Status}
	if failure.Certificate.Fingerprint != "" {
		view.Certificate = new(certificateView(failure.Certificate))
	}
	return view
}

// failureOfTry returns the publisher's failure behind a form's problem, or nil if it is another.
func failureOfTry(err error, p *problem) *failureView {
	failure, ok := errors.AsType[*feeds.Failure](err)
	if !ok {
		return nil
	}
	p.status = http.StatusUnprocessableEntity // front servers replace a 502 with a page of their own
	return viewFailure(failure)
}

// trustOffered fills in a form's certificate, if the button that trusts one was pressed.
func trustOffered(form url.Values) {
	if offered := form.Get("trust"); offered != "" {
		form.Set("certificate", offered)
	}
}
