// Package web is the operator's side: the admin pages, the JSON API and metrics.
//
// Each topic has one file, which holds what is done, and then the API's handler
// and the page's for it. Both show the same views, which never hold a secret.
package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"feedweir/store"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/web/internal/access"
)

// Config is how the daemon is set up, as far as the operator's side needs to know.
type Config struct {
	// PublicURL has no trailing slash, and may be empty. Requests arrive with
	// its path stripped; links, redirects and cookies get it back.
	PublicURL string
	Version   string
	// KeysNeeded says that readers need a key for /feed.
	KeysNeeded bool

	HostGap, MinInterval, MaxInterval time.Duration

	Log *slog.Logger // nil for none
}

// A Poller fetches feeds and plans their polls. In the daemon it is a poller.Poller.
type Poller interface {
	Strategies() []string
	CheckSettings(feeds.Settings) error
	Configure(ctx context.Context, id string, change func(*feeds.Settings) error) (feeds.Feed, error)
	Resume(ctx context.Context, id string) (feeds.Feed, error)
	FetchNow(ctx context.Context, id string) (feeds.Feed, error)
	FetchPage(ctx context.Context, url string, options feeds.Request, limit int64) ([]byte, document.Source, error)
}

// A Front sees through a trusted reverse proxy.
type Front interface {
	Client(*http.Request) netip.Addr
	// Origin is the scheme and host by which the request reached us.
	Origin(*http.Request) string
}

// Maintenance runs the store's clean-up.
type Maintenance interface {
	// Start begins a pass, unless one is running.
	Start() bool
	Running() bool
	// Last describes this process's last pass; at is zero if there was none.
	Last() (at time.Time, sweep store.Sweep, err error)
}

// A Proxy serves readers.
type Proxy interface {
	CacheBytes() int64
	// AddressOf reads a feed's address from what follows "/feed" in a reader's URL.
	AddressOf(typed string) (feeds.Address, error)
}

// Parts are the rest of the daemon.
type Parts struct {
	Store       *store.Store
	Poller      Poller
	Proxy       Proxy
	Front       Front
	Maintenance Maintenance
	Webhooks    Webhooks
}

// A Server answers /, /admin, /api and /metrics.
type Server struct {
	parts   Parts
	store   *store.Store
	config  Config
	log     *slog.Logger
	public  *url.URL // of Config.PublicURL
	gate    *access.Gate
	origins *http.CrossOriginProtection
	states  *recentCounts
	pages   *pages
	// followers counts the streams and long polls that are open.
	followers *atomic.Int64
	router    http.Handler
	// submissions has a func() (*heldReply, error) for each form that is acting, or just has.
	submissions *sync.Map
	turn        *semaphore.Weighted // of inTurn
}

// New returns a server. Nobody can log in before SetPassword, and imports wait for Run.
func New(parts Parts, config Config) (*Server, error) {
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	s := &Server{
		parts: parts, store: parts.Store, config: config, log: config.Log, public: public,
		gate: access.NewGate(parts.Store), origins: http.NewCrossOriginProtection(), submissions: new(sync.Map),
		followers: new(atomic.Int64), turn: semaphore.NewWeighted(1),
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	if config.PublicURL != "" {
		// A front that rewrites Host would otherwise make every form look foreign.
		if err := s.origins.AddTrustedOrigin(s.publicOrigin()); err != nil {
			return nil, fmt.Errorf("read the public URL: %w", err)
		}
	}
	s.states = &recentCounts{count: s.countStates}
	s.pages, s.router = newPages(s.prefix(), s.store.Now), s.routes()
	return s, nil
}

// SetPassword makes wanted the admin password, which ends all logins if it is a
// change. With an empty one it keeps the stored password, or if there is none
// makes one, and returns it this once.
func (s *Server) SetPassword(ctx context.Context, wanted string) (made string, err error) {
	return s.gate.Set(ctx, wanted)
}

func (s *Server) prefix() string { return s.public.EscapedPath() }

func (s *Server) publicOrigin() string { return s.public.Scheme + "://" + s.public.Host }

// base is what the addresses that we hand to readers begin with.
func (s *Server) base(r *http.Request) string {
	if s.config.PublicURL != "" {
		return s.config.PublicURL
	}
	return s.parts.Front.Origin(r)
}
