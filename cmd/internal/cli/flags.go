package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/alecthomas/kong"

	"feedweir/poller/schedule"
	"feedweir/proxy"
)

func flagGroups() []kong.Group {
	return []kong.Group{
		{Key: "serving", Title: "Serving:"}, {Key: "storage", Title: "Storage:"},
		{Key: "polling", Title: "Polling:"}, {Key: "logging", Title: "Logging:"},
	}
}

// storeFlags choose the store. Every command that opens it has them.
type storeFlags struct {
	Data     string `group:"storage" default:"feedweir-data" placeholder:"DIR" help:"Folder of the embedded store (default ${default})."`
	Database string `group:"storage" placeholder:"URL" help:"A postgres:// URL, to use PostgreSQL instead. Several nodes may share one."`
}

type serveCmd struct {
	Listen        listenAddress `group:"serving" default:"127.0.0.1:8080" help:"HOST:PORT or unix:PATH to listen on."`
	PublicURL     publicURL     `group:"serving" name:"public-url" placeholder:"URL" help:"How hubs and readers reach us. Setting it turns WebSub on, both ways."`
	Access        string        `group:"serving" enum:",open,key" default:"" placeholder:"open|key" help:"Who may use /feed. The default is open on a loopback listener with no public URL, else key."`
	AdminPassword string        `group:"serving" placeholder:"PASSWORD" help:"Sets or resets the password of the admin page and the API. Without it, one is made and printed on first start."`
	TrustedProxy  []network     `group:"serving" placeholder:"CIDR" help:"Networks whose forwarding headers are believed (default loopback). Repeatable."`
	EnrolLimit    int           `group:"serving" default:"1000" help:"New feeds that one reader key may add in an hour."`
	CacheSize     byteSize      `group:"serving" default:"256MiB" help:"Memory for response bodies."`
	Deltas        bool          `group:"serving" default:"true" negatable:"" help:"Answer A-IM: feed with 226 and only the new entries."`
	CORS          []string      `group:"serving" name:"cors" placeholder:"ORIGIN" help:"Origins whose web pages may read feeds, such as https://app.example, or * for all. Repeatable."`

	Store            storeFlags `embed:""`
	MaxFeeds         int        `group:"storage" default:"250000" help:"Most feeds to hold."`
	Retention        duration   `group:"storage" default:"90d" help:"How long entries that left their feed are kept."`
	MaintenanceEvery duration   `group:"storage" default:"10h" help:"Mean time between maintenance passes, which start at random."`
	BackupDir        string     `group:"storage" placeholder:"DIR" help:"Write a backup here in each maintenance pass, and keep the last five. Without it, the embedded store keeps two in its own folder."`
	Backups          bool       `group:"storage" default:"true" negatable:"" help:"Write backups in maintenance passes, and before an upgrade."`

	Strategy          string    `group:"polling" default:"auto" help:"auto, fixed, average, backoff, aimd, first-post, active-average or histogram."`
	Eagerness         float64   `group:"polling" default:"1" help:"Trades requests for freshness: 2 makes auto poll about twice as often."`
	MinInterval       duration  `group:"polling" default:"15m" help:"Least time between polls of a feed."`
	MaxInterval       duration  `group:"polling" default:"24h" help:"Most time between polls of a feed, unless its host asks for more."`
	HostGap           duration  `group:"polling" default:"1s" help:"Least time between requests to one host."`
	IdleAfter         duration  `group:"polling" default:"90d" help:"Stop polling a feed that nobody has read for this long; 0 for never."`
	AlertAfter        duration  `group:"polling" default:"3d" help:"How long a feed fails before feed.failing is announced."`
	MaxFeedSize       byteSize  `group:"polling" default:"64MiB" help:"Largest document, polled or pushed, after decompression."`
	FetchTimeout      duration  `group:"polling" default:"15s" help:"Longest stall in a fetch. A whole fetch may take eight times this."`
	AllowNet          []network `group:"polling" placeholder:"CIDR" help:"Private networks that feeds, hubs and subscribers may be on. Repeatable."`
	OutboundProxy     string    `group:"polling" placeholder:"URL" help:"An http, https or socks5 proxy for every outbound request."`
	Contact           string    `group:"polling" placeholder:"ADDRESS" help:"A URL or e-mail address for publishers, sent in the User-Agent (default the public URL)."`
	ReportSubscribers bool      `group:"polling" default:"true" negatable:"" help:"Tell publishers roughly how many readers a feed has."`
	Audit             bool      `group:"polling" default:"true" negatable:"" help:"Once a week, test a feed that only answers 304 with an unconditional request."`
	List              []string  `group:"polling" sep:"none" placeholder:"FILE" help:"An OPML or text file whose feeds are kept in a folder of its name, as it changes. Repeatable."`

	LogLevel  slog.Level `group:"logging" default:"info" help:"debug, info, warn or error."`
	LogFormat string     `group:"logging" enum:"text,json" default:"text" help:"text or json."`

	DebugListen string `group:"logging" placeholder:"HOST:PORT" help:"Serve Go's profiles at /debug/pprof/ on this loopback address."`
}

// Validate is called by kong, once the flags are parsed.
func (c *serveCmd) Validate() error {
	if _, err := schedule.ParseStrategy(c.Strategy); err != nil {
		return fmt.Errorf("--strategy: %w", err)
	}
	for _, flag := range []struct {
		name  string
		value float64
	}{
		{"--min-interval", float64(c.MinInterval)}, {"--maintenance-every", float64(c.MaintenanceEvery)},
		{"--fetch-timeout", float64(c.FetchTimeout)}, {"--max-feed-size", float64(c.MaxFeedSize)},
		{"--max-feeds", float64(c.MaxFeeds)}, {"--enrol-limit", float64(c.EnrolLimit)}, {"--eagerness", c.Eagerness},
		{"--alert-after", float64(c.AlertAfter)},
	} {
		if !(flag.value > 0) {
			return fmt.Errorf("%s must be more than zero", flag.name)
		}
	}
	for _, origin := range c.CORS {
		if err := proxy.CheckOrigin(origin); err != nil {
			return fmt.Errorf("--cors: %w", err)
		}
	}
	if c.MinInterval > c.MaxInterval {
		return fmt.Errorf("--min-interval (%s) is longer than --max-interval (%s)", time.Duration(c.MinInterval), time.Duration(c.MaxInterval))
	}
	if c.MaxFeedSize > 1<<30 {
		return errors.New("--max-feed-size may be 1GiB at most")
	}
	return nil
}

func (c *serveCmd) access() proxy.Access {
	switch {
	case c.Access == "open":
		return proxy.AccessOpen
	case c.Access == "" && c.PublicURL == "" && c.Listen.isLoopback():
		return proxy.AccessLocal
	default:
		return proxy.AccessKey
	}
}

func (c *serveCmd) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
