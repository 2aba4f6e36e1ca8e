// Package serving races feedweir against other caches under wrk.
package serving

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
)

// Options are the flags of the serving benchmark.
type Options struct {
	Feeds       string        `type:"existingdir" placeholder:"DIR" help:"A folder of real feeds to serve, in place of synthetic ones."`
	Against     string        `type:"existingfile" placeholder:"BINARY" help:"A second build of feedweir to race."`
	Peers       []string      `default:"floor,nginx,varnish" enum:"floor,nginx,varnish,none" help:"The other contenders."`
	Workloads   []string      `default:"mix,mix-id,mix-key,mix-distinct,304,200,podcast" enum:"mix,mix-id,mix-key,mix-distinct,304,200,podcast" help:"What to ask for."`
	Rounds      int           `default:"5" help:"Rounds of each workload."`
	Lap         time.Duration `default:"2s" help:"Each contender's time in a round, in whole seconds."`
	Connections int           `default:"64" help:"Connections that wrk keeps."`
	Threads     int           `default:"2" help:"Threads of wrk."`
}

// Run prints one table for each workload.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Rounds < 1 {
		return errors.New("--rounds must be 1 or more")
	}
	source, err := newOrigin(o.Feeds, r.Seed)
	if err != nil {
		return err
	}
	site, err := r.Serve(source)
	if err != nil {
		return err
	}
	field, err := o.start(ctx, r, site.Address(0))
	if err != nil {
		return err
	}
	client := r.Client()
	paths, err := choose(ctx, client, field[0], site, len(source.plain))
	if err != nil {
		return err
	}
	podcast, mix := paths[:1], paths[1:]
	for _, c := range field {
		if err := c.warm(ctx, client, paths); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	mixTitle := fmt.Sprintf("%d feeds, four requests in five conditional, ", len(mix))
	workloads := map[string]workload{
		"mix":          {mixTitle + "by URL", mix, 4, byURL, false},
		"mix-id":       {mixTitle + "by id", mix, 4, byID, false},
		"mix-key":      {mixTitle + "with a key", mix, 4, withKey, false},
		"mix-distinct": {mixTitle + "no two alike", mix, 4, byURL, true},
		"304":          {"304s alone", mix, 5, byURL, false},
		"200":          {"200s alone", mix, 0, byURL, false},
		"podcast":      {"one podcast feed of " + report.Bytes(int64(len(source.plain[0]))), podcast, 0, byURL, false},
	}
	fetches := source.requests.Load()
	for _, name := range o.Workloads {
		laps, err := o.race(ctx, r, field, workloads[name])
		if err != nil {
			return err
		}
		if more := source.requests.Load() - fetches; more > 0 {
			return fmt.Errorf("%d requests reached the origin, so a contender was not serving from its cache", more)
		}
		o.table(workloads[name], field, laps).Print(r.Tables)
	}
	return nil
}

func (o Options) start(ctx context.Context, r *rig.Rig, origin string) ([]*contender, error) {
	first, err := startFeedweir(ctx, r, "feedweir", r.Binary, r.DaemonFlags)
	if err != nil {
		return nil, err
	}
	field := []*contender{first}
	if o.Against != "" {
		second, err := startFeedweir(ctx, r, "other: "+filepath.Base(o.Against), o.Against, nil)
		if err != nil {
			return nil, err
		}
		second.reference = true
		field = append(field, second)
	}
	for _, name := range o.Peers {
		peer, known := peers()[name]
		if !known {
			continue
		}
		behind, spellings := origin, spellings(nil)
		if name == "floor" {
			behind = first.address
			spellings = first.spellings
		}
		c, err := peer.start(ctx, r, behind)
		if err != nil {
			return nil, err
		}
		c.spellings = spellings
		field = append(field, c)
	}
	return field, nil
}

// choose returns the paths of the podcast and of the first documents after it that are feeds.
func choose(ctx context.Context, client rig.Client, feedweir *contender, site rig.Site, documents int) ([]string, error) {
	var paths []string
	for n := 0; n < documents && len(paths) <= mixFeeds; n++ {
		path := fmt.Sprintf("/feed/http://%s/%d", site.Address(n), n)
		reply, err := client.Get(ctx, "http://"+feedweir.address+path, http.StatusOK)
		if err == nil {
			paths = append(paths, path)
		} else if n == 0 || reply.Status != http.StatusBadGateway {
			return nil, err
		}
	}
	if len(paths) < 2 {
		return nil, errors.New("--feeds holds no feed under 1 MiB")
	}
	return paths, nil
}

// race returns each contender's laps, after one to warm up. The order is reversed in every other round, so that drift favours nobody.
func (o Options) race(ctx context.Context, r *rig.Rig, field []*contender, load workload) (map[*contender][]lap, error) {
	r.Say("serving %s", load.title)
	laps := map[*contender][]lap{}
	order := slices.Clone(field)
	for _, c := range order {
		if _, err := o.lap(ctx, r, c, load, time.Second); err != nil {
			return nil, err
		}
	}
	for range o.Rounds {
		for _, c := range order {
			result, err := o.lap(ctx, r, c, load, o.Lap)
			if err != nil {
				return nil, err
			}
			laps[c] = append(laps[c], result)
		}
		slices.Reverse(order)
	}
	return laps, nil
}

func (o Options) table(load workload, field []*contender, laps map[*contender][]lap) *report.Table {
	references := slices.DeleteFunc(slices.Clone(field), func(c *contender) bool { return !c.reference })
	heading := []string{"server", "requests a second"}
	for _, c := range references {
		heading = append(heading, "× "+c.name)
	}
	table := report.NewTable("Serving: "+load.title,
		fmt.Sprintf("Median (range) of %d alternating rounds of %s; wrk with %d connections, gzip accepted. Ratios are taken within each round, and have the 95%% interval of their median.",
			o.Rounds, o.Lap, o.Connections), append(heading, "p99", "CPU a request", "mean full body")...)
	for _, c := range field {
		var rates []float64
		var p99s, cpus []time.Duration
		for _, l := range laps[c] {
			rates = append(rates, l.rate)
			p99s = append(p99s, l.p99)
			cpus = append(cpus, l.cpu)
		}
		row := []string{c.name, report.Spread(rates, report.Count)}
		for _, reference := range references {
			ratios := make([]float64, len(rates))
			for i, l := range laps[reference] {
				ratios[i] = rates[i] / l.rate
			}
			if reference == c {
				ratios = ratios[:1]
			}
			row = append(row, report.Interval(ratios, report.Ratio))
		}
		size := 0
		for _, path := range load.paths {
			size += c.replies[path].size
		}
		table.Add(append(row, report.Time(report.Quantile(p99s, 0.5)), report.Time(report.Quantile(cpus, 0.5)),
			report.Bytes(int64(size/len(load.paths))))...)
	}
	return table
}
