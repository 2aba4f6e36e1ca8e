package rig

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// An Engine is where a cluster keeps its data.
type Engine string

// The engines, as flags name them.
const (
	Badger   Engine = "badger"
	Postgres Engine = "postgres"
)

// A Cluster is the nodes that share a store.
type Cluster struct {
	Nodes []*Daemon

	rig      *Rig
	database *database // nil on Badger
}

// Cluster starts one node, and its database if it needs one.
func (r *Rig) Cluster(ctx context.Context, engine Engine, flags ...string) (*Cluster, error) {
	node, err := r.Daemon(flags...)
	if err != nil {
		return nil, err
	}
	return r.cluster(ctx, engine, node)
}

// WebSubCluster is Cluster with WebSub on. The first node is at the public URL.
func (r *Rig) WebSubCluster(ctx context.Context, engine Engine, flags ...string) (*Cluster, error) {
	node, err := r.Daemon(flags...)
	if err != nil {
		return nil, err
	}
	node.Flags = slices.Concat(flags, []string{"--public-url", node.URL(""), "--access=open"})
	return r.cluster(ctx, engine, node)
}

// RestoredCluster is Cluster, with the data of a backup.
func (r *Rig) RestoredCluster(ctx context.Context, engine Engine, backup string, flags ...string) (*Cluster, error) {
	node, err := r.Daemon(flags...)
	if err != nil {
		return nil, err
	}
	node.backup = backup
	return r.cluster(ctx, engine, node)
}

func (r *Rig) cluster(ctx context.Context, engine Engine, first *Daemon) (c *Cluster, err error) {
	c = &Cluster{rig: r}
	if engine == Postgres {
		if c.database, err = r.startPostgres(ctx); err != nil {
			return nil, err
		}
	}
	return c, c.add(ctx, first)
}

// Spread makes a cluster of three if its engine allows that, and reports whether it did.
func (c *Cluster) Spread(ctx context.Context) (bool, error) {
	if c.database == nil {
		return false, nil
	}
	for range 2 {
		node, err := c.rig.Daemon(c.Nodes[0].Flags...)
		if err == nil {
			err = c.add(ctx, node)
		}
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (c *Cluster) add(ctx context.Context, node *Daemon) error {
	if c.database != nil {
		node.database = c.database.url
	}
	if node.backup != "" {
		if err := node.run("restore", node.backup); err != nil {
			return err
		}
	}
	c.Nodes = append(c.Nodes, node)
	return node.Start(ctx)
}

// Node returns the nodes in turn, as a load balancer would.
func (c *Cluster) Node(turn int) *Daemon { return c.Nodes[turn%len(c.Nodes)] }

func (c *Cluster) String() string {
	switch {
	case c.database == nil:
		return "Badger"
	case len(c.Nodes) == 1:
		return "PostgreSQL, 1 node"
	default:
		return fmt.Sprintf("PostgreSQL, %d nodes", len(c.Nodes))
	}
}

// Backup kills every node, and then writes a backup.
func (c *Cluster) Backup(file string) error {
	c.Kill()
	return c.Nodes[0].run("backup", file)
}

// Kill kills every node.
func (c *Cluster) Kill() {
	for _, node := range c.Nodes {
		node.Kill()
	}
}

// CPU returns the processor time of the running nodes and of their database.
func (c *Cluster) CPU() (total time.Duration) {
	for _, node := range c.Nodes {
		total += node.CPU()
	}
	if c.database != nil {
		total += c.database.CPU()
	}
	return total
}

// Disk returns the space that the data takes. PostgreSQL's empty catalogues and its log, whose size is a setting, are left out.
func (c *Cluster) Disk() int64 {
	if c.database == nil {
		return diskUse(c.Nodes[0].data)
	}
	return diskUse(c.database.tables) - c.database.empty
}

type database struct {
	*Process
	url    string
	tables string
	empty  int64
}

// startPostgres runs a server with its default settings, which only listens on a socket in its private folder.
func (r *Rig) startPostgres(ctx context.Context) (*database, error) {
	initdb, err := Find("initdb")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL's %w; --engines=badger leaves it out", err)
	}
	dir, err := os.MkdirTemp("", "feedbench-postgres-")
	if err != nil {
		return nil, err
	}
	r.Defer(func() { os.RemoveAll(dir) })
	create := exec.CommandContext(ctx, initdb, "-D", dir, "-U", "bench", "--auth=trust", "--no-sync", "--no-locale")
	serve := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-k", dir, "-c", "listen_addresses=")
	create.Dir, serve.Dir = dir, dir
	if err := avoidRoot(dir, create, serve); err != nil {
		return nil, err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	d := &database{url: "postgres:///postgres?user=bench&port=5432&host=" + url.QueryEscape(dir), tables: filepath.Join(dir, "base")}
	d.empty = diskUse(d.tables)
	if d.Process, err = r.Start(serve, syscall.SIGQUIT); err != nil {
		return nil, err
	}
	return d, d.AwaitLog(ctx, "ready to accept connections")
}

// avoidRoot hands a folder and commands to nobody, as PostgreSQL refuses to run as root.
func avoidRoot(dir string, commands ...*exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, err1 := strconv.Atoi(nobody.Uid)
	gid, err2 := strconv.Atoi(nobody.Gid)
	for _, cmd := range commands {
		runAs(cmd, uid, gid)
	}
	return errors.Join(err1, err2, os.Chown(dir, uid, gid))
}
