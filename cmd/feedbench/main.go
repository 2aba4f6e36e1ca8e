// Feedbench measures a feedweir binary: beside nginx and Varnish, at scale, and
// under faults. It only ever talks to processes that it starts, on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"feedweir/cmd/feedbench/internal/compare"
	"feedweir/cmd/feedbench/internal/disk"
	"feedweir/cmd/feedbench/internal/events"
	"feedweir/cmd/feedbench/internal/keys"
	"feedweir/cmd/feedbench/internal/miniflux"
	"feedweir/cmd/feedbench/internal/push"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/scale"
	"feedweir/cmd/feedbench/internal/serving"
	"feedweir/cmd/feedbench/internal/soak"
	"feedweir/cmd/feedbench/internal/stress"
)

type commands struct {
	Binary     string       `type:"existingfile" help:"The feedweir to measure. By default it is built from this repository."`
	DaemonFlag []string     `sep:"none" placeholder:"FLAG" help:"A flag to add to it, such as --daemon-flag=--cache-size=1MiB. Repeatable."`
	Engines    []rig.Engine `default:"badger,postgres" enum:"badger,postgres" help:"The stores to measure, where that matters."`
	Seed       uint64       `default:"1" help:"Seed of the feeds, the requests and the faults."`

	All      everything        `cmd:"" default:"withargs" help:"Run all that follows but full-text, soak and compare, with any of their flags. This is the default."`
	Serve    serving.Options   `cmd:"" help:"Race nginx, Varnish and the floor under wrk."`
	Scale    scale.Options     `cmd:"" help:"Enrol and poll many feeds, and restart with all of them overdue."`
	Growth   scale.Growth      `cmd:"" help:"Idle with 100 feeds, fetch huge documents, and catch many readers up."`
	Push     push.Options      `cmd:"" help:"Time pushes on their way to subscribers."`
	Events   events.Options    `cmd:"" help:"Time pushes on their way to streams, and read the change log by cursor."`
	Keys     keys.Options      `cmd:"" help:"Have many keys follow the same feeds, and read them and their events."`
	Disk     disk.Options      `cmd:"" help:"Watch disk use over months of updates."`
	Stress   stress.Options    `cmd:"" help:"Add slow readers, stalled publishers, huge documents and idle connections."`
	Miniflux miniflux.Options  `cmd:"" help:"Have Miniflux and feedweir poll the same feeds."`
	FullText miniflux.FullText `cmd:"" help:"Have Miniflux and feedweir fetch the same articles, and score them."`
	Soak     soak.Options      `cmd:"" help:"Kill nodes at random, and check that nothing acknowledged is lost."`
	Compare  compare.Options   `cmd:"" help:"Measure what polls, reads and events cost, by turns with another feedweir."`
	Floor    serving.Floor     `cmd:"" hidden:""`
}

type everything struct {
	Serve    serving.Options  `embed:""`
	Scale    scale.Options    `embed:""`
	Growth   scale.Growth     `embed:""`
	Push     push.Options     `embed:""`
	Events   events.Options   `embed:"" prefix:"events-"`
	Keys     keys.Options     `embed:"" prefix:"keys-"`
	Disk     disk.Options     `embed:""`
	Stress   stress.Options   `embed:""`
	Miniflux miniflux.Options `embed:""`
}

// Run goes on past a part that fails.
func (e everything) Run(ctx context.Context, r *rig.Rig) (err error) {
	for _, part := range []func(context.Context, *rig.Rig) error{
		e.Serve.Run, e.Scale.Run, e.Growth.Run, e.Push.Run, e.Events.Run, e.Keys.Run, e.Disk.Run, e.Stress.Run, e.Miniflux.Run,
	} {
		if ctx.Err() == nil {
			err = errors.Join(err, r.Within(func(r *rig.Rig) error { return part(ctx, r) }))
		}
	}
	return err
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
	settings := rig.Settings{
		Binary: flags.Binary, DaemonFlags: flags.DaemonFlag, Engines: flags.Engines, Seed: flags.Seed, Tables: tables, Progress: progress,
	}
	return settings.Within(func(r *rig.Rig) error {
		if r.Binary == "" {
			tags := ""
			if command.Selected().Name == "soak" {
				tags = rig.SteppedClock
			}
			if err := r.Build(ctx, tags); err != nil {
				return err
			}
		}
		return command.Run(r)
	})
}
