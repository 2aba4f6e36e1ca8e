// Package scale measures how feedweir's costs grow: in feeds, in one document's size, and in history.
package scale

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// mostHosts is enough that the gap of a second at each does not set the rate of polls.
const mostHosts = 5000

// Options are the flags of the benchmark of many feeds.
type Options struct {
	Sizes        []int         `default:"1000,10000,100000" help:"Numbers of feeds."`
	Small        bool          `help:"Give each feed three short entries, so that a million fit a small disk."`
	OutageUpTo   int           `default:"100000" help:"Past this size there is no outage, as making every feed overdue takes too long."`
	RestoreAbove int           `default:"10000" help:"Past this size, the second engine gets a backup of the first, which is quicker than enrolling again."`
	Restarts     int           `default:"3" help:"Restarts, and outages, at each size."`
	Window       time.Duration `default:"3s" help:"How long polls are counted after each."`
	Other        string        `type:"existingfile" placeholder:"BINARY" help:"A second build of feedweir, which takes turns in the outages."`
}

// A run is one size and one build, on each engine in turn.
type run struct {
	Options
	label     string // follows the store's name
	feeds     int
	publisher *world.Publisher
	cluster   *rig.Cluster
	traffic   *traffic
	backup    string // of the first engine, if the second is to restore it

	enrolment, pages, polling *report.Table
}

// Run prints the tables of enrolment, of pages and of polling.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Restarts < 1 || o.Window <= 0 || len(o.Sizes) == 0 || slices.Min(o.Sizes) < 1 {
		return errors.New("--sizes, --restarts and --window must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	enrolment := report.NewTable("Scale: enrolment",
		fmt.Sprintf("64 readers ask once for every feed, on up to %s hosts; default flags but for --max-feeds. CPU includes the database's; memory is the node's anonymous peak.", report.Count(mostHosts)),
		"store", "feeds", "documents", "feeds a second", "CPU a feed", "memory", "disk")
	pages := report.NewTable("Scale: restarts and pages",
		fmt.Sprintf("The node is killed and started %d times, and each page is loaded %d times. Median (range).", o.Restarts, pageSamples),
		"store", "feeds", "start to first feed", "overview", "list", "metrics", "search that finds one", "that finds all, by newest")
	polling := report.NewTable("Scale: after an outage",
		fmt.Sprintf("Every node is killed, and started again with every feed overdue. Median (range) of %d outages; 304s are counted at the publisher for %s.", o.Restarts, o.Window),
		"store", "feeds", "start to first feed", "unchanged polls a second", "× the other", "CPU a poll", "memory a node", "closest requests at one host")
	defer polling.Print(r.Tables)
	defer pages.Print(r.Tables)
	defer enrolment.Print(r.Tables)
	for _, feeds := range o.Sizes {
		x := &run{Options: o, feeds: feeds, traffic: newTraffic(min(feeds, mostHosts)), enrolment: enrolment, pages: pages, polling: polling}
		if err := r.Within(func(r *rig.Rig) error { return x.measure(ctx, r, library) }); err != nil {
			return err
		}
	}
	return nil
}

func (x *run) measure(ctx context.Context, r *rig.Rig, library *synth.Library) (err error) {
	shape := library.Typical
	if x.Small {
		shape = func(number int) synth.Feed { return library.Feed(number, 3, 300) }
	}
	x.publisher, err = world.Publish(r, world.Plan{Feeds: x.feeds, Hosts: min(x.feeds, mostHosts), Shape: shape, Heard: x.traffic.note})
	if err != nil {
		return err
	}
	other := *x
	other.label = ", the other"
	return r.PerEngine(func(own *rig.Rig, engine rig.Engine) error {
		if x.Other == "" {
			return measureOn(ctx, r, engine, []*run{x}, own)
		}
		settings := own.Settings
		settings.Binary = x.Other
		settings.DaemonFlags = nil
		return settings.Within(func(theirs *rig.Rig) error { return measureOn(ctx, r, engine, []*run{x, &other}, own, theirs) })
	})
}

// measureOn measures each build on its own rig. Backups go to the rig r, which outlasts those.
func measureOn(ctx context.Context, r *rig.Rig, engine rig.Engine, builds []*run, rigs ...*rig.Rig) error {
	x := builds[0]
	for i, build := range builds {
		r.Say("%s feeds on %s%s", report.Count(x.feeds), engine, build.label)
		if err := build.fill(ctx, rigs[i], engine); err != nil {
			return err
		}
		build.cluster.Kill()
	}
	if x.feeds > x.OutageUpTo {
		return nil
	}
	r.Say("polling")
	if err := recoverByTurns(ctx, builds); err != nil {
		return err
	}
	spread, err := x.cluster.Spread(ctx)
	if spread {
		err = recoverByTurns(ctx, builds[:1])
	}
	if x.feeds <= x.RestoreAbove || engine == r.Engines[len(r.Engines)-1] {
		return err
	}
	for _, build := range builds {
		build.backup = r.Path("backup" + build.label)
		err = errors.Join(err, build.cluster.Backup(build.backup))
	}
	return err
}

func (x *run) store() string { return x.cluster.String() + x.label }

// fill starts a cluster that holds every feed, and polls each as often as it can.
func (x *run) fill(ctx context.Context, r *rig.Rig, engine rig.Engine) (err error) {
	if x.backup != "" {
		x.cluster, err = r.RestoredCluster(ctx, engine, x.backup, trial.Restless()...)
		return err
	}
	x.cluster, err = r.Cluster(ctx, engine, trial.NoMaintenance, fmt.Sprint("--max-feeds=", x.feeds))
	if err != nil {
		return err
	}
	if err := x.enrol(ctx); err != nil {
		return err
	}
	if err := x.browse(ctx); err != nil || x.feeds > x.OutageUpTo {
		return err
	}
	r.Say("making every feed overdue")
	return trial.MakeRestless(ctx, x.cluster.Nodes[0])
}

func (x *run) enrol(ctx context.Context) error {
	node := x.cluster.Nodes[0]
	peak := node.WatchMemory()
	began := time.Now()
	before := x.cluster.CPU()
	sent := x.publisher.Sent()
	defer peak()
	err := rig.Each(ctx, x.feeds, 64, func(feed int) error {
		_, err := node.Get(ctx, node.URL("/feed/"+x.publisher.URL(feed)), http.StatusOK)
		return err
	})
	if err != nil {
		return err
	}
	x.enrolment.Add(x.store(), report.Count(x.feeds), report.Bytes(x.publisher.Sent()-sent),
		report.Count(float64(x.feeds)/time.Since(began).Seconds()), report.Time((x.cluster.CPU()-before)/time.Duration(x.feeds)),
		report.Bytes(peak()), report.Bytes(x.cluster.Disk()))
	return nil
}

func awaitFeed(ctx context.Context, node *rig.Daemon, feedURL string) error {
	err := node.AwaitPort(ctx, node.Address)
	if err == nil {
		_, err = node.Get(ctx, node.URL("/feed/"+feedURL), http.StatusOK)
	}
	return err
}
