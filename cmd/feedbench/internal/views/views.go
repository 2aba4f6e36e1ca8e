// Package views measures what views cost: to serve, to keep fresh, and to everyone else.
package views

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/serving"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the views benchmark.
type Options struct {
	Rounds  int `default:"5" help:"Rounds of each comparison."`
	Sources int `default:"1000" help:"Feeds in the large view, at most 1,000. Half as many are polled beside the other views."`
	Entries int `default:"50" help:"New entries that are timed into it."`
	Others  int `default:"10000" help:"Views of feeds that are not being polled."`
}

// A run is the benchmark on one engine.
type run struct {
	Options
	engine  rig.Engine
	library *synth.Library
}

// Run prints three tables.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Rounds < 1 || o.Sources < 10 || o.Sources > 1000 || o.Entries < 1 || o.Others < 1 {
		return errors.New("--rounds, --entries and --others must be more than zero, and --sources from 10 to 1,000")
	}
	library, rounds := synth.NewLibrary(r.Seed), fmt.Sprintf(" Medians of %d alternating rounds, and the median (range) of their ratios.", o.Rounds)
	for _, part := range []struct {
		table   *report.Table
		measure func(run, context.Context, *rig.Rig) ([]string, error)
	}{
		{report.NewTable("Views: serving", "Requests a second for 100 feeds, and for a view of each whose query drops nothing; the mix of the serving benchmark."+rounds,
			"store", "views", "feeds", "ratio"), run.serving},
		{report.NewTable("Views: a new entry", fmt.Sprintf("From just before a hub's POST until a reader has the entry from a view of %s feeds; %d entries.", report.Count(o.Sources), o.Entries),
			"store", "median", "slowest", "making and first reading the view"), run.freshness},
		{report.NewTable("Views: their cost to other feeds", "CPU of a poll that finds a new entry, the database's included."+rounds,
			"store", "beside "+report.Count(o.Others)+" views", "beside none", "ratio"), run.bystanders},
	} {
		r.Say("%s", part.table.Title)
		err := r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
			cells, err := part.measure(run{o, engine, library}, ctx, r)
			if err == nil {
				part.table.Add(slices.Insert(cells, 0, engine.Title())...)
			}
			return err
		})
		if err != nil {
			return err
		}
		part.table.Print(r.Tables)
	}
	return nil
}

// dropsNothing is a query that has to read every entry's text.
const dropsNothing = "-sponsored2026"

func (x run) serving(ctx context.Context, r *rig.Rig) ([]string, error) {
	const feeds = 100
	publisher, err := world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Shape: x.library.Typical})
	if err != nil {
		return nil, err
	}
	cluster, err := r.Cluster(ctx, x.engine, trial.NoMaintenance)
	if err != nil {
		return nil, err
	}
	operator := world.NewOperator(cluster)
	ids, err := operator.Follow(ctx, publisher, 0, feeds-1, "Sources")
	paths := [2][]string{make([]string, feeds), make([]string, feeds)}
	for i := 0; i < feeds && err == nil; i++ {
		paths[1][i] = "/f/" + ids[i]
		paths[0][i], err = operator.AddView(ctx, world.View{Name: fmt.Sprint("View ", i), Feeds: ids[i : i+1], Query: dropsNothing})
	}
	var laps [2]trial.Lap
	for i := 0; i < len(laps) && err == nil; i++ {
		laps[i], err = serving.Load(ctx, r, cluster.Nodes[0], paths[i])
	}
	if err != nil {
		return nil, err
	}
	return trial.Race(x.Rounds, laps, report.Count)
}

func (x run) freshness(ctx context.Context, r *rig.Rig) ([]string, error) {
	const pushed, folder = 10, "Sources"
	hub, err := world.NewHub(r)
	if err != nil {
		return nil, err
	}
	publisher, err := world.Publish(r, world.Plan{
		Feeds: x.Sources, Hosts: x.Sources, Shape: x.library.Typical, Hub: hub, Pushed: func(n int) bool { return n < pushed },
	})
	if err != nil {
		return nil, err
	}
	cluster, err := r.WebSubCluster(ctx, x.engine, trial.NoMaintenance)
	if err != nil {
		return nil, err
	}
	operator, node := world.NewOperator(cluster), cluster.Nodes[0]
	if _, err := operator.Follow(ctx, publisher, 0, x.Sources-1, folder); err != nil {
		return nil, err
	}
	began := time.Now()
	path, err := operator.AddView(ctx, world.View{Name: "Everything", Folders: [][]string{{folder}}, Query: dropsNothing})
	if err != nil {
		return nil, err
	}
	reader := &reader{node: node, path: path}
	if err := reader.await(ctx, "/posts/"); err != nil {
		return nil, err
	}
	making, took := time.Since(began), make([]time.Duration, x.Entries)
	err = rig.Each(ctx, x.Entries, 1, func(i int) error {
		rig.Sleep(ctx, 50*time.Millisecond)
		feed, entry := publisher.Feed(i%pushed), 100+i // newer than any in any feed
		err := hub.Await(ctx, feed)
		began := time.Now()
		if err == nil {
			err = hub.Push(ctx, node, feed, entry, entry)
		}
		if err == nil {
			err = reader.await(ctx, synth.Ref{Feed: feed.Number, Entry: entry}.Link())
		}
		took[i] = time.Since(began)
		return err
	})
	return []string{report.Time(report.Quantile(took, 0.5)), report.Time(report.Quantile(took, 1)), report.Time(making)}, err
}

type reader struct {
	node       *rig.Daemon
	path, etag string
}

// await reads the view again and again, until it has a text.
func (r *reader) await(ctx context.Context, text string) error {
	return rig.Eventually(ctx, time.Minute, func() error {
		reply, err := r.node.Do(ctx, http.MethodGet, r.node.URL(r.path), nil, "If-None-Match", r.etag)
		if err != nil {
			return err
		}
		if r.etag = reply.Header.Get("ETag"); !bytes.Contains(reply.Body, []byte(text)) {
			return fmt.Errorf("the view gives status %d, and lacks %s", reply.Status, text)
		}
		return nil
	})
}

func (x run) bystanders(ctx context.Context, r *rig.Rig) ([]string, error) {
	polled := x.Sources / 2
	var laps [2]trial.Lap
	for i, views := range []int{x.Others, 0} {
		node, err := trial.NewPolls(ctx, r, x.engine, x.library, polled)
		if err != nil {
			return nil, err
		}
		viewed, err := node.Operator.Follow(ctx, node.Publisher, polled, 2*polled-1, "Viewed")
		if err != nil {
			return nil, err
		}
		err = rig.Each(ctx, views, 8, func(n int) error {
			_, err := node.Operator.AddView(ctx, world.View{Name: fmt.Sprint("View ", n), Feeds: viewed[n%polled:][:1], Query: fmt.Sprintf("link:/%d$/", n%10)})
			return err
		})
		if err != nil {
			return nil, err
		}
		laps[i] = func() (float64, error) {
			_, cpu, err := node.PollAll(ctx, true)
			return float64(cpu), err
		}
	}
	return trial.Race(x.Rounds, laps, trial.Time)
}
