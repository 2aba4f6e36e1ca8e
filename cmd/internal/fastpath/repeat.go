package fastpath

import (
	"bytes"
	"net/http"
	"strings"
	"sync"
	"time"
)

// repeatBytes bounds what the replies of one second keep in memory.
const repeatBytes = 16 << 20

// A repeat is a reply that may be sent again, to the same request from any client, for as long as its Date is right.
type repeat struct {
	header, body []byte
	// admit is told who asks, and reports whether the reply still holds.
	admit func(client *http.Request) bool
}

// repeats has the replies of the current second, by their anonymous requests.
type repeats struct {
	mu      sync.RWMutex
	second  int64
	size    int
	replies map[string]*repeat
}

func (r *repeats) find(request []byte, second int64) *repeat {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.second != second {
		return nil
	}
	return r.replies[string(request)]
}

func (r *repeats) keep(request []byte, second int64, kept repeat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if second == r.second-1 {
		return // a slow reply must not end those of the next second
	}
	if r.second != second {
		r.second = second
		r.size = 0
		r.replies = map[string]*repeat{}
	}
	r.size += len(request) + len(kept.header) + len(kept.body)
	if r.size <= repeatBytes {
		kept.header = bytes.Clone(kept.header)
		r.replies[string(request)] = &kept
	}
}

// An anonymous request is one without the addresses that a reverse proxy gives for its client.
type anonymous struct {
	text []byte
	// client has only RemoteAddr and X-Forwarded-For.
	client       http.Request
	forwardedFor []string
}

func (a *anonymous) read(request []byte, remote string) {
	a.text = a.text[:0]
	a.forwardedFor = a.forwardedFor[:0]
	for line := range bytes.Lines(request) {
		name, addresses := clientField(line)
		if name == "" {
			a.text = append(a.text, line...)
			continue
		}
		// That it came through a proxy still counts. No request that is answered holds a NUL.
		a.text = append(append(a.text, name...), 0)
		if name == forwardedFor {
			a.forwardedFor = append(a.forwardedFor, addresses)
		}
	}
	a.client.RemoteAddr = remote
	a.client.Header = nil
	if len(a.forwardedFor) > 0 {
		a.client.Header = http.Header{forwardedFor: a.forwardedFor}
	}
}

const forwardedFor = "X-Forwarded-For"

// clientField returns the name and the value of a line that holds only a client's addresses, or nothing.
func clientField(line []byte) (name, addresses string) {
	if line[0] != 'X' && line[0] != 'x' {
		return "", ""
	}
	name, addresses, _ = strings.Cut(strings.TrimSuffix(string(line), "\r\n"), ": ")
	name = http.CanonicalHeaderKey(name)
	if (name != forwardedFor && name != "X-Real-Ip") || addresses == "" || strings.Trim(addresses, "0123456789abcdef.:, ") != "" {
		return "", ""
	}
	return name, addresses
}

// Repeat lets this reply, whose whole body is given, answer the same request again within the second.
func (r *reply) Repeat(body []byte, admit func(client *http.Request) bool) {
	r.repeat = repeat{body: body, admit: admit}
}

// sendAgain reports whether the connection may be used afterwards.
func (r *reply) sendAgain(c *conn, kept *repeat, now time.Time) bool {
	r.conn = c
	if c.arm(now) != nil {
		return false
	}
	r.vector = append(r.parts[:0], kept.header)
	if len(kept.body) > 0 {
		r.vector = append(r.vector, kept.body)
	}
	err := r.flush()
	clear(r.parts[:])
	return err == nil && c.arm(now) == nil
}
