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
}

// A run is one size, on each engine in turn.
type run struct {
	Options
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
		"store", "feeds", "start to first feed", "unchanged polls a second", "CPU a poll", "memory a node", "closest requests at one host")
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
	return r.PerEngine(func(own *rig.Rig, engine rig.Engine) error {
		r.Say("%s feeds on %s", report.Count(x.feeds), engine)
		if err := x.fill(ctx, own, engine); err != nil || x.feeds > x.OutageUpTo {
			return err
		}
		r.Say("polling")
		if err := x.recover(ctx); err != nil {
			return err
		}
		spread, err := x.cluster.Spread(ctx)
		if spread {
			err = x.recover(ctx)
		}
		if err != nil || x.feeds <= x.RestoreAbove || engine == r.Engines[len(r.Engines)-1] {
			return err
		}
		x.backup = r.Path("backup")
		return x.cluster.Backup(x.backup)
	})
}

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
	x.enrolment.Add(x.cluster.String(), report.Count(x.feeds), report.Bytes(x.publisher.Sent()-sent),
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

// An outage is what one restart showed.
type outage struct {
	firstFeed, cpu time.Duration
	rate           float64
	memory         int64
}

func (x *run) recover(ctx context.Context) error {
	var starts, cpus []time.Duration
	var rates []float64
	var memory int64
	x.traffic.reset()
	for round := range x.Restarts {
		o, err := x.outage(ctx, x.publisher.URL(round*x.feeds/x.Restarts))
		if err != nil {
			return err
		}
		starts = append(starts, o.firstFeed)
		cpus = append(cpus, o.cpu)
		rates = append(rates, o.rate)
		memory = max(memory, o.memory)
	}
	closest, burst := x.traffic.closest()
	x.polling.Add(x.cluster.String(), report.Count(x.feeds), report.Spread(starts, report.Time), report.Spread(rates, report.Count),
		report.Time(report.Quantile(cpus, 0.5)), report.Bytes(memory), closest)
	return burst
}

// outage stands for one of any length: a feed is no more due after a day than after a second.
func (x *run) outage(ctx context.Context, feedURL string) (o outage, err error) {
	x.cluster.Kill()
	rig.Sleep(ctx, time.Second)
	began := time.Now()
	var peaks []func() int64
	for _, node := range x.cluster.Nodes {
		if err := node.Launch(); err != nil {
			return o, err
		}
		peaks = append(peaks, node.WatchMemory())
		defer peaks[len(peaks)-1]()
	}
	for _, node := range x.cluster.Nodes {
		if err := awaitFeed(ctx, node, feedURL); err != nil {
			return o, err
		}
	}
	o.firstFeed = time.Since(began)

	cpu := x.cluster.CPU()
	polls := x.traffic.unchanged.Load()
	began = time.Now()
	if !rig.Sleep(ctx, x.Window) {
		return o, ctx.Err()
	}
	// Of a few feeds, all may have been under way at the kill, and then wait out their leases.
	err = rig.Eventually(ctx, time.Minute, func() error {
		if x.traffic.unchanged.Load() == polls {
			return errors.New("no feed was polled after the outage")
		}
		return nil
	})
	if err != nil {
		return o, err
	}
	polls = x.traffic.unchanged.Load() - polls
	o.rate = float64(polls) / time.Since(began).Seconds()
	o.cpu = (x.cluster.CPU() - cpu) / time.Duration(polls)
	for _, peak := range peaks {
		o.memory = max(o.memory, peak())
	}
	return o, nil
}
