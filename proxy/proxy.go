// Package proxy serves feeds to readers from memory. A reader's request never
// reaches a publisher: the first one for an unknown feed only queues a fetch
// in the store, and waits for the result like everyone after it.
package proxy

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"

	"feedweir/store"
	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/tally"
	"feedweir/store/work"
)

// A Front knows how requests reach us through a reverse proxy.
type Front interface {
	// Client returns the address of whoever sent the request.
	Client(*http.Request) netip.Addr
	// Origin returns the scheme and host that they sent it to.
	Origin(*http.Request) string
}

// Config is how to serve.
type Config struct {
	// PublicURL has no trailing slash. Setting it advertises our hub.
	PublicURL  string
	Access     Access
	EnrolLimit int // new feeds for each key and hour
	CacheSize  int64
	IdleAfter  time.Duration
	Front      Front
	// NoDeltas answers A-IM: feed like any other request.
	NoDeltas bool
	// CORS lists the origins whose web pages may read feeds, each as CheckOrigin
	// takes it, with commas between them.
	CORS string
}

// A Proxy is the http.Handler for /feed, /k and /f.
type Proxy struct {
	store  *store.Store
	config Config
	log    *slog.Logger
	// now is the clock that the server's Date header is read from.
	now     func() time.Time
	origins origins
	// placeholder stands for a key's address in a template. It is random, so no feed holds it.
	placeholder string

	feeds   *otter.Cache[string, *trackedFeed] // by id
	permits *otter.Cache[lookup, *permit]
	bodies  *bodyCache
	keys    *keyring
	visits  visits
	timer   pollTimer

	// resyncs counts the times that events may have been lost.
	resyncs atomic.Uint64
	// signals counts the store's signals that may change a reply. It rises after the caches have noted each.
	signals atomic.Uint64
	// storeDownUntil spares readers the wait for a store that just failed. Unix nanoseconds.
	storeDownUntil atomic.Int64
	firstFetches   singleflight.Group
	stopWatching   func()

	requests, notModified, bytesSent atomic.Int64
}

// New returns a proxy that serves at once. Run it too, and Close it.
func New(s *store.Store, config Config, log *slog.Logger) *Proxy {
	// Feeds' states and permits each get an eighth of what bodies get, on top of that.
	const stateSize, permitSize = 768, 384
	share := max(config.CacheSize/8, 4<<20)
	p := &Proxy{
		store: s, config: config, log: log, now: time.Now, origins: parseOrigins(config.CORS),
		placeholder: (feeds.NewID() + feeds.NewID())[:access.KeyAddressLength],
		feeds:       otter.Must(&otter.Options[string, *trackedFeed]{MaximumSize: int(share / stateSize)}),
		permits: otter.Must(&otter.Options[lookup, *permit]{
			MaximumWeight: uint64(share),
			Weigher:       func(asked lookup, _ *permit) uint32 { return uint32(2*len(asked.text)) + permitSize },
		}),
		bodies: newBodyCache(config.CacheSize),
		keys:   newKeyring(s, config.EnrolLimit),
	}
	p.stopWatching = s.Watch(p.notice)
	return p
}

// Close stops following the store.
func (p *Proxy) Close() {
	p.stopWatching()
	p.bodies.close()
}

func (p *Proxy) notice(event db.Signal) {
	switch event.Topic {
	case catalog.Topic:
		if entry, ok := p.feeds.GetEntryQuietly(event.Key); ok {
			entry.Value.changes.Add(1)
		}
	case accounts.TopicKeys, accounts.TopicKeySettings:
		p.keys.notice(event.Key)
	case db.TopicAll:
		p.resyncs.Add(1)
	default:
		return
	}
	p.signals.Add(1)
}

// CacheBytes returns the size of the bodies in memory.
func (p *Proxy) CacheBytes() int64 { return p.bodies.size() }

// Run hands the store what serving has counted, every second until the context ends.
func (p *Proxy) Run(ctx context.Context) {
	for work.Sleep(ctx, time.Second) {
		p.Flush(ctx)
	}
}

// Flush hands the store what serving has counted so far.
func (p *Proxy) Flush(ctx context.Context) {
	p.store.Tally.Count(tally.Tally{
		ReaderRequests: p.requests.Swap(0), ReaderNotModified: p.notModified.Swap(0), ReaderBytes: p.bytesSent.Swap(0),
	})
	if err := p.flushVisits(ctx); err != nil {
		p.log.Debug("could not record visits yet", "error", err)
	}
	if err := p.timer.flush(ctx, p.store); err != nil {
		p.log.Debug("could not record the times of visits yet", "error", err)
	}
	if err := p.keys.flush(ctx); err != nil {
		p.log.Debug("could not record the use of keys yet", "error", err)
	}
}

// Serves reports whether a path is one of the proxy's.
func Serves(path string) bool {
	return strings.HasPrefix(path, "/f/") || strings.HasPrefix(path, "/feed/") || strings.HasPrefix(path, "/k/") || path == "/feed"
}

// ServeHTTP routes by hand, on the target as it was sent: a router would clean
// and decode the feed's URL inside it.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.origins.grant(w, r) {
		return
	}
	var err error
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		err = refusal{http.StatusMethodNotAllowed, "feeds can only be read, with GET or HEAD"}
	} else if rest, ok := strings.CutPrefix(r.URL.Path, "/f/"); ok {
		err = p.serveAddress(w, r, rest)
	} else {
		err = p.serveURL(w, r)
	}
	if err != nil {
		p.refuse(w, r, err)
	}
}

// serveAddress answers what follows /f/.
func (p *Proxy) serveAddress(w http.ResponseWriter, r *http.Request, rest string) error {
	address, part, _ := strings.Cut(rest, "/")
	x := exchange{w: w, r: r, now: p.now(), signals: p.signals.Load(), part: part}
	if part == "" && r.URL.RawQuery != "" {
		asked, err := parseParams(r.URL.RawQuery, x.now)
		if err != nil {
			return err
		}
		x.params = asked
	}
	if err := p.admitAddress(r.Context(), &x, address); err != nil {
		return err
	}
	return p.serve(&x)
}

// serveURL answers a request by the publisher's URL.
func (p *Proxy) serveURL(w http.ResponseWriter, r *http.Request) error {
	secret, typed, ok := splitTarget(r)
	if !ok {
		return errNoRoute
	}
	x := exchange{w: w, r: r, now: p.now(), signals: p.signals.Load()}
	key, err := p.authorise(r, secret)
	if err != nil {
		return err
	}
	key.noteUse()
	if parameters := ownParameters(typed); parameters != "" {
		x.params, err = parseParams(parameters, x.now)
		if err != nil {
			return err
		}
	}
	if err := p.admitURL(r.Context(), &x, typed, key); err != nil {
		return err
	}
	return p.serve(&x)
}

func (p *Proxy) serve(x *exchange) error {
	x.permit.key.noteUse()
	page, isArchive := strings.CutPrefix(x.part, "archive/")
	switch {
	case x.redirected():
		p.redirect(x)
		return nil
	case x.part == "":
		return p.serveFeed(x)
	case x.part == "original":
		return p.serveOriginal(x)
	case isArchive:
		return p.serveArchive(x, page)
	default:
		return errNoRoute
	}
}
