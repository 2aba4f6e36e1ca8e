package rig

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"
)

// An Engine is where a cluster keeps its data.
type Engine string

// The engines, as flags name them.
const (
	Badger   Engine = "badger"
	Postgres Engine = "postgres"
)

// Title names the engine in a table.
func (e Engine) Title() string {
	if e == Postgres {
		return "PostgreSQL"
	}
	return "Badger"
}

// A Cluster is the nodes that share a store.
type Cluster struct {
	Nodes []*Daemon
	// Password is the admin password that the first start made. A restored cluster has none.
	Password string

	rig      *Rig
	database *Database // nil on Badger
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
		c.database, err = r.Database(ctx)
		if err != nil {
			return nil, err
		}
	}
	if err := c.add(ctx, first); err != nil {
		return nil, err
	}
	// Choosing the password with a flag would add the time of its hash to every start.
	if printed := regexp.MustCompile(`Admin password: (\S+)`).FindSubmatch(first.Log()); printed != nil {
		c.Password = string(printed[1])
	}
	return c, nil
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
		node.database = c.database.URL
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

// Restore replaces the data of a cluster whose nodes are down.
func (c *Cluster) Restore(ctx context.Context, file string) error {
	var err error
	if c.database == nil {
		err = os.RemoveAll(c.Nodes[0].store())
	} else {
		err = c.database.clear(ctx)
	}
	if err != nil {
		return err
	}
	return c.Nodes[0].run("restore", file)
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

// Written returns the bytes that the running nodes and their database have written to disk.
func (c *Cluster) Written() (total int64) {
	for _, node := range c.Nodes {
		total += node.Written()
	}
	if c.database != nil {
		total += c.database.Written()
	}
	return total
}

// Logged returns the length of the store's logs. On Badger that falls when one is flushed.
func (c *Cluster) Logged(ctx context.Context) (int64, error) {
	if c.database == nil {
		return badgerLogs(c.Nodes[0].store())
	}
	return c.database.logged(ctx)
}

// Disk returns the space that the data takes.
func (c *Cluster) Disk() int64 {
	if c.database == nil {
		return diskUse(c.Nodes[0].data)
	}
	return c.database.Disk()
}
