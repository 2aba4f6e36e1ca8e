// Package cli has the commands and flags, and wires the daemon together.
package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

const description = `A caching feed proxy: publishers see one polite client, and readers miss nothing.

Start it, then give your feed reader http://127.0.0.1:8080/feed/<feed URL>.`

// release is set by the linker in packaged builds.
var release string

type commands struct {
	Serve    serveCmd    `cmd:"" default:"withargs" help:"Run the proxy. This is the default."`
	Simulate simulateCmd `cmd:"" help:"Replay the polling strategies over traces or feed files, and score them."`
	Backup   backupCmd   `cmd:"" help:"Write a backup of everything. The daemon may be running."`
	Restore  restoreCmd  `cmd:"" help:"Load a backup into a new folder or an empty database."`
	Check    checkCmd    `cmd:"" help:"Verify the store, or a backup. The daemon may be running."`
	Import   importCmd   `cmd:"" help:"Add the feeds of an OPML file to the running daemon."`
	Export   exportCmd   `cmd:"" help:"Print the running daemon's feeds as OPML."`
	Adopt    adoptCmd    `cmd:"" help:"Move a feed reader's subscriptions to the running daemon, or back."`
	Events   eventsCmd   `cmd:"" help:"Print the running daemon's events as JSON lines."`
	Version  versionCmd  `cmd:"" help:"Print the version."`
}

// A console is where a command's output and its messages go.
type console struct{ out, err io.Writer }

// Main runs the command that the process was started with.
func Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	paceCollector()
	err := run(ctx, os.Args[1:], console{os.Stdout, os.Stderr})
	if err != nil {
		fmt.Fprintln(os.Stderr, "feedweir:", err)
		os.Exit(1)
	}
}

func newParser(con console) (*kong.Kong, error) {
	return kong.New(new(commands), kong.Name("feedweir"), kong.Description(description),
		kong.DefaultEnvars("FEEDWEIR"), kong.Writers(con.out, con.err), kong.ExplicitGroups(flagGroups()),
		kong.Help(help), kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}))
}

func run(ctx context.Context, args []string, con console) error {
	if len(args) == 1 && args[0] == "--version" {
		args = []string{"version"}
	}
	parser, err := newParser(con)
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see --help)", err)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(con)
}

// help follows the list of commands with the flags of the default one.
func help(options kong.HelpOptions, parsed *kong.Context) error {
	if err := kong.DefaultHelpPrinter(options, parsed); err != nil || parsed.Selected() != nil {
		return err
	}
	serve, err := kong.Trace(parsed.Kong, []string{"serve"})
	if err != nil {
		return err
	}
	fmt.Fprintln(parsed.Stdout)
	return kong.DefaultHelpPrinter(options, serve)
}

type versionCmd struct{}

func (versionCmd) Run(con console) error {
	_, err := fmt.Fprintln(con.out, "feedweir", version())
	return err
}

func version() string { return cmp.Or(release, buildVersion()) }
