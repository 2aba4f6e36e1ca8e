package upstream

import (
	"net/http"
	"slices"
	"time"

	"feedweir/store/feeds"
)

// slowHostTimeouts is how many times --fetch-timeout a slow host gets under feeds.Patient.
const slowHostTimeouts = 4

func (f *fetch) uses(w feeds.Workarounds) bool { return f.reply.Workarounds&w != 0 }

func (f *fetch) stall() time.Duration {
	if f.uses(feeds.Patient) {
		return slowHostTimeouts * f.client.timeout
	}
	return f.client.timeout
}

// statusRemedy returns the workarounds for a status that blames the form of the request.
func statusRemedy(status int) feeds.Workarounds {
	switch status {
	case http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		return feeds.Unnegotiated | feeds.AcceptHTML
	case http.StatusPreconditionFailed, http.StatusBadRequest, http.StatusNotImplemented:
		return feeds.Unconditional
	case http.StatusMisdirectedRequest, http.StatusHTTPVersionNotSupported:
		return feeds.Tolerant
	default:
		return 0
	}
}

// Mendable reports whether a failure may come from the way that the publisher was asked.
func Mendable(failure *feeds.Failure) bool {
	switch failure.Cause {
	case feeds.CauseRefused, feeds.CauseRateLimited, feeds.CauseGone, feeds.CauseTooLarge, feeds.CauseLoop:
		return false
	default:
		return failure.Certificate == feeds.Certificate{} && failure.Status != http.StatusUnauthorized
	}
}

// workAround takes up one more workaround that may mend a failure, and reports
// whether there was one. So a fetch ends with no more than its server needs, or nearly.
func (f *fetch) workAround(o outcome) bool {
	if o.failure == nil || !Mendable(o.failure) || !time.Now().Before(f.deadline) {
		return false
	}
	order := []feeds.Workarounds{feeds.Patient, feeds.Unconditional, feeds.Unnegotiated, feeds.Tolerant, feeds.AcceptHTML}
	candidates := slices.DeleteFunc(slices.Clone(order), func(w feeds.Workarounds) bool { return o.remedy&w == 0 })
	if f.request.Insist && o.failure.Cause == feeds.CauseTimeout {
		candidates = append(candidates, order...)
	} else if f.request.Insist {
		candidates = append(candidates, order[1:]...)
	}
	for _, w := range candidates {
		if !f.uses(w) && (w != feeds.Unconditional || f.conditional()) {
			f.reply.Workarounds |= w
			return true
		}
	}
	return false
}
