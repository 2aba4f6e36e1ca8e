// Package ration shares out the requests that a host allows among its feeds:
// what a poll there costs, and whose turn is next. It does no I/O, so the store
// and the simulator run the same code.
package ration

// A Share is a feed's part in its host's requests.
type Share struct {
	// Lane is where its next poll waits, unless a person asks for it. Zero means Plain.
	Lane Lane `cbor:"lane,omitempty"`
	// Demand is the polls a week that it would get at the usual price.
	Demand int `cbor:"demand,omitempty"`
	// Price is the host's, as of the feed's last poll. Zero means the usual.
	Price float64 `cbor:"price,omitempty"`
}
