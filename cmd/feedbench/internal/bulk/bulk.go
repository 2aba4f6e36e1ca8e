// Package bulk times readers while the operator changes many feeds at once.
package bulk

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the benchmark of a bulk change.
type Options struct {
	Changed int `default:"10000" help:"Feeds that are changed at once."`
}

const (
	folder = "All"
	// strangers is how many feeds are left for readers to be the first to ask for.
	strangers = 20_000
)

// A run is the benchmark on one engine.
type run struct {
	Options
	node      *rig.Daemon
	operator  world.Operator
	publisher *world.Publisher
	ids       []string
	enrolled  int
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Changed < 1 {
		return errors.New("--changed must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	table := report.NewTable("A bulk change",
		fmt.Sprintf("%s feeds get a new interval and folder in one request. One reader asks for random ones of them, and another for unknown feeds.", report.Count(o.Changed)),
		"store", "while", "took", "steps of progress seen", "read: median", "p99", "slowest", "first fetch: median", "slowest")
	defer table.Print(r.Tables)
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) (err error) {
		r.Say("enrolling %s feeds on %s", report.Count(o.Changed), engine)
		x := &run{Options: o, enrolled: o.Changed}
		x.publisher, err = world.Publish(r, world.Plan{
			Feeds: o.Changed + strangers, Hosts: 5000, Shape: func(n int) synth.Feed { return library.Feed(n, 3, 300) },
		})
		if err != nil {
			return err
		}
		cluster, err := r.Cluster(ctx, engine, trial.NoMaintenance, "--host-gap=0")
		if err != nil {
			return err
		}
		x.node, x.operator = cluster.Nodes[0], world.NewOperator(cluster)
		if x.ids, err = x.operator.Follow(ctx, x.publisher, 0, o.Changed-1, folder); err != nil {
			return err
		}
		idle := func(ctx context.Context) (steps int, _ error) { rig.Sleep(ctx, 2*time.Second); return 0, nil }
		return errors.Join(x.measure(ctx, table, engine, "nothing changes", idle), x.measure(ctx, table, engine, "they change", x.change))
	})
}

// measure times both readers while something goes on.
func (x *run) measure(ctx context.Context, table *report.Table, engine rig.Engine, while string, work func(context.Context) (int, error)) error {
	working, stop := context.WithCancel(ctx)
	var readers errgroup.Group
	var reads, fetches []time.Duration
	repeat := func(times *[]time.Duration, pause time.Duration, path func() string) {
		readers.Go(func() error {
			for going := true; going; going = rig.Sleep(working, pause) {
				began := time.Now()
				if _, err := x.node.Get(ctx, x.node.URL(path()), http.StatusOK); err != nil {
					return err
				}
				*times = append(*times, time.Since(began))
			}
			return nil
		})
	}
	repeat(&reads, 2*time.Millisecond, func() string { return "/f/" + x.ids[rand.IntN(len(x.ids))] })
	repeat(&fetches, 50*time.Millisecond, func() string { x.enrolled++; return "/feed/" + x.publisher.URL(x.enrolled) })
	began := time.Now()
	steps, err := work(ctx)
	took := time.Since(began)
	stop()
	if err := errors.Join(err, readers.Wait()); err != nil {
		return err
	}
	at := func(times []time.Duration, q float64) string { return report.Time(report.Quantile(times, q)) }
	table.Add(engine.Title(), while, report.Time(took), report.Count(steps), at(reads, 0.5), at(reads, 0.99), at(reads, 1), at(fetches, 0.5), at(fetches, 1))
	return nil
}

// change returns how many different counts its progress showed, asked ten times a second.
func (x *run) change(ctx context.Context) (steps int, _ error) {
	now, err := x.operator.ChangeFolder(ctx, 0, folder, world.Change{MinInterval: "2h", AddFolder: []string{"Changed"}})
	for done := now.Done; err == nil && now.Finished.IsZero() && rig.Sleep(ctx, 100*time.Millisecond); done = now.Done {
		if now, err = x.operator.Progress(ctx, 0, now.ID); now.Done != done {
			steps++
		}
	}
	if err != nil {
		return 0, err
	}
	changed, err := x.operator.Count(ctx, 0, "Changed")
	if err == nil && changed != x.Changed {
		err = fmt.Errorf("%d of %d feeds were changed", changed, x.Changed)
	}
	return steps, err
}
