package proxy

import (
	"context"
	"strconv"
	"time"

	"github.com/maypok86/otter/v2"

	"feedweir/store"
	"feedweir/store/document"
)

// A kind is which entries a body has.
type kind uint8

const (
	kindWindow   kind = iota // the publisher's window
	kindCatchUp              // that, and what left it since a version
	kindDelta                // only what came or changed since a version
	kindArchive              // one page of what left
	kindOriginal             // the last polled document, as it came
)

// A variant names one body. It holds the feed's version, so none goes stale.
type variant struct {
	id               string
	version, archive store.Version
	kind             kind
	since            store.Version // or the archive's page
	base             string        // of the links in it; empty for none
	original         document.Sum
	coding           coding
}

func (h *head) plain() variant { return variant{id: h.feed.id, version: h.version, archive: h.archive} }

// A body is a reply's content, with its own header values ready.
type body struct {
	// validators may be newer than the variant's, if the feed changed during the
	// load, or older, if it is one step of a catch-up.
	validators
	bytes                         []byte
	contentType, length, encoding []string
	older                         store.Version // the archive page that continues it
	// unneeded marks a catch-up with nothing to add, or a delta with too much. It has no bytes.
	unneeded bool
	senders  *int // guarded by bodyCache.mu
}

func (b *body) setBytes(bytes []byte) {
	b.bytes, b.length, b.senders = bytes, []string{strconv.Itoa(len(bytes))}, new(int)
}

// body returns a variant, and builds it if it is not in memory. Readers who miss together share one build.
func (p *Proxy) body(ctx context.Context, h *head, v variant) (*body, error) {
	cache := p.bodies.windows
	if v.kind != kindWindow && v.kind != kindOriginal {
		cache = p.bodies.rest
	}
	if b, ok := cache.GetIfPresent(v); ok {
		return b, nil
	}
	return cache.Get(ctx, v, otter.LoaderFunc[variant, *body](func(ctx context.Context, v variant) (*body, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		return p.bodies.lingering.findOr(v, func() (*body, error) {
			if v.coding == identity {
				return p.build(ctx, h, v)
			}
			return p.compress(ctx, h, v)
		})
	}))
}

func (p *Proxy) compress(ctx context.Context, h *head, v variant) (*body, error) {
	c := v.coding
	v.coding = identity
	plain, err := p.body(ctx, h, v)
	if err != nil || plain.unneeded {
		return plain, err
	}
	done, err := p.bodies.work(ctx, len(plain.bytes))
	if err != nil {
		return nil, err
	}
	defer done()
	encoded, err := c.encode(plain.bytes)
	b := *plain
	b.setBytes(encoded)
	b.encoding = []string{c.String()}
	return &b, err
}

func (p *Proxy) build(ctx context.Context, h *head, v variant) (*body, error) {
	done, err := p.bodies.work(ctx, h.size)
	if err != nil {
		return nil, err
	}
	defer done()
	ctx, stop := p.whileStoreAnswers(ctx)
	defer stop()
	var reading store.Reading
	switch v.kind {
	case kindOriginal:
		original, err := p.store.Original(ctx, v.id)
		return originalBody(original), err
	case kindWindow:
		reading, err = p.store.Read(ctx, v.id)
	case kindCatchUp:
		reading, err = p.store.CatchUp(ctx, v.id, v.since)
	case kindDelta:
		reading, err = p.store.Delta(ctx, v.id, v.since)
	case kindArchive:
		reading, err = p.store.ArchivePage(ctx, v.id, v.since)
	}
	if err != nil {
		return nil, err
	}
	if v.kind == kindArchive {
		reading.Through = reading.Feed.Edition.Version
	}
	partial := reading.Through < reading.Feed.Edition.Version
	// A delta in steps would keep the newest entries for last, so a catch-up takes its place.
	if v.kind == kindDelta && partial {
		return &body{unneeded: true}, nil
	}
	if v.kind == kindCatchUp && reading.Recovered == 0 && reading.Older == 0 && !partial {
		return &body{validators: validators{version: reading.Through}, unneeded: true}, nil
	}
	b := &body{
		validators:  newValidators(v.id, reading.Through),
		contentType: []string{reading.Body.Format.ContentType()}, older: reading.Older,
	}
	b.setBytes(reading.Body.WithLinks(p.links(v, &reading)))
	return b, nil
}

// links returns the links of ours that a body gets. With the hub off, the
// window gets none, so that it stays the publisher's bytes.
func (p *Proxy) links(v variant, reading *store.Reading) document.Links {
	links := document.Links{PrevArchive: archiveURL(v.base, v.id, reading.Older)}
	if v.kind == kindArchive {
		links.Self, links.Current, links.Archive = archiveURL(v.base, v.id, v.since), feedURL(v.base, v.id), true
	} else if public := p.config.PublicURL; public != "" {
		links.Self, links.Hub = feedURL(public, v.id), hubURL(public)
		// JSON Feed has only next_url, which some readers follow at every poll.
		if v.kind == kindWindow && reading.Body.Format != document.JSON {
			links.PrevArchive = archiveURL(public, v.id, reading.Feed.Edition.Archive.Last)
		}
	}
	return links
}
