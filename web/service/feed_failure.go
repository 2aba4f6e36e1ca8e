package service

import (
	"regexp"
	"strings"
	"time"

	"feedweir/store/feeds"
)

// Failure is why a feed's fetches fail.
type Failure struct {
	Cause   feeds.Cause `json:"cause"`
	Message string      `json:"message"`
	Status  int         `json:"status,omitempty"`
	Since   time.Time   `json:"since,omitzero"`
	Count   int         `json:"count"`
	// Certificate is the one that was refused, which the operator may trust.
	Certificate *Certificate `json:"certificate,omitempty" doc:"The one that was refused."`
}

// A Certificate is a publisher's TLS certificate.
type Certificate struct {
	Fingerprint string    `json:"fingerprint"`
	Subject     string    `json:"subject"`
	Issuer      string    `json:"issuer"`
	Expires     time.Time `json:"expires"`
}

var hexByte = regexp.MustCompile(`..`)

// Printed is the fingerprint as openssl prints it, to be compared by eye.
func (c Certificate) Printed() string {
	return strings.Join(hexByte.FindAllString(strings.ToUpper(c.Fingerprint), -1), ":")
}

// FailureOf describes one failed fetch.
func FailureOf(failure *feeds.Failure) *Failure {
	view := &Failure{Cause: failure.Cause, Message: failure.Message, Status: failure.Status}
	if failure.Certificate.Fingerprint != "" {
		view.Certificate = new(Certificate(failure.Certificate))
	}
	return view
}
