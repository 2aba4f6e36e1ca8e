// Package keys measures a node that many programs share, each with a key of its own.
package keys

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/serving"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the keys benchmark.
type Options struct {
	Keys    int `default:"100" help:"Keys that follow many feeds."`
	Follows int `default:"1000" help:"Feeds that each follows, out of twice as many."`
	Rounds  int `default:"11" help:"Rounds of each comparison."`
}

// A run is the benchmark on one engine.
type run struct {
	Options
	rig       *rig.Rig
	cluster   *rig.Cluster
	operator  world.Operator
	publisher *world.Publisher
	requests  []atomic.Int64 // at the publisher, by feed
	ids       []string       // by feed
	keys      []world.Key
	paths     [][]string // by key and follow
}

// Run prints a table of follows, and one of costs.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Keys < 1 || o.Follows < 10 || o.Rounds < 1 {
		return errors.New("--keys and --rounds must be more than zero, and --follows 10 or more")
	}
	library := synth.NewLibrary(r.Seed)
	follows := report.NewTable("Keys: follows",
		fmt.Sprintf("%d keys follow %s of %s feeds each. The publisher got one request for each feed.", o.Keys, report.Count(o.Follows), report.Count(2*o.Follows)),
		"store", "follows a second", "CPU a follow", "peak memory", "disk")
	costs := report.NewTable("Keys: costs", fmt.Sprintf("Medians of %d alternating rounds, and the median (range) of their ratios. WebSub is on.", o.Rounds),
		"store", "figure", "cost", "first", "second", "ratio")
	defer costs.Print(r.Tables)
	defer follows.Print(r.Tables)
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		r.Say("follows on %s", engine)
		x, err := o.start(ctx, r, engine, library)
		if err != nil {
			return err
		}
		if err := x.follow(ctx, follows); err != nil {
			return err
		}
		for _, figure := range []struct {
			title   string
			prepare func(context.Context) ([2]trial.Lap, error)
		}{
			{"a read at a key's address, and at the operator's", x.reads},
			{fmt.Sprintf("a key's %d events among %s of others, and alone", x.few(), report.Count(othersPosts*(len(x.ids)-x.few()))), x.pages},
		} {
			r.Say("%s", figure.title)
			laps, err := figure.prepare(ctx)
			if err != nil {
				return err
			}
			result, err := trial.Race(o.Rounds, laps)
			if err != nil {
				return err
			}
			for _, column := range []trial.Column{trial.Time, trial.CPU} {
				costs.Add(slices.Insert(result.Cells(column), 0, engine.Title(), figure.title)...)
			}
		}
		return nil
	})
}

func (o Options) start(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (_ *run, err error) {
	feeds := 2 * o.Follows
	x := &run{Options: o, rig: r, requests: make([]atomic.Int64, feeds)}
	x.publisher, err = world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Shape: library.Typical, Heard: func(poll world.Poll) { x.requests[poll.Feed].Add(1) }})
	if err != nil {
		return nil, err
	}
	x.cluster, err = r.WebSubCluster(ctx, engine, trial.OnDemand()...)
	if err != nil {
		return nil, err
	}
	x.operator = world.NewOperator(x.cluster)
	x.ids, err = x.operator.AddFeeds(ctx, x.publisher)
	if err != nil {
		return nil, err
	}
	for range o.Keys {
		key, err := x.operator.Follower(ctx)
		if err != nil {
			return nil, err
		}
		x.keys = append(x.keys, key)
		x.paths = append(x.paths, make([]string, o.Follows))
	}
	return x, nil
}

// feedOf gives each key a run of feeds that starts a little after the last key's.
func (x *run) feedOf(key, follow int) int { return (key*len(x.ids)/x.Keys + follow) % len(x.ids) }

func (x *run) follow(ctx context.Context, table *report.Table) error {
	peak := x.cluster.Nodes[0].WatchMemory()
	defer peak()
	cost, err := trial.Measure(ctx, x.cluster, x.Keys*x.Follows, func() error {
		return rig.Each(ctx, x.Keys*x.Follows, 32, func(i int) (err error) {
			key, follow := i%x.Keys, i/x.Keys
			x.paths[key][follow], err = x.follows(ctx, x.keys[key], x.feedOf(key, follow))
			return err
		})
	})
	if err != nil {
		return err
	}
	table.Add(x.cluster.String(), report.Count(1/cost.Time.Seconds()), report.Time(cost.CPU), report.Bytes(peak()), report.Bytes(x.cluster.Disk()))
	return x.wantRequests(1)
}

// follows returns the key's own path for a feed.
func (x *run) follows(ctx context.Context, key world.Key, feed int) (string, error) {
	address, err := key.Follow(ctx, strconv.Itoa(feed), x.publisher.URL(feed))
	if err != nil {
		return "", err
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	return parsed.Path, nil
}

func (x *run) wantRequests(want int64) error {
	for feed := range x.requests {
		if got := x.requests[feed].Load(); got != want {
			return fmt.Errorf("feed %d was fetched %d times, not %d", feed, got, want)
		}
	}
	return nil
}

// reads puts the serving mix on one feed of each key.
func (x *run) reads(ctx context.Context) (laps [2]trial.Lap, err error) {
	var paths [2][]string
	for key := range x.Keys {
		paths[0] = append(paths[0], x.paths[key][0])
		paths[1] = append(paths[1], "/f/"+x.ids[x.feedOf(key, 0)])
	}
	for i := range laps {
		laps[i], err = serving.Load(ctx, x.rig, x.cluster.Nodes[0], paths[i])
		if err != nil {
			break
		}
	}
	return laps, err
}

// othersPosts is how many entries each feed gains that the small key does not follow. It is less than any window.
const othersPosts = 9

// few is how many feeds the small key follows, and so how many events it reads.
func (x *run) few() int { return x.Follows / 10 }

// pages has a small key read as many events from a long stretch of the log as from a short one.
func (x *run) pages(ctx context.Context) (laps [2]trial.Lap, _ error) {
	key, err := x.operator.Follower(ctx)
	if err != nil {
		return laps, err
	}
	own := map[int]bool{}
	for i := range x.few() {
		feed := i * len(x.ids) / x.few()
		own[feed] = true
		if _, err := x.follows(ctx, key, feed); err != nil {
			return laps, err
		}
	}
	for i, others := range []int{othersPosts, 0} {
		start, err := key.Page(ctx, 0, "now", 1)
		if err != nil {
			return laps, err
		}
		for feed := range x.ids {
			posts := others
			if own[feed] {
				posts = 1
			}
			for range posts {
				x.publisher.Post(feed)
			}
		}
		if err := trial.Poll(ctx, x.cluster, x.ids); err != nil {
			return laps, err
		}
		laps[i] = func() (trial.Cost, error) {
			const reads = 20
			return trial.Measure(ctx, x.cluster, reads, func() error {
				return rig.Each(ctx, reads, 1, func(int) error { return key.Read(ctx, start.Next, x.few(), x.few()) })
			})
		}
	}
	return laps, x.wantRequests(3)
}
