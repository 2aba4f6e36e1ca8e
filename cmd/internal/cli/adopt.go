package cli

import (
	"context"
	"fmt"

	"feedweir/cmd/internal/adopt"
)

type adoptCmd struct {
	Reader string      `arg:"" help:"miniflux, freshrss, newsboat, rss2email, sfeed or gpodder."`
	DryRun bool        `help:"Show the plan, and change nothing."`
	Undo   bool        `help:"Give the reader its publishers' URLs back. The daemon may be down."`
	From   string      `placeholder:"PLACE" help:"Miniflux's URL, or another reader's file or folder if it is not the usual one."`
	Cache  string      `placeholder:"FILE" help:"newsboat's cache or rss2email's data file, if it is not the usual one."`
	User   string      `placeholder:"NAME" help:"The FreshRSS user, if not the default one."`
	APIKey string      `name:"api-key" placeholder:"KEY" help:"An API key of Miniflux."`
	Daemon daemonFlags `embed:""`
}

func (c *adoptCmd) Run(ctx context.Context, con console) error {
	base, client := c.Daemon.client()
	job := adopt.Job{
		Location: adopt.Location{Reader: c.Reader, From: c.From, Cache: c.Cache, User: c.User, APIKey: c.APIKey},
		Daemon:   adopt.Daemon{URL: base, Client: client, Call: c.Daemon.call},
		Undo:     c.Undo,
		DryRun:   c.DryRun,
		Out:      con.out,
		Progress: con.err,
	}
	if err := job.Run(ctx); err != nil {
		return fmt.Errorf("adopt %s: %w", c.Reader, err)
	}
	return nil
}
