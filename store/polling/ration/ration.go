// Package ration shares out the requests that a host allows among its feeds:
// what a poll there costs, and whose turn is next. It does no I/O, so the store
// and the simulator run the same code.
package ration

import "time"

// A Share is a feed's part in its host's requests. The zero Share says nothing:
// its poll waits like an hourly one, and adds nothing to the host's demand.
type Share struct {
	// First marks a first fetch, and Urgent a feed that the operator marked so.
	First  bool `cbor:"first,omitempty"`
	Urgent bool `cbor:"urgent,omitempty"`
	// Slack is how late the next poll may be before the waiting of its posts
	// costs as much as one more request.
	Slack time.Duration `cbor:"patience,omitempty"`
	// Demand is the polls a week that the feed would get at the usual price.
	Demand int `cbor:"demand,omitempty"`
	// Price is the host's, as of the feed's last poll. Zero means the usual.
	Price float64 `cbor:"price,omitempty"`
}
