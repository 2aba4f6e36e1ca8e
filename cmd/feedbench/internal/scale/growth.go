package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// Growth holds the flags of the benchmarks of few feeds.
type Growth struct {
	Idle      time.Duration `default:"5s" help:"How long the daemon with 100 feeds is left alone."`
	Documents []int         `default:"1,4,16,60" help:"Sizes of one document, in MiB."`
	Returning int           `default:"250" help:"Readers that return at once, each from a version of its own."`
	EntrySize int           `default:"20000" help:"Bytes in each entry of their feed."`
}

// Run prints the tables of idling, of a document's size and of returning readers.
func (g Growth) Run(ctx context.Context, r *rig.Rig) error {
	if g.Idle <= 0 || slices.ContainsFunc(slices.Concat(g.Documents, []int{g.Returning, g.EntrySize}), func(n int) bool { return n < 1 }) {
		return errors.New("every number and time must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	for _, part := range []struct {
		table   *report.Table
		measure func(context.Context, *rig.Rig, rig.Engine, *synth.Library, *report.Table) error
	}{
		{report.NewTable("Idle with 100 feeds", fmt.Sprintf("Each feed is read once; then the node is left alone for %s.", g.Idle),
			"store", "anonymous memory"), g.idle},
		{report.NewTable("Growth in one document's size", "A fresh node fetches, stores and serves one podcast feed, with gzip.",
			"store", "document", "first request", "CPU a MiB", "peak memory"), g.documents},
		{report.NewTable("Returning readers", fmt.Sprintf("Each has another ETag of a feed of %d entries, and reads with gzip until it has all that it missed.", returningWindow),
			"store", "readers", "until all are served", "peak memory"), g.returning},
	} {
		r.Say("%s", part.table.Title)
		if err := r.PerEngine(func(r *rig.Rig, engine rig.Engine) error { return part.measure(ctx, r, engine, library, part.table) }); err != nil {
			return err
		}
		part.table.Print(r.Tables)
	}
	return nil
}

func (g Growth) idle(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, table *report.Table) error {
	const feeds = 100
	publisher, err := world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Shape: library.Typical})
	if err != nil {
		return err
	}
	cluster, err := r.Cluster(ctx, engine)
	if err != nil {
		return err
	}
	err = rig.Each(ctx, feeds, 8, func(feed int) error {
		_, err := cluster.Nodes[0].Enrol(ctx, publisher.URL(feed))
		return err
	})
	rig.Sleep(ctx, g.Idle)
	table.Add(cluster.String(), report.Bytes(cluster.Nodes[0].Memory()))
	return errors.Join(err, cluster.Nodes[0].Exited())
}

func (g Growth) documents(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, table *report.Table) error {
	publisher, err := world.Publish(r, world.Plan{Feeds: len(g.Documents), Hosts: len(g.Documents), Shape: func(n int) synth.Feed {
		return library.Podcast(n, g.Documents[n]<<20)
	}})
	if err != nil {
		return err
	}
	cluster, err := r.Cluster(ctx, engine)
	if err != nil {
		return err
	}
	node := cluster.Nodes[0]
	for n, size := range g.Documents {
		node.Kill()
		if err := node.Start(ctx); err != nil {
			return err
		}
		peak := node.WatchMemory()
		sent := publisher.Sent()
		cpu := cluster.CPU()
		began := time.Now()
		_, err := node.Enrol(ctx, publisher.URL(n))
		took := time.Since(began)
		table.Add(cluster.String(), report.Bytes(publisher.Sent()-sent), report.Time(took),
			report.Time((cluster.CPU()-cpu)/time.Duration(size)), report.Bytes(peak()))
		if err != nil {
			return err
		}
	}
	return nil
}
