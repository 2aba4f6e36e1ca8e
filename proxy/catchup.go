package proxy

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// serveFeed answers a reader by the version that it holds.
func (p *Proxy) serveFeed(x *exchange) error {
	if err := p.timePoll(x); err != nil {
		return err
	}
	state := x.state
	request := x.r.Header
	p.noteVisit(x)
	since := p.heldVersion(state, request)
	if since >= state.version && !x.params.history { // later, if another node is a moment ahead of us
		p.setHeader(x, &state.validators)
		p.sendNotModified(x)
		p.offerRepeat(x, nil)
		return nil
	}
	window := state.window(x.permit.address)
	window.params = x.params
	window.coding = p.codingFor(x)
	if x.params.history {
		return p.serveHistory(x, window, since)
	}
	err := p.serveSince(x, window, since)
	if err == nil || since == 0 || errors.Is(err, db.ErrNotFound) || errors.Is(err, errChanged) || x.r.Context().Err() != nil {
		return err
	}
	// With the store away, or no room to spare, the window may still be at
	// hand. The reader keeps its validators, and so asks for the rest next time.
	window = p.cached(window)
	b, held := p.bodies.cacheOf(&window).GetIfPresent(window)
	if !held {
		plain := window
		plain.coding = identity
		_, held = p.bodies.windows.GetIfPresent(plain)
		if !held && !errors.Is(err, errBusy) {
			return err
		}
		b, err = p.body(x.r.Context(), state, window)
		if err != nil {
			return err
		}
	}
	return p.send(x, http.StatusOK, b.under(p.validatorsOf(state.feed.id, since)), markPrivate)
}

// timePoll notes the time of a visit, and lets it wait for a poll that was put off for it.
func (p *Proxy) timePoll(x *exchange) error {
	t := x.state.feed
	if !p.timer.visit(x.r.Context(), p.store, t.id, &t.reads, x.state.onVisit) {
		return nil
	}
	t.changes.Add(1) // the poll's signal may not have reached us yet
	state, err := p.state(x.r.Context(), t.id)
	if err != nil {
		return err
	}
	if !x.permit.covers(state) {
		return errChanged
	}
	x.state = state
	x.now = p.now()
	return nil
}

// under returns the body with other validators.
func (b *body) under(v validators) *body {
	other := *b
	other.validators = v
	return &other
}

func markPrivate(header http.Header) { header["Cache-Control"] = valuePrivate }

func markDelta(header http.Header) {
	header["Cache-Control"] = valueDelta
	header["Im"] = []string{"feed"}
}

func (p *Proxy) serveSince(x *exchange, window variant, since feeds.Version) error {
	if wanted := since != 0 && !p.config.NoDeltas && takesDelta(x.r.Header); wanted || (since != 0 && x.params.query != "") {
		switch b, err := p.body(x.r.Context(), x.state, window.as(kindDelta, since, p.base(x.r))); {
		case err != nil:
			return err
		case b.empty && x.params.query != "": // all that is new was filtered out
			p.setHeader(x, &b.validators)
			p.sendNotModified(x)
			return nil
		case wanted && !b.unneeded:
			return p.send(x, http.StatusIMUsed, b, markDelta)
		}
	}
	b, caughtUp, err := p.bodySince(x.r.Context(), x.state, window, since, func() variant {
		catchUp := window.as(kindCatchUp, since, p.base(x.r))
		if weigh(x.r.Header["Accept-Encoding"])[codingGzip] > 0 && x.state.size > pieceSize {
			catchUp.coding = codingGzip // the one whose pieces are shared
		}
		return catchUp
	})
	if err != nil {
		return err
	}
	if caughtUp {
		return p.send(x, http.StatusOK, b, markPrivate)
	}
	if err := p.send(x, http.StatusOK, b, nil); err != nil {
		return err
	}
	p.offerRepeat(x, b)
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

// bodySince returns the window, with the next step of what a reader at a version has missed.
func (p *Proxy) bodySince(ctx context.Context, state *feedState, v variant, since feeds.Version, catchUp func() variant) (b *body, caughtUp bool, err error) {
	missed := since != 0 && since < state.archive
	if !missed {
		// A window newer than its state may have lost entries that this reader lacks.
		b, err = p.body(ctx, state, v)
		if err != nil || since == 0 || b.version == state.version {
			return b, false, err
		}
	}
	b, err = p.body(ctx, state, catchUp())
	if err != nil || !b.unneeded {
		return b, true, err
	}
	checked := b.version
	b, err = p.body(ctx, state, v)
	if err != nil || b.version <= checked {
		return b, false, err
	}
	// The feed changed after the check, so entries that the reader lacks may
	// have left. It keeps its own validators, and so asks for them next time.
	return b.under(p.validatorsOf(v.id, since)), true, nil
}

// largestDelivery is under the 3 MiB at which FreshRSS cuts a delivery, and still answers 2xx.
const largestDelivery = 3<<20 - 64<<10

// Render returns what a GET of /f/<address> gives a reader that is at a version, or
// with zero, one that has none, and the version that this brings it to. If that
// is too large for a delivery, it has only the entries that are new or changed.
// An address that has ended gives db.ErrNotFound.
func (p *Proxy) Render(ctx context.Context, address string, since feeds.Version) (content []byte, contentType string, version feeds.Version, err error) {
	x := &exchange{now: p.now()}
	if err := p.admitAddress(ctx, x, address); err != nil {
		return nil, "", 0, err
	}
	window := x.state.window(address)
	var b *body
	if x.state.size <= largestDelivery || since == 0 {
		b, _, err = p.bodySince(ctx, x.state, window, since, func() variant { return window.as(kindCatchUp, since, p.config.PublicURL) })
	}
	if err == nil && since != 0 && (b == nil || len(b.bytes) > largestDelivery) {
		b, err = p.body(ctx, x.state, window.as(kindDelivery, since, p.config.PublicURL))
	}
	if err == nil {
		err = p.recheck(ctx, x)
	}
	if err != nil {
		return nil, "", 0, err
	}
	return b.bytes, b.contentType[0], b.version, nil
}
