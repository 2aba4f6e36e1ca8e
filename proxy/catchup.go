package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"feedweir/store"
)

// serveFeed answers a reader by the version that it holds.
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
	err := p.serveSince(x, since, c)
	if err == nil || since == 0 || errors.Is(err, store.ErrNotFound) || x.r.Context().Err() != nil {
		return err
	}
	// With the store away, or no memory to spare, the window may still be at
	// hand. The reader keeps its validators, and so asks for the rest next time.
	window := h.plain()
	if _, held := p.bodies.windows.GetIfPresent(window); !held && !errors.Is(err, errCrowded) {
		return err
	}
	window.coding = c
	b, err := p.body(x.r.Context(), h, window)
	if err != nil {
		return err
	}
	old := newValidators(h.feed.id, since)
	x.setHeader(&old)["Cache-Control"] = valuePrivate
	p.send(x, http.StatusOK, b)
	return nil
}

func (p *Proxy) serveSince(x *exchange, since store.Version, c coding) error {
	if since != 0 && !p.config.NoDeltas && takesDelta(x.r.Header) {
		v := x.head.plain()
		v.kind, v.since, v.base, v.coding = kindDelta, since, p.base(x.r), c
		if b, err := p.body(x.r.Context(), x.head, v); err != nil {
			return err
		} else if !b.unneeded {
			return p.sendPersonal(x, http.StatusIMUsed, b)
		}
	}
	b, caughtUp, err := p.bodySince(x.r.Context(), x.head, since, c, func() string { return p.base(x.r) })
	if err != nil {
		return err
	}
	if caughtUp {
		return p.sendPersonal(x, http.StatusOK, b)
	}
	x.setHeader(&b.validators)
	p.send(x, http.StatusOK, b)
	return nil
}

// takesDelta reports whether a request asks for RFC 3229's feed method, and means it.
func takesDelta(header http.Header) bool {
	for _, list := range header["A-Im"] {
		for item := range strings.SplitSeq(list, ",") {
			if name, weight := weighted(item); strings.EqualFold(name, "feed") && weight > 0 {
				return !fromFeedparser(header)
			}
		}
	}
	return false
}

// fromFeedparser recognises Python's feedparser, which asks for a delta in the
// name of every program that uses it, and leaves 226 to the program. rss2email
// takes it for an error, and never recovers. Programs choose their own
// User-Agent, but no other client's Accept names NetCDF.
func fromFeedparser(header http.Header) bool {
	agent := strings.ToLower(header.Get("User-Agent"))
	return strings.Contains(header.Get("Accept"), "application/x-netcdf") ||
		strings.Contains(agent, "feedparser") || strings.Contains(agent, "rss2email")
}

// sendPersonal sends a catch-up or a delta, if there is memory to spare for it.
func (p *Proxy) sendPersonal(x *exchange, status int, b *body) error {
	if !p.bodies.hold(b) {
		return errCrowded
	}
	defer p.bodies.release(b)
	header := x.setHeader(&b.validators)
	if header["Cache-Control"] = valuePrivate; status == http.StatusIMUsed {
		header["Cache-Control"], header["Im"] = valueDelta, []string{"feed"}
	}
	p.send(x, status, b)
	return nil
}

// bodySince returns the window, with the next step of what a reader at a version has missed.
func (p *Proxy) bodySince(ctx context.Context, h *head, since store.Version, c coding, base func() string) (b *body, caughtUp bool, err error) {
	v := h.plain()
	v.coding = c
	missed := since != 0 && since < h.archive
	if !missed {
		// A window newer than its head may have lost entries that this reader lacks.
		if b, err = p.body(ctx, h, v); err != nil || since == 0 || b.version == h.version {
			return b, false, err
		}
	}
	catchUp := v
	catchUp.kind, catchUp.since, catchUp.base = kindCatchUp, since, base()
	if b, err = p.body(ctx, h, catchUp); err != nil || !b.unneeded {
		return b, true, err
	}
	checked := b.version
	if b, err = p.body(ctx, h, v); err != nil || b.version <= checked {
		return b, false, err
	}
	// The feed changed after the check, so entries that the reader lacks may
	// have left. It keeps its own validators, and so asks for them next time.
	stale := *b
	stale.validators = newValidators(v.id, since)
	return &stale, true, nil
}

// Render returns what a GET of a feed gives a reader that is at a version, or
// with zero, one that has none, and the version that this brings it to.
func (p *Proxy) Render(ctx context.Context, id string, since store.Version) (content []byte, contentType string, version store.Version, err error) {
	h, err := p.head(ctx, id)
	if err != nil {
		return nil, "", 0, err
	}
	b, _, err := p.bodySince(ctx, h, since, identity, func() string { return p.config.PublicURL })
	if err != nil {
		return nil, "", 0, err
	}
	return b.bytes, b.contentType[0], b.version, nil
}
