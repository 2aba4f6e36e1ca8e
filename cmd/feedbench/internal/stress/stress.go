// Package stress loads feedweir with ill-behaved peers, and times the healthy feeds beside them.
package stress

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// healthyFeeds bounds the new feeds that one trial asks for.
const healthyFeeds = 4000

// Options are the flags of the stress benchmark.
type Options struct {
	Stresses        []string      `default:"none,idle,stalled,huge,slow,all" enum:"none,idle,stalled,huge,slow,all" help:"What to try, each on a fresh node."`
	SlowReaders     int           `default:"1000" help:"Readers that take huge documents at a trickle."`
	Stalled         int           `default:"2000" help:"Publishers that stall, each on a host of its own."`
	Huge            int           `default:"8" help:"Huge documents, all asked for at once."`
	HugeSize        int           `default:"32" help:"Their size in MiB."`
	IdleConnections int           `default:"5000" help:"Connections that are left idle."`
	Hold            time.Duration `default:"4s" help:"How long each stress lasts once it is in place."`
}

// A trial is one fresh node under some stresses.
type trial struct {
	Options
	rig     *rig.Rig
	library *synth.Library
	node    *rig.Daemon
	// hugePaths lists the huge documents, once they are enrolled.
	hugePaths []string
}

// A stress returns once it is in place, and lasts until the trial's rig ends.
type stress func(*trial, context.Context) error

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if min(o.SlowReaders, o.Stalled, o.Huge, o.HugeSize, o.IdleConnections) < 1 || o.Hold <= 0 {
		return errors.New("every number and time must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	table := report.NewTable("Healthy feeds under stress",
		fmt.Sprintf("A fresh node on Badger at default flags. While each stress builds up, and for %s more, one reader asks for new healthy feeds and then reads each again.", o.Hold),
		"stress", "peak memory", "cached read: median", "p99", "first fetch: median", "p99")
	defer table.Print(r.Tables)
	idle := (*trial).idleConnections
	stalled := (*trial).stalledPublishers
	huge := (*trial).hugeDocuments
	slow := (*trial).slowReaders
	rows := map[string]struct {
		name     string
		stresses []stress
	}{
		"none":    {"none", nil},
		"idle":    {report.Count(o.IdleConnections) + " idle connections", []stress{idle}},
		"stalled": {report.Count(o.Stalled) + " stalled publishers", []stress{stalled}},
		"huge":    {fmt.Sprintf("%d documents of %d MiB at once", o.Huge, o.HugeSize), []stress{huge}},
		"slow":    {report.Count(o.SlowReaders) + " slow readers of such documents", []stress{huge, slow}},
		"all":     {"all together", []stress{idle, huge, slow, stalled}},
	}
	for _, name := range o.Stresses {
		row := rows[name]
		r.Say("stress: %s", row.name)
		err := r.Within(func(r *rig.Rig) error {
			cells, err := (&trial{Options: o, rig: r, library: library}).run(ctx, row.stresses)
			if err == nil {
				table.Add(append([]string{row.name}, cells...)...)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
	}
	return nil
}

func (t *trial) run(ctx context.Context, stresses []stress) ([]string, error) {
	publisher, err := world.Publish(t.rig, world.Plan{Feeds: healthyFeeds, Hosts: healthyFeeds, Shape: t.library.Typical})
	if err != nil {
		return nil, err
	}
	cluster, err := t.rig.Cluster(ctx, rig.Badger)
	if err != nil {
		return nil, err
	}
	t.node = cluster.Nodes[0]
	peak := t.node.WatchMemory()
	defer peak()

	applied := make(chan error, 1)
	go func() {
		var err error
		for _, apply := range stresses {
			if err == nil {
				err = apply(t, ctx)
			}
		}
		rig.Sleep(ctx, t.Hold)
		applied <- err
	}()
	var reads, fetches []time.Duration
	for feed := 0; err == nil && feed < healthyFeeds && (feed == 0 || len(applied) == 0); feed++ {
		for _, times := range []*[]time.Duration{&fetches, &reads} {
			began := time.Now()
			_, failure := t.node.Get(ctx, t.node.URL("/feed/"+publisher.URL(feed)), http.StatusOK, "Accept-Encoding", "gzip")
			*times = append(*times, time.Since(began))
			err = errors.Join(err, failure)
			rig.Sleep(ctx, 10*time.Millisecond)
		}
	}
	cells := []string{""}
	for _, times := range [][]time.Duration{reads, fetches} {
		cells = append(cells, report.Time(report.Quantile(times, 0.5)), report.Time(report.Quantile(times, 0.99)))
	}
	err = errors.Join(err, <-applied, t.node.Exited())
	cells[0] = report.Bytes(peak())
	return cells, err
}
