package websub

import (
	"sync"
)

const (
	maxDeliveries = 4096
	// One host's stalled callbacks can take no more than a quarter of the places.
	maxDeliveriesPerHost = maxDeliveries / 4
	// maxHeldBytes bounds the documents that slow subscribers keep in memory.
	// Large ones get only half, so that they cannot crowd out the rest.
	maxHeldBytes  = 256 << 20
	largeDocument = 1 << 20
)

// underway keeps track of the deliveries that this node is making.
type underway struct {
	mu     sync.Mutex
	atHost map[string]int
	// holders counts each body's deliveries. A feed's subscribers share one
	// body, which is known by its first byte's address.
	holders map[*byte]int
	held    int
}

func newUnderway() *underway {
	return &underway{atHost: map[string]int{}, holders: map[*byte]int{}}
}

// enter admits a delivery unless its host has too many.
func (u *underway) enter(host string) (leave func(), ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.atHost[host] == maxDeliveriesPerHost {
		return nil, false
	}
	u.atHost[host]++
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.atHost[host]--
		if u.atHost[host] == 0 {
			delete(u.atHost, host)
		}
	}, true
}

// hold admits a body unless too many bytes are held. One always fits.
func (u *underway) hold(body []byte) (release func(), ok bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	identity, limit := &body[0], maxHeldBytes
	if len(body) > largeDocument {
		limit /= 2
	}
	if u.holders[identity] == 0 {
		if u.held > 0 && u.held+len(body) > limit {
			return nil, false
		}
		u.held += len(body)
	}
	u.holders[identity]++
	return func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.holders[identity]--
		if u.holders[identity] == 0 {
			delete(u.holders, identity)
			u.held -= len(body)
		}
	}, true
}
