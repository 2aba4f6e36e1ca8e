// Package compare tells in a few minutes whether one build of feedweir is slower than another.
package compare

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"feedweir/cmd/feedbench/internal/push"
	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/serving"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the comparison.
type Options struct {
	Against string   `arg:"" type:"existingfile" help:"The other feedweir."`
	Figures []string `default:"serving,enrolment,polls,news,push" enum:"serving,enrolment,polls,news,push" help:"What to compare."`
	Rounds  int      `default:"5" help:"Rounds of each figure."`
	Batch   int      `default:"500" help:"Feeds that a round enrols or polls, at most 1,000. It makes a tenth as many pushes."`
}

// A run is the comparison on one engine.
type run struct {
	Options
	engine  rig.Engine
	library *synth.Library
}

// A figure says how to prepare a build for its laps.
type figure struct {
	title   string
	format  func(float64) string
	prepare func(context.Context, *rig.Rig) (trial.Lap, error)
}

func (x run) figures() map[string]figure {
	rate := report.Count[float64]
	return map[string]figure{
		"serving":   {"requests a second", rate, x.serving},
		"enrolment": {"feeds enrolled a second", rate, x.enrolment},
		"polls":     {"unchanged polls a second", rate, x.polls(false)},
		"news":      {"polls with a new entry a second", rate, x.polls(true)},
		"push": {"from a push to a subscriber", trial.Time, func(ctx context.Context, r *rig.Rig) (trial.Lap, error) {
			return push.Lone(ctx, r, x.engine, x.library, x.Batch/10)
		}},
	}
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Rounds < 1 || o.Batch < 10 || o.Batch > 1000 {
		return errors.New("--rounds must be 1 or more, and --batch from 10 to 1,000")
	}
	library := synth.NewLibrary(r.Seed)
	table := report.NewTable("Beside another build",
		fmt.Sprintf("Medians of %d alternating rounds, and the median (range) of the ratios within each.", o.Rounds),
		"store", "figure", "this build", "the other", "this ÷ the other")
	defer table.Print(r.Tables)
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		for _, name := range o.Figures {
			r.Say("%s on %s", name, engine)
			f := run{o, engine, library}.figures()[name]
			cells, err := o.race(ctx, r.Settings, f)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			table.Add(append([]string{engine.Title(), f.title}, cells...)...)
		}
		return nil
	})
}

func (o Options) race(ctx context.Context, this rig.Settings, f figure) (cells []string, err error) {
	other := this
	other.Binary, other.DaemonFlags = o.Against, nil
	err = this.Within(func(first *rig.Rig) error {
		return other.Within(func(second *rig.Rig) (err error) {
			var laps [2]trial.Lap
			for i, r := range []*rig.Rig{first, second} {
				if laps[i], err = f.prepare(ctx, r); err != nil {
					return err
				}
			}
			cells, err = trial.Race(o.Rounds, laps, f.format)
			return err
		})
	})
	return cells, err
}

// start returns a node at its default flags, and a publisher of typical feeds.
func (x run) start(ctx context.Context, r *rig.Rig, feeds int) (*rig.Cluster, *world.Publisher, error) {
	publisher, err := world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Shape: x.library.Typical})
	if err != nil {
		return nil, nil, err
	}
	cluster, err := r.Cluster(ctx, x.engine, trial.NoMaintenance)
	return cluster, publisher, err
}

func (x run) serving(ctx context.Context, r *rig.Rig) (trial.Lap, error) {
	paths := make([]string, 100)
	cluster, publisher, err := x.start(ctx, r, len(paths))
	if err != nil {
		return nil, err
	}
	for feed := range paths {
		paths[feed] = "/feed/" + publisher.URL(feed)
	}
	return serving.Load(ctx, r, cluster.Nodes[0], paths)
}

func (x run) enrolment(ctx context.Context, r *rig.Rig) (trial.Lap, error) {
	cluster, publisher, err := x.start(ctx, r, (x.Rounds+1)*x.Batch)
	enrolled := 0
	return func() (float64, error) {
		node, began := cluster.Nodes[0], time.Now()
		err := rig.Each(ctx, x.Batch, 64, func(i int) error {
			_, err := node.Get(ctx, node.URL("/feed/"+publisher.URL(enrolled+i)), http.StatusOK)
			return err
		})
		enrolled += x.Batch
		return float64(x.Batch) / time.Since(began).Seconds(), err
	}, err
}

func (x run) polls(news bool) func(context.Context, *rig.Rig) (trial.Lap, error) {
	return func(ctx context.Context, r *rig.Rig) (trial.Lap, error) {
		node, err := trial.NewPolls(ctx, r, x.engine, x.library, x.Batch)
		return func() (float64, error) {
			rate, _, err := node.PollAll(ctx, news)
			return rate, err
		}, err
	}
}
