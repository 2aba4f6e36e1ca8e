package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"feedweir/poller"
	"feedweir/poller/fulltext"
	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/proxy"
	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/postgres"
	"feedweir/web"
	"feedweir/websub"
	"feedweir/websub/webhook"
)

// A daemon is the program's parts, wired together.
type daemon struct {
	flags *serveCmd
	log   *slog.Logger

	store       *store.Store
	client      *upstream.Client
	front       front
	poller      *poller.Poller
	proxy       *proxy.Proxy
	websub      *websub.Service // nil without a public URL
	webhooks    *webhook.Sender
	web         *web.Server
	fullText    *fulltext.Fetcher
	maintenance *maintenance
}

func (c *serveCmd) Run(ctx context.Context, con console) (err error) {
	d := &daemon{flags: c, log: c.logger(con.err), front: front{prefixes(c.TrustedProxy)}}
	d.client, err = upstream.New(upstream.Config{
		AllowNets: prefixes(c.AllowNet), MaxSize: int64(c.MaxFeedSize), Timeout: time.Duration(c.FetchTimeout),
		Version: version(), Contact: cmp.Or(c.Contact, string(c.PublicURL)), Proxy: c.OutboundProxy,
	})
	if err != nil {
		return err
	}
	defer d.client.Close()

	// Listening first makes early readers wait in the backlog, and not be refused.
	listener, err := c.Listen.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	retention := max(time.Duration(c.Retention), time.Nanosecond) // zero would ask for the store's default
	d.store, err = c.Store.open(ctx, store.Options{MaxFeeds: c.MaxFeeds, Retention: retention, Now: wallClock(), Log: d.log})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.store.Close()) }()
	if c.Backups && c.BackupDir != "" {
		if err := os.MkdirAll(c.BackupDir, 0o700); err != nil {
			return fmt.Errorf("--backup-dir: %w", err)
		}
	}
	if err := d.upgrade(ctx); err != nil {
		return fmt.Errorf("upgrade the store: %w", err)
	}
	if err := d.startClock(ctx); err != nil {
		return err
	}

	d.wire()
	defer d.proxy.Close()
	stopProfiles, err := d.serveProfiles()
	if err != nil {
		return err
	}
	defer stopProfiles()
	if err := d.wireAdmin(ctx, con); err != nil {
		return err
	}
	d.announce(listener)
	return d.serve(ctx, listener)
}

// open leaves the store of an earlier release as it is, so that release can go on with it.
func (f storeFlags) open(ctx context.Context, options store.Options) (*store.Store, error) {
	if f.Database != "" {
		return postgres.Open(ctx, f.Database, options)
	}
	return badgerdb.Open(f.Data, options)
}

// upgrade takes over an earlier release's store, after a backup if one can be made.
func (d *daemon) upgrade(ctx context.Context) error {
	if folder := d.flags.backupFolder(); d.store.Outdated() && folder.dir != "" {
		path, err := folder.addBeforeUpgrade(ctx, d.store)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			d.log.Warn("upgrading the store without a backup", "error", err)
		default:
			d.log.Info("backed up the store before upgrading it", "file", path)
		}
	}
	return d.store.Upgrade(ctx)
}

// startClock notes a restore before any reader is told a validator.
func (d *daemon) startClock(ctx context.Context) error {
	if err := d.store.DoubtClock(ctx); err != nil {
		return err
	}
	if err := d.store.SaveClock(ctx); !errors.Is(err, store.ErrDiskFull) {
		return err
	}
	return nil
}

func (d *daemon) wire() {
	c := d.flags
	d.poller = poller.New(d.store, d.client, poller.Config{
		Policy: schedule.Policy{
			Strategy: schedule.Strategy(c.Strategy), Eagerness: c.Eagerness,
			Min: time.Duration(c.MinInterval), Max: time.Duration(c.MaxInterval),
		},
		HostGap: time.Duration(c.HostGap), IdleAfter: time.Duration(c.IdleAfter),
		Audit: c.Audit, ReportAudience: c.ReportSubscribers, Pushes: c.PublicURL != "",
	}, d.log)
	d.proxy = proxy.New(d.store, proxy.Config{
		PublicURL: string(c.PublicURL), Access: c.access(), EnrolLimit: c.EnrolLimit,
		CacheSize: int64(c.CacheSize), IdleAfter: time.Duration(c.IdleAfter), Front: d.front,
		NoDeltas: !c.Deltas, CORS: strings.Join(c.CORS, ","),
	}, d.log)
	if c.PublicURL != "" {
		d.websub = websub.New(d.store, d.client, d.proxy, websub.Config{
			PublicURL: string(c.PublicURL), MaxPushSize: int64(c.MaxFeedSize), NudgeGap: time.Duration(c.MinInterval),
		}, d.log)
	}
	d.webhooks = webhook.New(d.store, d.client, d.log)
	d.fullText = fulltext.New(d.store, d.client, time.Duration(c.HostGap), d.log)
	d.maintenance = newMaintenance(d.store, c, d.log)
}

// announce logs what a person needs next.
func (d *daemon) announce(listener net.Listener) {
	base, route := cmp.Or(string(d.flags.PublicURL), localURL(listener)), "/feed/"
	if d.flags.access() == proxy.AccessKey {
		route = "/k/<key>/feed/"
	}
	d.log.Info("listening", "address", listener.Addr().String(), "version", version(), "websub", d.flags.PublicURL != "")
	d.log.Info("put any feed's URL after this address, and paste it into your reader", "like", base+route+"https://go.dev/blog/feed.atom")
	d.log.Info("the admin page", "url", base+"/admin/")
}

// serve runs until the context ends. Stopping is a courtesy to the requests
// under way: a kill at any point loses nothing that was acknowledged.
func (d *daemon) serve(ctx context.Context, listener net.Listener) error {
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	for _, part := range []func(context.Context){d.poller.Run, d.proxy.Run, d.web.Run, d.webhooks.Run, d.fullText.Run, d.maintenance.run, d.runTasks} {
		workers.Go(func() { part(working) })
	}
	workers.Go(func() { d.store.Views.FollowViews(working) })
	if d.websub != nil {
		workers.Go(func() { d.websub.Run(working) })
	}
	server := d.server()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
		d.log.Info("stopping")
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	server.Shutdown(brief)
	stopWork()
	workers.Wait()
	d.saveLastCounts(context.WithoutCancel(ctx))
	return err
}

func (d *daemon) saveLastCounts(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	d.proxy.Flush(ctx)
	if err := errors.Join(d.store.Tally.SaveCounts(ctx), d.store.SaveClock(ctx)); err != nil {
		d.log.Warn("could not save the last tallies", "error", err)
	}
}
