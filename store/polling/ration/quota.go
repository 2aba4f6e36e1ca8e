package ration

import "time"

// maxQuotaGap keeps a mistaken header from stopping a host. One that means it will answer 429.
const maxQuotaGap = time.Hour

// A Quota is what a host's rate-limit headers say: so many more requests may
// come before the count is reset. The zero Quota says nothing.
type Quota struct {
	Remaining int           `cbor:"remaining,omitempty"`
	Reset     time.Duration `cbor:"reset,omitempty"`
}

// Gap spreads the remaining requests evenly, so that the one after them comes at the reset.
func (q Quota) Gap() time.Duration {
	return min(q.Reset/time.Duration(q.Remaining+1), maxQuotaGap)
}
