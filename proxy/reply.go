package proxy

import (
	"errors"
	"io"
	"net/http"
	"runtime"
	"slices"
	"time"

	"feedweir/store/feeds"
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
	writePiece   = 512 << 10
	filePiece    = 32 << 10
	writeTimeout = 30 * time.Second
)

// An exchange is one request for a feed that has a copy.
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	now     time.Time
	signals uint64 // the proxy's, before anything was looked up
	state   *feedState
	permit  *permit
	asked   feeds.Address // the publisher's URL, while a permit is being found by that
	part    string        // what follows the address
	params  params
	fetched bool // the reader waited for the publisher
}

// setHeader sets what a 304 and a full reply have in common.
func (p *Proxy) setHeader(x *exchange, v *validators) http.Header {
	header := x.w.Header()
	header["Etag"] = v.etag
	header["Last-Modified"] = v.lastModified
	// Quick changes take a version ahead of the clock, where no date may be.
	// An earlier one only gets the reader some entries again.
	if int64(v.version) > x.now.Unix() {
		header["Last-Modified"] = []string{x.now.UTC().Format(http.TimeFormat)}
	}
	header["Link"] = p.linkOf(x)
	if x.params != (params{}) {
		header["Link"] = []string{link(x.params.url(p.config.PublicURL, x.permit.address), "canonical")}
	}
	if location := x.contentLocation(); location != nil {
		header["Content-Location"] = location
	}
	if header["Vary"] == nil {
		header["Vary"] = valueVary
	}
	header["Cache-Control"] = valueShared
	header["Cache-Status"] = valueHit
	// A shared cache would not check a key.
	if x.permit.key != nil || x.state.private {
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

// send answers with a body, unless there is no room to. Adjust, if not nil, may change the usual headers.
func (p *Proxy) send(x *exchange, status int, b *body, adjust func(http.Header)) error {
	if err := p.recheck(x.r.Context(), x); err != nil {
		return err
	}
	var file io.Reader
	large := len(b.bytes) > writePiece && x.r.Method != http.MethodHead
	if large {
		switch held, release, err := p.bodies.outgoing.hold(b); {
		case err == nil:
			defer release()
			file = held
		case !b.window: // which the cache holds anyway
			return err
		}
	}
	p.requests.Add(1)
	header := p.setHeader(x, &b.validators)
	withholdOldDate(x.r.Header, header)
	header["Content-Type"] = b.contentType
	header["Content-Length"] = b.length
	header["X-Content-Type-Options"] = valueNoSniff
	header["Content-Security-Policy"] = valueSandbox
	if b.encoding != nil {
		header["Content-Encoding"] = b.encoding
	}
	if adjust != nil {
		adjust(header)
	}
	x.w.WriteHeader(status)
	switch {
	case file != nil:
		p.writeFile(x, file)
	case large:
		for piece := range slices.Chunk(p.offerFile(x, b), writePiece) {
			if !p.writeWithDeadline(x, piece) {
				break
			}
		}
		runtime.KeepAlive(b) // for the next reader to find it in bodiesInUse
	case x.r.Method != http.MethodHead:
		if rest := p.offerFile(x, b); len(rest) > 0 {
			n, _ := x.w.Write(rest) // it fails if the reader has left
			p.bytesSent.Add(int64(n))
		}
	}
	return nil
}

// offerFile begins a popular body without a copy, and returns what is left to write.
func (p *Proxy) offerFile(x *exchange, b *body) (rest []byte) {
	if sender, able := x.w.(fileSender); able {
		if file := p.bodies.popular.fileOf(b); file != nil {
			n := sender.OfferFile(file, len(b.bytes))
			p.bytesSent.Add(int64(n))
			return b.bytes[n:]
		}
	}
	return b.bytes
}

func (p *Proxy) writeFile(x *exchange, file io.Reader) {
	for piece := make([]byte, filePiece); ; {
		if n, _ := file.Read(piece); n == 0 || !p.writeWithDeadline(x, piece[:n]) {
			return
		}
	}
}

// writeWithDeadline reports whether the reader is still there.
func (p *Proxy) writeWithDeadline(x *exchange, piece []byte) bool {
	err := http.NewResponseController(x.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return false
	}
	n, err := x.w.Write(piece)
	p.bytesSent.Add(int64(n))
	return err == nil
}

// maxLocation keeps the headers within 4 KiB, past which nginx answers 502.
const maxLocation = 2048

// contentLocation returns the publisher's URL for a reader that asked by it.
// feedparser resolves relative ids against it, so they stay what they were without us.
func (x *exchange) contentLocation() []string {
	location := x.permit.location
	if location != nil && x.state.location != nil {
		location = x.state.location
	}
	if location == nil || len(location[0]) > maxLocation {
		return nil
	}
	return location
}
