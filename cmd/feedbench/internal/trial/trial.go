// Package trial measures one figure on two subjects by turns. A machine's speed
// drifts more than most changes do, so only a ratio within a round can be trusted.
package trial

import (
	"context"
	"fmt"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// A Lap measures a figure once. Between laps its subject is idle.
type Lap func() (float64, error)

// Race returns three cells: the first subject's figure, the second's, and their ratio. A first round warms both up.
func Race(rounds int, laps [2]Lap, format func(float64) string) ([]string, error) {
	var figures [2][]float64
	var ratios []float64
	for round := range rounds + 1 {
		var got [2]float64
		for turn := range 2 {
			subject := (round + turn) % 2
			figure, err := laps[subject]()
			if err != nil {
				return nil, err
			}
			got[subject] = figure
		}
		if round > 0 {
			figures[0], figures[1], ratios = append(figures[0], got[0]), append(figures[1], got[1]), append(ratios, got[0]/got[1])
		}
	}
	return []string{format(report.Quantile(figures[0], 0.5)), format(report.Quantile(figures[1], 0.5)), report.Spread(ratios, report.Ratio)}, nil
}

// Time writes a figure that is a duration.
func Time(nanoseconds float64) string { return report.Time(time.Duration(nanoseconds)) }

// NoMaintenance is the flag that keeps a pass from falling into some laps and not into others.
const NoMaintenance = "--maintenance-every=36500d"

// Restless returns the flags of a node that polls each feed as often as it can.
func Restless() []string { return []string{NoMaintenance, "--min-interval=1s", "--max-interval=1s"} }

// MakeRestless restarts a node with those flags, and waits until they apply to every feed.
func MakeRestless(ctx context.Context, node *rig.Daemon) error {
	node.Kill()
	node.Flags = Restless()
	if err := node.Start(ctx); err != nil {
		return err
	}
	return node.AwaitLog(ctx, "applied the polling flags")
}

// Polls is a node that polls its feeds only when it is asked to.
type Polls struct {
	Operator  world.Operator
	Publisher *world.Publisher

	cluster *rig.Cluster
	ids     []string
}

// NewPolls enrols up to 1,000 feeds. The publisher has as many again, which it leaves to the caller.
func NewPolls(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, feeds int) (p *Polls, err error) {
	p = new(Polls)
	if p.Publisher, err = world.Publish(r, world.Plan{Feeds: 2 * feeds, Hosts: 2 * feeds, Shape: library.Typical}); err != nil {
		return nil, err
	}
	// Only the debug log tells when a poll has been stored.
	if p.cluster, err = r.Cluster(ctx, engine, NoMaintenance, "--host-gap=0", "--log-level=debug"); err != nil {
		return nil, err
	}
	p.Operator = world.NewOperator(p.cluster)
	p.ids, err = p.Operator.Follow(ctx, p.Publisher, 0, feeds-1, "Polled")
	return p, err
}

// PollAll has each feed polled once, with a new entry or without. It returns
// the polls a second, and the CPU of one, which includes asking for it.
func (p *Polls) PollAll(ctx context.Context, news bool) (rate float64, cpu time.Duration, err error) {
	for feed := 0; news && feed < len(p.ids); feed++ {
		p.Publisher.Post(feed)
	}
	stored := p.cluster.Nodes[0].CountLog("msg=polled")
	before, began := p.cluster.CPU(), time.Now()
	if err := p.Operator.Fetch(ctx, p.ids); err != nil {
		return 0, 0, err
	}
	if err := stored.Await(ctx, len(p.ids)); err != nil {
		return 0, 0, fmt.Errorf("waiting for polls: %w", err)
	}
	rate = float64(len(p.ids)) / time.Since(began).Seconds()
	rig.Sleep(ctx, 200*time.Millisecond) // for work that follows a commit
	return rate, (p.cluster.CPU() - before) / time.Duration(len(p.ids)), nil
}
