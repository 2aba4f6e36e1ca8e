package upstream

import (
	"net/http"
	"time"

	"feedweir/store"
)

// patientStalls is how many times --fetch-timeout a slow host gets under store.Patient.
const patientStalls = 4

func (f *fetch) uses(w store.Workarounds) bool { return f.reply.Workarounds&w != 0 }

func (f *fetch) stall() time.Duration {
	if f.uses(store.Patient) {
		return patientStalls * f.client.timeout
	}
	return f.client.timeout
}

// statusRemedy returns the workarounds for a status that blames the form of the request.
func statusRemedy(status int) store.Workarounds {
	switch status {
	case http.StatusNotAcceptable, http.StatusUnsupportedMediaType:
		return store.Unnegotiated
	case http.StatusPreconditionFailed, http.StatusBadRequest, http.StatusNotImplemented:
		return store.Unconditional
	case http.StatusMisdirectedRequest, http.StatusHTTPVersionNotSupported:
		return store.Tolerant
	default:
		return 0
	}
}

// Mendable reports whether a failure may come from the way that the publisher was asked.
func Mendable(failure *store.Failure) bool {
	switch failure.Cause {
	case store.CauseRefused, store.CauseRateLimited, store.CauseGone, store.CauseTooLarge, store.CauseLoop:
		return false
	default:
		return failure.Certificate == store.Certificate{} && failure.Status != http.StatusUnauthorized
	}
}

// workAround takes up one more workaround that may mend a failure, and reports
// whether there was one. So a fetch ends with no more than its server needs, or nearly.
func (f *fetch) workAround(o outcome) bool {
	if o.failure == nil || !Mendable(o.failure) || !time.Now().Before(f.deadline) {
		return false
	}
	candidates := []store.Workarounds{o.remedy}
	if f.request.Insist && o.failure.Cause == store.CauseTimeout {
		candidates = append(candidates, store.Patient)
	}
	if f.request.Insist {
		candidates = append(candidates, store.Unconditional, store.Unnegotiated, store.Tolerant)
	}
	for _, w := range candidates {
		if w != 0 && !f.uses(w) && (w != store.Unconditional || f.conditional()) {
			f.reply.Workarounds |= w
			return true
		}
	}
	return false
}
