package proxy

import (
	"encoding/hex"
	"errors"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"feedweir/store"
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
	// that a slow reader may take its time and a stalled one is dropped.
	writePiece    = 512 << 10
	writePatience = 30 * time.Second
)

// An exchange is one request for a feed that has a copy.
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	head    *head
	fetched bool // the reader waited for the publisher
	keyed   bool // it showed a key, which a shared cache would not check
}

func (p *Proxy) serveFeed(x *exchange) error {
	h, request := x.head, x.r.Header
	p.noteVisit(h, x.r)
	since := h.readerVersion(request, p.store.Now)
	if since >= h.version { // later, if another node is a moment ahead of us
		x.setHeader(&h.validators)
		p.sendNotModified(x)
		return nil
	}
	c := negotiate(request["Accept-Encoding"])
	if since != 0 && wantsDelta(request["A-Im"]) {
		return p.serveDelta(x, since, c)
	}
	b, caughtUp, err := p.bodySince(x.r.Context(), h, since, c, func() string { return p.base(x.r) })
	if err != nil {
		return err
	}
	if caughtUp {
		return p.sendPersonal(x, since, c, http.StatusOK, b)
	}
	x.setHeader(&b.validators)
	p.send(x, http.StatusOK, b)
	return nil
}

// sendPersonal sends a catch-up or a delta. If there is no memory to spare for
// it, the reader gets the window under its old validators, and so asks again.
func (p *Proxy) sendPersonal(x *exchange, since store.Version, c coding, status int, b *body) (err error) {
	sent := b.validators
	if p.bodies.hold(b) {
		defer p.bodies.release(b)
	} else {
		v := x.head.plain()
		v.coding, status, sent = c, http.StatusOK, newValidators(v.id, since)
		if b, err = p.body(x.r.Context(), x.head, v); err != nil {
			return err
		}
	}
	header := x.setHeader(&sent)
	if header["Cache-Control"] = valuePrivate; status == http.StatusIMUsed {
		header["Cache-Control"], header["Im"] = valueDelta, []string{"feed"}
	}
	p.send(x, status, b)
	return nil
}

func (p *Proxy) serveDelta(x *exchange, since store.Version, c coding) error {
	v := x.head.plain()
	v.kind, v.since, v.base, v.coding = kindDelta, since, p.base(x.r), c
	b, err := p.body(x.r.Context(), x.head, v)
	if err != nil {
		return err
	}
	return p.sendPersonal(x, since, c, http.StatusIMUsed, b)
}

func (p *Proxy) serveArchive(x *exchange, name string) error {
	page, err := strconv.ParseInt(name, 10, 64)
	if err != nil || page <= 0 || store.Version(page) > x.head.archive {
		return store.ErrNotFound
	}
	v := x.head.plain()
	v.kind, v.since, v.base, v.coding = kindArchive, store.Version(page), p.base(x.r), negotiate(x.r.Header["Accept-Encoding"])
	b, err := p.body(x.r.Context(), x.head, v)
	if err != nil {
		return err
	}
	if !p.bodies.hold(b) {
		return errCrowded
	}
	defer p.bodies.release(b)
	// A page shares the feed's validators, as its frame and retractions change with the feed.
	header := x.setHeader(&b.validators)
	links := []string{link(feedURL(v.base, v.id), "current")}
	if b.older != 0 {
		links = append(links, link(archiveURL(v.base, v.id, b.older), "prev-archive"))
	}
	header["Link"] = []string{strings.Join(links, ", ")}
	if p.config.PublicURL == "" {
		header["Cache-Control"] = valuePrivate // its links come from the request
	}
	if x.head.readerVersion(x.r.Header, p.store.Now) >= b.version {
		p.sendNotModified(x)
	} else {
		p.send(x, http.StatusOK, b)
	}
	return nil
}

// serveOriginal asks the store every time: the original may change at any poll, with no new version.
func (p *Proxy) serveOriginal(x *exchange) error {
	feed, err := p.store.Feed(x.r.Context(), x.head.feed.id)
	if err != nil {
		return err
	}
	v := variant{id: feed.ID, kind: kindOriginal, original: feed.Edition.Original.Sum, coding: negotiate(x.r.Header["Accept-Encoding"])}
	b, err := p.body(x.r.Context(), x.head, v)
	if err != nil {
		return err
	}
	if !p.bodies.hold(b) {
		return errCrowded
	}
	defer p.bodies.release(b)
	p.noteVisit(x.head, x.r)
	x.setHeader(&b.validators)["Link"] = []string{link(feedURL(p.config.PublicURL, feed.ID), "canonical")}
	if strings.Contains(x.r.Header.Get("If-None-Match"), strings.Trim(b.etag[0], `W/"`)) {
		p.sendNotModified(x)
	} else {
		p.send(x, http.StatusOK, b)
	}
	return nil
}

func originalBody(original store.Original) *body {
	edition := &original.Feed.Edition
	b := &body{contentType: []string{originalType(edition)}}
	b.etag = []string{`W/"` + hex.EncodeToString(edition.Original.Sum[:]) + `"`}
	b.setBytes(original.Bytes)
	return b
}

// originalType names the format that the bytes really have, with the charset that the publisher gave.
func originalType(edition *store.Edition) string {
	mediaType, _, _ := strings.Cut(edition.Format.ContentType(), ";")
	if _, parameters, err := mime.ParseMediaType(edition.Original.ContentType); err == nil && parameters["charset"] != "" {
		return mime.FormatMediaType(mediaType, map[string]string{"charset": parameters["charset"]})
	}
	return mediaType
}

// setHeader sets what a 304 and a full reply have in common.
func (x *exchange) setHeader(v *validators) http.Header {
	header := x.w.Header()
	header["Etag"], header["Last-Modified"] = v.etag, v.lastModified
	header["Link"], header["Vary"] = x.head.link, valueVary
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
