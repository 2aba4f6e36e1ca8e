package service

import (
	"context"
	"log/slog"
	"time"

	"feedweir/poller/fulltext"
	"feedweir/store"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/push"
)

// Config is how the daemon is set up, as far as the operator's side needs to know.
type Config struct {
	// PublicURL has no trailing slash, and may be empty. Requests arrive with
	// its path stripped; links, redirects and cookies get it back.
	PublicURL string
	Version   string
	// KeysNeeded says that readers need a key for /feed.
	KeysNeeded bool
	// OpenAccess says that /feed tells the operator's address of a public feed to anybody.
	OpenAccess bool

	HostGap, MinInterval, MaxInterval time.Duration

	// ListFiles are the paths of lists that stay in force.
	ListFiles []string
	// Backups describes those that the daemon makes by itself. It may be nil.
	Backups func() Backups

	Log *slog.Logger // nil for none
}

// A Poller fetches feeds and plans their polls. In the daemon it is a poller.Poller.
type Poller interface {
	Strategies() []string
	CheckSettings(feeds.Settings) error
	Configure(ctx context.Context, id string, change func(*feeds.Settings) error) (feeds.Feed, error)
	Resume(ctx context.Context, id string) (feeds.Feed, error)
	FetchNow(ctx context.Context, id string) (feeds.Feed, error)
	Plan(feeds.Feed, feeds.Journal) feeds.Plan
	ChangeAddress(ctx context.Context, id string, to feeds.Address, change func(*feeds.Settings) error) (feeds.Feed, error)
	CheckHostSettings(feeds.HostSettings) error
	ConfigureHost(ctx context.Context, name string, change func(*feeds.HostSettings) error) (feeds.HostSettings, error)
	FetchPage(ctx context.Context, url string, options feeds.Request, limit int64) ([]byte, document.Source, error)
	Discover(ctx context.Context, url string, options feeds.Request) ([]document.Candidate, error)
}

// Maintainer runs the store's clean-up.
type Maintainer interface {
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
	Maintenance Maintainer
	Webhooks    WebhookSender
	FullText    ArticleFetcher
}

// An ArticleFetcher gets entries' pages. In the daemon it is a fulltext.Fetcher.
type ArticleFetcher interface {
	Preview(ctx context.Context, feedID, selector string) (fulltext.Preview, error)
}

// WebhookSender reaches receivers. In the daemon it is a webhook.Sender.
type WebhookSender interface {
	// CheckURL refuses an address with a *feeds.Failure.
	CheckURL(ctx context.Context, address string) error
	Test(ctx context.Context, id string) (push.WebhookAttempt, error)
}
