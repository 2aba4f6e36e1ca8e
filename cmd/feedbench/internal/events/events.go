// Package events measures the change log as programs read it: by stream and by cursor.
package events

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the events benchmark.
type Options struct {
	Pushes  int `default:"300" help:"Pushes that are timed to one stream."`
	Streams int `default:"1000" help:"Streams that are open at once."`
	Log     int `default:"4000" help:"Events in the short log. The long one has ten times as many."`
}

const (
	feeds     = 20
	entrySize = 1200
	batch     = 20 // entries in a push that fills the log
	page      = 100
)

// A subject is a node with pushed feeds, and a program that reads its events.
type subject struct {
	*world.Stage
	listener world.Key
	latest   [feeds]int // entry
}

// Run prints a table of streams, and one of cursors.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Pushes < 1 || o.Streams < 1 || o.Log < page {
		return errors.New("--pushes and --streams must be more than zero, and --log 100 or more")
	}
	library := synth.NewLibrary(r.Seed)
	streams := report.NewTable("Events: streams",
		fmt.Sprintf("From just before a hub's POST until a stream has the whole event: %d pushes to one stream, and 5 to many. "+
			"Streams are on the first node, whose memory is shown, and pushes go to the nodes in turn.", o.Pushes),
		"store", "one stream: median", "p99", "last of "+report.Count(o.Streams), "memory before", "with those streams")
	cursors := report.NewTable("Events: cursors",
		fmt.Sprintf("One client reads and decodes the long log in pages of 1,000. The newest page has %d events; medians of 7 alternating rounds.", page),
		"store", "events a second", "CPU an event", "newest page of "+report.Count(10*o.Log), "of "+report.Count(o.Log), "ratio")
	defer cursors.Print(r.Tables)
	defer streams.Print(r.Tables)
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		r.Say("streams on %s", engine)
		if err := r.Within(func(r *rig.Rig) error { return o.streams(ctx, r, engine, library, streams) }); err != nil {
			return err
		}
		r.Say("cursors on %s", engine)
		return o.cursors(ctx, r, engine, library, cursors)
	})
}

