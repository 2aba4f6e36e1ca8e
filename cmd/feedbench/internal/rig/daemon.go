package rig

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Daemon is one feedweir node. It keeps its address and its data across restarts.
type Daemon struct {
	*Process
	Client
	Address string
	Binary  string
	// Flags are added to the defaults, from the next start on.
	Flags []string
	// Extra are the user's own, which come last.
	Extra []string

	rig            *Rig
	data, database string
	backup         string // to restore before the first start
}

// Daemon prepares a node that may fetch from loopback.
func (r *Rig) Daemon(flags ...string) (*Daemon, error) {
	address, err := r.FreeAddress()
	if err != nil {
		return nil, err
	}
	data, err := os.MkdirTemp(r.dir, "data-")
	return &Daemon{Client: r.Client(), Address: address, Binary: r.Binary, Flags: flags, Extra: r.DaemonFlags, rig: r, data: data}, err
}

// URL returns the address of one of the node's paths.
func (d *Daemon) URL(path string) string { return "http://" + d.Address + path }

// store returns the default --data.
func (d *Daemon) store() string { return filepath.Join(d.data, "feedweir-data") }

// command returns one of the binary's commands, set up to use the node's store.
func (d *Daemon) command(args ...string) *exec.Cmd {
	cmd := exec.Command(d.Binary, args...)
	// The caller's own settings must not point the node at a real database or proxy.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasPrefix(name, "FEEDWEIR_") || strings.HasPrefix(name, "PG") || strings.HasSuffix(name, "_PROXY")
	})
	if d.database != "" {
		cmd.Env = append(cmd.Env, "FEEDWEIR_DATABASE="+d.database)
	}
	cmd.Env = append(cmd.Env, "STEPPED_CLOCK="+d.rig.Path("clock"))
	cmd.Dir = d.data // the default --data is relative
	return cmd
}

func (d *Daemon) run(args ...string) error {
	if output, err := d.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", args[0], err, output)
	}
	return nil
}

// Launch starts the node, and does not wait for it.
func (d *Daemon) Launch() error {
	flags := slices.Concat([]string{"--listen", d.Address, "--allow-net", "127.0.0.0/8"}, d.Flags, d.Extra)
	process, err := d.rig.Start(d.command(flags...), os.Kill)
	if err == nil {
		d.Process = process
	}
	return err
}

// Start starts the node, and waits until it is ready.
func (d *Daemon) Start(ctx context.Context) error {
	if err := d.Launch(); err != nil {
		return err
	}
	return d.AwaitReady(ctx)
}

// AwaitReady waits until the node and its store answer.
func (d *Daemon) AwaitReady(ctx context.Context) error {
	return d.Await(ctx, func() error {
		_, err := d.Get(ctx, d.URL("/readyz"), http.StatusOK)
		return err
	})
}

// Enrol reads a feed by its publisher's URL, and returns its canonical path.
func (d *Daemon) Enrol(ctx context.Context, feedURL string) (path string, err error) {
	reply, err := d.Get(ctx, d.URL("/feed/"+feedURL), http.StatusOK, "Accept-Encoding", "gzip")
	return reply.Link("canonical"), err
}

// SetClock puts the clock of the rig's nodes ahead of the machine's, or behind it.
func (r *Rig) SetClock(ahead time.Duration) error {
	next := r.Path("clock.new")
	if err := os.WriteFile(next, []byte(ahead.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(next, r.Path("clock"))
}
