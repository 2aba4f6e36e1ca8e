package proxy

import (
	"context"
	"strconv"
	"time"

	"github.com/maypok86/otter/v2"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

// A kind is which entries a body has.
type kind uint8

const (
	kindWindow   kind = iota // the publisher's window
	kindCatchUp              // that, and what left it since a version
	kindDelta                // only what came or changed since a version
	kindDelivery             // a delta for a subscriber, who takes it in steps
	kindHistory              // one page of all that is kept
	kindArchive              // one page of what left
	kindOriginal             // the last polled document, as it came
	kindPiece                // some entries of catch-ups, compressed
)

// versions tell one content of a feed from all others.
type versions struct {
	history, archive feeds.Version // the first grows with the window's version too
	restored         feeds.Version // after a failover, a version may name other content
}

func (state *feedState) versions() versions {
	return versions{state.history, state.archive, state.restored}
}

// A variant names one body. It holds the feed's versions, so none goes stale.
type variant struct {
	versions
	id            string
	kind          kind
	since         feeds.Version // or the archive's page
	base, address string        // of the links in it; empty for none
	original      document.Sum
	piece         uint64 // a hash of its entries
	params        params
	coding        coding
}

// shared reports whether the body is one that all of a feed's readers get.
func (v *variant) shared() bool {
	return (v.kind == kindWindow || v.kind == kindOriginal) && !v.params.chosen()
}

// plain returns the variant of the feed's window at the operator's address.
func (state *feedState) plain() variant { return state.window(state.operator.address) }

func (state *feedState) window(address string) variant {
	return variant{id: state.feed.id, versions: state.versions(), address: address}
}

// as returns the variant with other entries, and with links that start with a base.
func (v variant) as(kind kind, since feeds.Version, base string) variant {
	v.kind = kind
	v.since = since
	v.base = base
	return v
}

// cached returns the name that a variant is kept under. With the hub off a window
// has no links of ours, so all addresses share it, and it is compressed once for them.
func (p *Proxy) cached(v variant) variant {
	if v.kind == kindWindow && p.config.PublicURL == "" {
		v.address = ""
	}
	return v
}

// A body is a reply's content, with its own header values ready.
type body struct {
	// validators may be newer than the variant's, if the feed changed during the
	// load, or older, if it is one step of a catch-up.
	validators
	bytes                         []byte
	contentType, length, encoding []string
	older                         feeds.Version // the archive page that continues it
	next                          string        // the address of the next page of history
	// unneeded marks a catch-up with nothing to add, or a delta with too much. It has no bytes.
	unneeded bool
	empty    bool // it has no entries
	window   bool // it is the feed as all its readers get it
	// patchable is how many bytes of a template hold all its placeholders. It is zero if they cannot be patched.
	patchable int
	cuts      []int // see cutsOf
	transfer  *transfer
}

func (b *body) setBytes(bytes []byte) {
	b.bytes = bytes
	b.length = []string{strconv.Itoa(len(bytes))}
	b.transfer = new(transfer)
}

// encoded returns the body in a coding.
func (b *body) encoded(c coding) (*body, error) {
	if c == identity || b.unneeded {
		return b, nil
	}
	bytes, err := c.encode(b.bytes, b.compressesQuickly())
	return b.withCoding(c, bytes), err
}

func (b *body) withCoding(c coding, bytes []byte) *body {
	encoded := *b
	encoded.setBytes(bytes)
	encoded.encoding = []string{c.String()}
	return &encoded
}

// body returns a variant, and builds it if it is not in memory. Readers who miss together share one build.
func (p *Proxy) body(ctx context.Context, state *feedState, v variant) (*body, error) {
	v = p.cached(v)
	cache := p.bodies.cacheOf(&v)
	if b, ok := cache.GetIfPresent(v); ok {
		return b, nil
	}
	return cache.Get(ctx, v, otter.LoaderFunc[variant, *body](func(ctx context.Context, v variant) (*body, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return p.bodies.inUse.findOr(v, func() (*body, error) { return p.load(ctx, state, v) })
	}))
}

// load builds and compresses a body in one turn, so that those who wait for theirs hold no memory.
func (p *Proxy) load(ctx context.Context, state *feedState, v variant) (*body, error) {
	if p.fromTemplate(&v) {
		if b, err := p.fillTemplate(ctx, state, v); b != nil || err != nil {
			return b, err
		}
	}
	plain := v
	plain.coding = identity
	work := func(ctx context.Context) (b *body, err error) {
		cache := p.bodies.cacheOf(&v)
		b, held := cache.GetIfPresent(plain)
		if !held || v.address == p.placeholder {
			b, err = p.build(ctx, plain)
			if err != nil {
				return nil, err
			}
			// With it, any coding can be served while the store is away.
			if v != plain && v.shared() && v.address != p.placeholder {
				cache.Set(plain, b)
			}
		}
		if v.address == p.placeholder {
			return b.asTemplate(v.coding, p.placeholder)
		}
		if v.coding == codingGzip && len(b.cuts) > 0 {
			return p.bodies.gzipInPieces(ctx, v.id, b)
		}
		return b.encoded(v.coding)
	}
	if v.params.chosen() {
		return p.filtering(ctx, state.feed, work)
	}
	limit := p.bodies.otherBuilds
	if v.shared() {
		limit = p.bodies.windowBuilds
	}
	done, err := limit.turn(ctx, state.size)
	if err != nil {
		return nil, err
	}
	defer done()
	return work(ctx)
}

func (p *Proxy) build(ctx context.Context, v variant) (_ *body, err error) {
	ctx, stop := p.whileStoreAnswers(ctx)
	defer stop()
	var reading history.Reading
	var nextPage string
	switch v.kind {
	case kindOriginal:
		original, err := p.store.History.Original(ctx, v.id)
		return originalBody(original), err
	case kindWindow:
		reading, err = p.store.History.Read(ctx, v.id)
	case kindCatchUp:
		reading, err = p.store.History.CatchUp(ctx, v.id, v.since)
	case kindDelta, kindDelivery:
		reading, err = p.store.History.Delta(ctx, v.id, v.since)
	case kindHistory:
		reading, nextPage, err = p.readHistory(ctx, v.id, v.params)
	case kindArchive:
		reading, err = p.store.History.ArchivePage(ctx, v.id, v.since)
		reading.Through = reading.Feed.Edition.HistoryVersion()
	}
	if err != nil {
		return nil, err
	}
	partial := reading.Through < reading.Feed.Edition.Version
	// A delta in steps would keep the newest entries for last, so a catch-up takes its place.
	if v.kind == kindDelta && partial {
		return &body{unneeded: true}, nil
	}
	if v.kind == kindCatchUp && reading.Recovered == 0 && reading.Older == 0 && !partial {
		return &body{validators: validators{version: reading.Through}, unneeded: true}, nil
	}
	reading.Body, err = v.params.apply(ctx, reading.Body)
	if err != nil {
		return nil, err
	}
	b := &body{
		validators:  p.validatorsOf(v.id, reading.Through),
		contentType: []string{reading.Body.ContentType()}, older: reading.Older, empty: reading.Body.Len() == 0,
	}
	b.window = v.shared()
	if (v.kind == kindCatchUp || v.kind == kindDelta) && len(reading.Body.Bytes) > 2*pieceSize {
		b.cuts = p.bodies.cutsOf(reading.Body)
	}
	links := p.links(v, &reading)
	if next := v.params; nextPage != "" {
		next.page = nextPage
		b.next = next.url(v.base, v.address)
		links.Next = b.next
	}
	b.setBytes(reading.Body.WithLinks(links))
	return b, nil
}

// links returns the links of ours that a body gets. With the hub off, the
// window gets none, so that it stays the publisher's bytes.
func (p *Proxy) links(v variant, reading *history.Reading) document.Links {
	if v.params != (params{}) {
		// The hub and the archive would give the feed as it is, so only the address is named.
		if p.config.PublicURL == "" {
			return document.Links{}
		}
		return document.Links{Self: v.params.url(p.config.PublicURL, v.address)}
	}
	links := document.Links{PrevArchive: archiveURL(v.base, v.address, reading.Older)}
	if v.kind == kindArchive {
		links.Self = archiveURL(v.base, v.address, v.since)
		links.Current = feedURL(v.base, v.address)
		links.Archive = true
	} else if public := p.config.PublicURL; public != "" {
		links.Self = feedURL(public, v.address)
		links.Hub = hubURL(public)
		// JSON Feed has only next_url, which some readers follow at every poll.
		if v.kind == kindWindow && reading.Body.Format != document.JSON {
			links.PrevArchive = archiveURL(public, v.address, reading.Feed.LastArchivePage())
		}
	}
	return links
}