func newSubject(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (s *subject, err error) {
	s = new(subject)
	for feed := range s.latest {
		s.latest[feed] = batch
	}
	s.Stage, err = world.NewStage(ctx, r, engine, feeds, func(n int) synth.Feed { return library.Feed(n, batch, entrySize) })
	if err != nil {
		return nil, err
	}
	s.listener = world.NewOperator(s.Cluster).AsKey()
	return s, nil
}

// newKeyedSubject is newSubject for a program that has a key of its own.
func newKeyedSubject(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (*subject, error) {
	s, err := newSubject(ctx, r, engine, library)
	if err == nil {
		s.listener, err = world.NewOperator(s.Cluster).Listener(ctx)
	}
	return s, err
}

// push sends a feed's next entries to the nodes in turn.
func (s *subject) push(ctx context.Context, feed, entries int) error {
	s.latest[feed] += entries
	return s.Hub.Push(ctx, s.Cluster.Node(s.latest[feed]), s.Publisher.Feed(feed), s.latest[feed]-entries+1, s.latest[feed])
}

func (s *subject) now(ctx context.Context) (cursor string, err error) {
	end, err := s.listener.Page(ctx, 0, "now", 1)
	return end.Next, err
}

func (o Options) streams(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, table *report.Table) error {
	s, err := newKeyedSubject(ctx, r, engine, library)
	if err != nil {
		return err
	}
	if _, err := s.Cluster.Spread(ctx); err != nil {
		return err
	}
	singles, _, err := s.timeStreams(ctx, 1, o.Pushes)
	if err != nil {
		return err
	}
	before := s.Cluster.Nodes[0].Memory()
	lasts, memory, err := s.timeStreams(ctx, o.Streams, 5)
	if err == nil {
		table.Add(s.Cluster.String(), report.Time(report.Quantile(singles, 0.5)), report.Time(report.Quantile(singles, 0.99)),
			report.Spread(lasts, report.Time), report.Bytes(before), report.Bytes(memory))
	}
	return err
}

// timeStreams returns how long each push took to reach the last of some streams, and the node's peak memory.
func (s *subject) timeStreams(ctx context.Context, streams, pushes int) (took []time.Duration, memory int64, err error) {
	ctx, hangUp := context.WithTimeout(ctx, 5*time.Minute)
	defer hangUp()
	peak := s.Cluster.Nodes[0].WatchMemory()
	defer peak()
	type arrival struct {
		link string
		at   time.Time
		err  error
	}
	arrivals := make(chan arrival, streams*(pushes+1))
	cursor, err := s.now(ctx)
	for i := 0; i < streams && err == nil; i++ {
		var stream *world.Stream
		stream, err = s.listener.Stream(ctx, 0, cursor)
		if err == nil {
			go func() {
				defer stream.Close()
				for err := error(nil); err == nil; {
					var event world.Event
					event, err = stream.Next()
					arrivals <- arrival{event.Data.Entry.URL, time.Now(), err}
				}
			}()
		}
	}
	for ; err == nil && len(took) < pushes; rig.Sleep(ctx, 10*time.Millisecond) {
		began := time.Now()
		last := time.Duration(0)
		err = s.push(ctx, 0, 1)
		for i := 0; i < streams && err == nil; i++ {
			a := <-arrivals
			last = max(last, a.at.Sub(began))
			err = a.err
			if err == nil && a.link != (synth.Ref{Entry: s.latest[0]}).Link() {
				err = fmt.Errorf("a stream got %s for entry %d", a.link, s.latest[0])
			}
		}
		took = append(took, last)
	}
	return took, peak(), err
}

func (o Options) cursors(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, table *report.Table) error {
	var laps [2]trial.Lap
	var rates []float64
	var cpus []time.Duration
	for i, size := range []int{10 * o.Log, o.Log} {
		s, err := newKeyedSubject(ctx, r, engine, library)
		if err != nil {
			return err
		}
		start, newest, logged, err := s.fill(ctx, size)
		for ; err == nil && i == 0 && len(rates) < 3; rig.Sleep(ctx, 100*time.Millisecond) {
			var took time.Duration
			before := s.Cluster.CPU()
			took, err = s.read(ctx, start, 1000, logged)
			rates = append(rates, float64(logged)/took.Seconds())
			cpus = append(cpus, (s.Cluster.CPU()-before)/time.Duration(logged))
		}
		if err != nil {
			return err
		}
		laps[i] = func() (trial.Cost, error) {
			times := make([]time.Duration, 21)
			err := rig.Each(ctx, len(times), 1, func(i int) (err error) {
				times[i], err = s.read(ctx, newest, page, page)
				return err
			})
			return trial.Cost{Time: report.Quantile(times, 0.5)}, err
		}
	}
	result, err := trial.Race(7, laps)
	if err == nil {
		table.Add(slices.Concat([]string{engine.Title(), report.Spread(rates, report.Count), report.Time(report.Quantile(cpus, 0.5))}, result.Cells(trial.Time)[1:])...)
	}
	return err
}

// fill logs about so many events. It returns the cursors before them and before their last page, and their true number.
func (s *subject) fill(ctx context.Context, events int) (start, newest string, logged int, err error) {
	pushAll := func(feeds, pushes int) error {
		logged += feeds * pushes * batch
		return rig.Each(ctx, feeds, 4, func(feed int) error {
			return rig.Each(ctx, pushes, 1, func(int) error { return s.push(ctx, feed, batch) })
		})
	}
	start, err1 := s.now(ctx)
	err2 := pushAll(feeds, events/feeds/batch)
	newest, err3 := s.now(ctx)
	err = errors.Join(err1, err2, err3, pushAll(page/batch, 1))
	return start, newest, logged, err
}

// read times the reading of so many events after a cursor.
func (s *subject) read(ctx context.Context, after string, limit, events int) (time.Duration, error) {
	began := time.Now()
	err := s.listener.Read(ctx, after, limit, events)
	return time.Since(began), err
}

// Reading fills a log, and returns a lap in which the operator reads it all. The cost is that of one event.
func Reading(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, events int) (trial.Lap, error) {
	s, err := newSubject(ctx, r, engine, library)
	if err != nil {
		return nil, err
	}
	start, _, logged, err := s.fill(ctx, events)
	return func() (trial.Cost, error) {
		return trial.Measure(ctx, s.Cluster, logged, func() error { return s.listener.Read(ctx, start, 1000, logged) })
	}, err
}
