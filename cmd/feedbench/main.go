// Feedbench measures a feedweir binary: beside nginx and Varnish, at scale, and
// under faults. It only ever talks to processes that it starts, on loopback.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/serving"
)

type commands struct {
	Binary string `type:"existingfile" help:"The feedweir to measure. By default it is built from this repository."`
	Seed   uint64 `default:"1" help:"Seed of the feeds, the requests and the faults."`

	Serve serving.Options `cmd:"" help:"Race nginx, Varnish and a bare handler under wrk."`
	Bare  serving.Bare    `cmd:"" hidden:""`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "feedbench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, tables, progress io.Writer) error {
	var flags commands
	parser, err := kong.New(&flags, kong.Name("feedbench"), kong.Writers(tables, progress),
		kong.Description("Measures feedweir on loopback, and prints Markdown tables."), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	if command.Selected().Hidden {
		return command.Run()
	}
	settings := rig.Rig{Binary: flags.Binary, Seed: flags.Seed, Tables: tables, Progress: progress}
	return settings.Within(func(r *rig.Rig) error {
		if r.Binary == "" {
			if err := r.Build(ctx); err != nil {
				return err
			}
		}
		return command.Run(r)
	})
}
