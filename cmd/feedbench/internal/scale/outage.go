package scale

import (
	"context"
	"errors"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
)

// An outage is what one restart showed.
type outage struct {
	firstFeed, cpu time.Duration
	rate           float64
	memory         int64
}

// recoverByTurns has each build come back from outages, and adds their rows.
func recoverByTurns(ctx context.Context, builds []*run) error {
	x := builds[0]
	outages := make([][]outage, len(builds))
	x.traffic.reset()
	for round := range x.Restarts {
		for turn := range builds {
			i := (round + turn) % len(builds)
			o, err := builds[i].outage(ctx, x.publisher.URL(round*x.feeds/x.Restarts))
			if err != nil {
				return err
			}
			outages[i] = append(outages[i], o)
		}
	}
	closest, burst := x.traffic.closest()
	for i, build := range builds {
		var starts, cpus []time.Duration
		var rates, ratios []float64
		var memory int64
		for round, o := range outages[i] {
			starts = append(starts, o.firstFeed)
			cpus = append(cpus, o.cpu)
			rates = append(rates, o.rate)
			ratios = append(ratios, o.rate/outages[len(builds)-1][round].rate)
			memory = max(memory, o.memory)
		}
		ratio := ""
		if i < len(builds)-1 {
			ratio = report.Spread(ratios, report.Ratio)
		}
		x.polling.Add(build.store(), report.Count(x.feeds), report.Spread(starts, report.Time), report.Spread(rates, report.Count), ratio,
			report.Time(report.Quantile(cpus, 0.5)), report.Bytes(memory), closest)
	}
	return burst
}

// outage stands for one of any length: a feed is no more due after a day than after a second.
func (x *run) outage(ctx context.Context, feedURL string) (o outage, err error) {
	x.cluster.Kill()
	defer x.cluster.Kill()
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
