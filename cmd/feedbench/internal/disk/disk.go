// Package disk measures the space that a store takes over months of updates.
package disk

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// periods is how many parts the run is reported in. Entries are kept for a third of it, so that the live data levels off.
const periods = 6

// Options are the flags of the disk benchmark.
type Options struct {
	Count int           `default:"300" help:"Feeds, each of which posts once a day."`
	Days  int           `default:"90" help:"Days of updates."`
	Day   time.Duration `default:"800ms" help:"How long a day lasts."`
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Count < 1 || o.Days < periods || o.Day <= 0 {
		return fmt.Errorf("--count and --day must be more than zero, and --days at least %d", periods)
	}
	r.Say("%d days of updates", o.Days)
	library := synth.NewLibrary(r.Seed)
	heading := []string{"store"}
	for period := 1; period <= periods; period++ {
		heading = append(heading, fmt.Sprint("to day ", period*o.Days/periods))
	}
	table := report.NewTable("Disk over months of updates",
		fmt.Sprintf("%d feeds post and are polled daily; a day lasts %s. Entries are kept for %d days, and maintenance runs about every second. "+
			"Cells give the most space taken in each period. The last is compared with the live data: the documents and kept entries as published, and a backup of them.",
			o.Count, o.Day, o.Days/3),
		append(heading, "× live data", "× its backup")...)
	defer table.Print(r.Tables)
	// In turn, as maintenance falls behind days this short if it has to share the cores.
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		row, err := o.measure(ctx, r, engine, library)
		if err == nil {
			table.Add(row...)
		}
		return err
	})
}

func (o Options) measure(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) ([]string, error) {
	publisher, err := world.Publish(r, world.Plan{Feeds: o.Count, Hosts: o.Count, Shape: library.Typical})
	if err != nil {
		return nil, err
	}
	days := func(n int) string { return (time.Duration(n) * o.Day).String() }
	cluster, err := r.Cluster(ctx, engine, "--host-gap=0", "--min-interval", days(1), "--max-interval", days(1),
		"--retention", days(o.Days/3), "--maintenance-every", (o.Day * 10 / 24).String())
	if err != nil {
		return nil, err
	}
	node := cluster.Nodes[0]
	err = rig.Each(ctx, o.Count, 8, func(feed int) error {
		_, err := node.Enrol(ctx, publisher.URL(feed))
		return err
	})
	if err != nil {
		return nil, err
	}

	peaks := make([]int64, periods)
	began := time.Now()
	for day := range o.Days {
		for feed := range o.Count {
			publisher.Post(feed)
		}
		if !rig.Sleep(ctx, time.Until(began.Add(time.Duration(day+1)*o.Day))) {
			return nil, ctx.Err()
		}
		peak := &peaks[day*periods/o.Days]
		*peak = max(*peak, cluster.Disk())
	}
	live, err := o.liveData(ctx, node, publisher)
	if err != nil {
		return nil, err
	}
	backup, err := backupSize(cluster, r.Path("backup"))
	row := []string{cluster.String()}
	for _, peak := range peaks {
		row = append(row, report.Bytes(peak))
	}
	for _, size := range []int64{live, backup} {
		row = append(row, fmt.Sprintf("%s × %s", report.Ratio(float64(peaks[periods-1])/float64(size)), report.Bytes(size)))
	}
	return row, err
}

// liveData adds up what the node should hold, and checks that it kept up with the publisher.
func (o Options) liveData(ctx context.Context, node *rig.Daemon, publisher *world.Publisher) (total int64, _ error) {
	for n := range o.Count {
		feed := publisher.Feed(n)
		latest := feed.Window + o.Days
		total += int64(len(feed.Span(latest-feed.Window-o.Days/3+1, latest)))
		reply, err := node.Get(ctx, node.URL("/feed/"+publisher.URL(n)), http.StatusOK)
		if err != nil {
			return 0, err
		}
		if lag := latest - synth.Newest(reply.Body); lag > feed.Window {
			return 0, fmt.Errorf("feed %d is %d days behind its publisher: try a longer --day", n, lag)
		}
	}
	return total, nil
}

func backupSize(cluster *rig.Cluster, file string) (int64, error) {
	if err := cluster.Backup(file); err != nil {
		return 0, err
	}
	info, err := os.Stat(file)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
