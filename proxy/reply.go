package proxy

import (
	"errors"
	"net/http"
	"time"
)

// sandbox keeps a feed from running script on the origin that it shares with the admin pages.
const sandbox = "sandbox; default-src 'none'"

// Header values that every reply shares, so that none is allocated. Nothing writes to them.
var (
	valueSandbox = []string{sandbox}
	valueNoSniff = []string{"nosniff"}
	valueVary    = []string{"Accept-Encoding"}
	valueShared  = []string{"max-age=60"}
	valuePrivate = []string{"private, max-age=60"}
	valueDelta   = []string{"private, no-store, im"}
	valueHit     = []string{"feedweir; hit"}
	valueFetched = []string{"feedweir; fwd=uri-miss; stored"}
)

const (
	// A large body is written in pieces, each with a deadline of its own, so
	// that no timeout for a whole reply cuts a slow reader off.
	writePiece    = 512 << 10
	writePatience = 30 * time.Second
)

// An exchange is one request for a feed that has a copy.
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	now     time.Time
	head    *head
	fetched bool // the reader waited for the publisher
	keyed   bool // it showed a key, which a shared cache would not check
}

// setHeader sets what a 304 and a full reply have in common.
func (x *exchange) setHeader(v *validators) http.Header {
	header := x.w.Header()
	header["Etag"], header["Last-Modified"] = v.etag, v.lastModified
	// Quick changes take a version ahead of the clock, where no date may be.
	// An earlier one only gets the reader some entries again.
	if int64(v.version) > x.now.Unix() {
		header["Last-Modified"] = []string{x.now.UTC().Format(http.TimeFormat)}
	}
	header["Link"] = x.head.link
	if header["Vary"] == nil {
		header["Vary"] = valueVary
	}
	header["Cache-Control"], header["Cache-Status"] = valueShared, valueHit
	if x.keyed || x.head.identity != "" {
		header["Cache-Control"] = valuePrivate
	}
	if x.fetched {
		header["Cache-Status"] = valueFetched
	}
	return header
}

func (p *Proxy) sendNotModified(x *exchange) {
	p.requests.Add(1)
	p.notModified.Add(1)
	x.w.WriteHeader(http.StatusNotModified)
}

func (p *Proxy) send(x *exchange, status int, b *body) {
	p.requests.Add(1)
	header := x.w.Header()
	header["Content-Type"], header["Content-Length"] = b.contentType, b.length
	header["X-Content-Type-Options"], header["Content-Security-Policy"] = valueNoSniff, valueSandbox
	if b.encoding != nil {
		header["Content-Encoding"] = b.encoding
	}
	x.w.WriteHeader(status)
	if x.r.Method == http.MethodHead {
		return
	}
	for rest := b.bytes; len(rest) > 0; {
		if len(b.bytes) > writePiece {
			err := http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(writePatience))
			if err != nil && !errors.Is(err, http.ErrNotSupported) {
				return
			}
		}
		n, err := x.w.Write(rest[:min(len(rest), writePiece)])
		p.bytesSent.Add(int64(n))
		if err != nil {
			return // the reader left
		}
		rest = rest[n:]
	}
}
