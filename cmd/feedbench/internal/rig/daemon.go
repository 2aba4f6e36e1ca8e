package rig

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A Daemon is one feedweir node. It keeps its address and its data across restarts.
type Daemon struct {
	*Process
	Client
	Address string
	Binary  string
	// Flags are added to the defaults, from the next start on.
	Flags []string

	rig  *Rig
	data string
}

// Daemon prepares a node that may fetch from loopback.
func (r *Rig) Daemon(flags ...string) (*Daemon, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	data, err := os.MkdirTemp(r.dir, "data-")
	return &Daemon{Client: r.Client(), Address: address, Binary: r.Binary, Flags: flags, rig: r, data: data}, err
}

// URL returns the address of one of the node's paths.
func (d *Daemon) URL(path string) string { return "http://" + d.Address + path }

// Launch starts the node, and does not wait for it.
func (d *Daemon) Launch() (err error) {
	cmd := exec.Command(d.Binary, append([]string{"--listen", d.Address, "--allow-net", "127.0.0.0/8"}, d.Flags...)...)
	// The caller's own settings must not point the node at a real database or proxy.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(setting), "=")
		return strings.HasPrefix(name, "FEEDWEIR_") || strings.HasSuffix(name, "_PROXY")
	})
	cmd.Dir = d.data // the default --data is relative
	d.Process, err = d.rig.Start(cmd, os.Kill)
	return err
}

// Start starts the node, and waits until it is ready.
func (d *Daemon) Start(ctx context.Context) error {
	if err := d.Launch(); err != nil {
		return err
	}
	return d.Await(ctx, func() error {
		_, err := d.Get(ctx, d.URL("/readyz"), http.StatusOK)
		return err
	})
}

// Disk returns the space that the node's own files take.
func (d *Daemon) Disk() (total int64) {
	_ = filepath.Walk(d.data, func(_ string, file fs.FileInfo, err error) error {
		if err == nil { // compaction removes files as we go
			total += allocated(file)
		}
		return nil
	})
	return total
}
