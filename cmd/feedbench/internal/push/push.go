// Package push times an entry's way from a publisher's hub to feedweir's subscribers.
package push

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the push benchmark.
type Options struct {
	Pushes      int `default:"300" help:"Pushes to a feed with one subscriber."`
	Subscribers int `default:"1000" help:"Subscribers in a fan-out, of whom a tenth stall."`
	Fanouts     int `default:"3" help:"Fan-outs, each of a feed of its own."`
}

// An arrival is a delivery at a subscriber that answers.
type arrival struct {
	subscriber, entry int
	at                time.Time
}

// A run is the benchmark on one engine.
type run struct {
	Options
	*world.Stage
	subscribers *world.Subscribers
	arrivals    chan arrival
	// Subscribers stall at the entry that is being timed, not at those that show them to be verified.
	stallAt atomic.Int64

	feeds, enlisted int // used so far
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Pushes < 1 || o.Subscribers < 1 || o.Fanouts < 1 {
		return errors.New("--pushes, --subscribers and --fanouts must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	table := report.NewTable("From a hub's push to subscribers",
		fmt.Sprintf("From just before the hub's POST until a subscriber has the whole signed document. %d pushes to one subscriber; "+
			"median (range) of %d fan-outs, each subscriber on a host of its own. Pushes go to the nodes in turn.", o.Pushes, o.Fanouts),
		"store", "one subscriber: median", "p99", "first of "+report.Count(o.Subscribers), "last that is not stalled")
	err := r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		r.Say("pushes on %s", engine)
		x, err := o.start(ctx, r, engine, library)
		if err != nil {
			return err
		}
		if err := x.measure(ctx, table); err != nil {
			return err
		}
		if spread, err := x.Cluster.Spread(ctx); !spread {
			return err
		}
		return x.measure(ctx, table)
	})
	table.Print(r.Tables)
	return err
}

func (o Options) start(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (x *run, err error) {
	x = &run{Options: o, arrivals: make(chan arrival, o.Subscribers)}
	x.Stage, err = world.NewStage(ctx, r, engine, 2*(1+o.Fanouts), func(n int) synth.Feed { return library.Feed(n, 20, 1200) })
	if err != nil {
		return nil, err
	}
	x.subscribers, err = world.NewSubscribers(r, x.delivered)
	return x, err
}

func (x *run) singles(ctx context.Context, lone *audience) (times []time.Duration, err error) {
	for ; err == nil && len(times) < x.Pushes; rig.Sleep(ctx, 10*time.Millisecond) {
		var took []time.Duration
		took, err = x.push(ctx, lone, 1, time.Minute)
		times = append(times, took...)
	}
	return times, err
}

func stalls(subscriber int) bool { return subscriber%10 == 9 }

func (x *run) delivered(ctx context.Context, subscriber int, document []byte) {
	a := arrival{subscriber, synth.Newest(document), time.Now()}
	if stalls(subscriber) && int64(a.entry) == x.stallAt.Load() {
		<-ctx.Done()
		return
	}
	select {
	case x.arrivals <- a:
	case <-ctx.Done():
	}
}

func (x *run) measure(ctx context.Context, table *report.Table) error {
	var firsts, lasts []time.Duration
	lone, err := x.gather(ctx, 1)
	if err != nil {
		return err
	}
	singles, err := x.singles(ctx, lone)
	if err != nil {
		return err
	}
	for range x.Fanouts {
		crowd, err := x.gather(ctx, x.Subscribers)
		if err != nil {
			return err
		}
		rig.Sleep(ctx, 500*time.Millisecond) // for the results of the last deliveries to be stored
		x.stallAt.Store(int64(crowd.latest + 1))
		took, err := x.push(ctx, crowd, x.Subscribers-x.Subscribers/10, time.Minute)
		if err != nil {
			return err
		}
		firsts = append(firsts, report.Quantile(took, 0))
		lasts = append(lasts, report.Quantile(took, 1))
	}
	table.Add(x.Cluster.String(), report.Time(report.Quantile(singles, 0.5)), report.Time(report.Quantile(singles, 0.99)),
		report.Spread(firsts, report.Time), report.Spread(lasts, report.Time))
	return nil
}

// An audience is a feed and its subscribers, whose numbers start at first.
type audience struct {
	feed          synth.Feed
	first, latest int
}

// gather subscribes readers to an unused feed, and pushes until all of them hear.
func (x *run) gather(ctx context.Context, size int) (*audience, error) {
	feed := x.Publisher.Feed(x.feeds)
	a := &audience{feed, x.enlisted, feed.Window}
	x.feeds++
	x.enlisted += (size + 9) / 10 * 10
	x.stallAt.Store(0)
	err := rig.Each(ctx, size, 16, func(i int) error {
		return x.subscribers.Subscribe(ctx, x.Cluster.Node(i), x.Cluster.Nodes[0].URL(x.Paths[feed.Number]), a.first+i)
	})
	if err != nil {
		return nil, err
	}
	patience := 100*time.Millisecond + time.Duration(size)*time.Millisecond
	return a, rig.Eventually(ctx, 2*time.Minute, func() error {
		rig.Sleep(ctx, patience/4)
		_, err := x.push(ctx, a, size, patience)
		patience *= 2
		return err
	})
}

// push sends a feed's next entry, and returns how long it took to reach each of some subscribers.
func (x *run) push(ctx context.Context, to *audience, subscribers int, patience time.Duration) (took []time.Duration, _ error) {
	to.latest++
	began := time.Now()
	heard := map[int]bool{}
	if err := x.Hub.Push(ctx, x.Cluster.Node(to.latest), to.feed, to.latest, to.latest); err != nil {
		return nil, err
	}
	for deadline := time.After(patience); len(took) < subscribers; {
		select {
		case a := <-x.arrivals:
			if a.subscriber >= to.first && a.entry == to.latest && !heard[a.subscriber] {
				took = append(took, a.at.Sub(began))
				heard[a.subscriber] = true
			}
		case <-deadline:
			return nil, fmt.Errorf("only %d of %d subscribers got a push", len(took), subscribers)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return took, nil
}
