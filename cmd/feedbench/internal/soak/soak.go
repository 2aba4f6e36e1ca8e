// Package soak kills feedweir again and again while everything is going on, and
// holds it to an independent record of what it acknowledged.
package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

const (
	// A soak starts with some feeds, and learns of another every so many kills.
	firstFeeds   = 20
	killsPerFeed = 15

	subscribersPerFeed = 4

	// Of a hub's entries, every so many are short, and every so many are pushed late.
	shortEvery = 7
	lateEvery  = 11
	// entryAge is how far back the entries are dated. The first feeds are enrolled under a clock that is as slow.
	entryAge = 10 * day

	// patience is for what should follow the last kill. A dead node's leases last 10 s, and retries back off.
	patience = 90 * time.Second
)

// Options are the flags of the soak.
type Options struct {
	Kills   int           `default:"500" help:"Times that a node gets kill -9 on each engine, at least."`
	Life    time.Duration `default:"200ms" help:"Mean time from a node's being ready to the next kill."`
	Between int           `default:"25" help:"Kills between two clock steps or restores, and between a backup and its restore."`
	With    []string      `default:"ranks,events,views,merges,bulk,clocks,restores" enum:"ranks,events,views,merges,bulk,clocks,restores,none" help:"What joins the readers, polls and WebSub. With clocks come short and late pushes."`
}

type soak struct {
	Options
	seed        uint64
	cluster     *rig.Cluster
	publisher   *world.Publisher
	hub         *world.Hub
	subscribers *world.Subscribers
	record      *record
	readers     []reader
	operator    world.Operator
	parts       []part
	accidents   *accidents
	aims        chan aim

	nodes sync.Mutex // is held to kill or start one
	// changes is locked from a backup until its restore. That holds off what the record cannot take back: new feeds, subscribers, merges and bulk changes.
	changes sync.RWMutex
	clock   sync.RWMutex
	ahead   time.Duration // under clock
	mayEnd  atomic.Bool   // there has been an accident of each kind

	known              atomic.Int64 // feeds that the actors may pick
	posting            []sync.Mutex // by feed
	withheld           [][]int      // by feed, under posting: entries to push late
	enlisted           []int        // by feed; it belongs to one actor
	sweeps             int
	killed, latePushes atomic.Int64
}

// A part is a feature that joins the soak.
type part interface {
	// run works while nodes are being killed, until acting ends. What it has begun, it may finish under ctx.
	run(ctx, acting context.Context)
	// settle waits until the feature has all that was acknowledged, once nothing more is posted.
	settle(ctx context.Context) error
	// counts says how much it went through.
	counts() []count
}

type count struct {
	name   string
	number int
}

// Run prints what the soak went through, and fails on any fault.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Kills < 1 || o.Life <= 0 || o.Between < 1 {
		return errors.New("--kills, --life and --between must be more than zero")
	}
	r.Say("%d kills with seed %d", o.Kills, r.Seed)
	library := synth.NewLibrary(r.Seed).StartingAt(time.Now().UTC().Add(-entryAge))
	soaks, err := rig.Together(ctx, r.Settings, func(ctx context.Context, r *rig.Rig, engine rig.Engine) (*soak, error) {
		s := &soak{Options: o, seed: r.Seed, aims: make(chan aim)}
		if err := s.setUp(ctx, r, engine, library); err != nil {
			return nil, err
		}
		err := s.live(ctx, r)
		return s, errors.Join(s.record.verdict(), err)
	})
	if err == nil {
		table(r.Seed, soaks).Print(r.Tables)
	}
	return err
}

func (s *soak) setUp(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (err error) {
	feeds := firstFeeds + s.Kills/killsPerFeed
	s.posting = make([]sync.Mutex, feeds)
	s.withheld = make([][]int, feeds)
	s.enlisted = make([]int, feeds)
	s.accidents = &accidents{soak: s, rig: r, dice: rand.New(rand.NewPCG(s.seed, 1))}
	shapes := make([]synth.Feed, feeds)
	for n := range shapes {
		shapes[n] = library.Feed(n, 3+n%7, 150<<(n/int(sources)%4)) // on both sides of the size at which Badger moves values to its log
		shapes[n].Ranked = sourceOf(n) == frontPage && s.has("ranks")
		if hasHub(n) && s.has("clocks") {
			shapes[n].ShortEvery = shortEvery
		}
	}
	s.record = newRecord(shapes)
	s.hub, err = world.NewHub(r)
	if err != nil {
		return err
	}
	s.publisher, err = world.Publish(r, world.Plan{
		Feeds: feeds, Hosts: feeds, Shape: func(n int) synth.Feed { return shapes[n] }, Hub: s.hub, Pushed: hasHub, Heard: s.record.polled,
	})
	if err != nil {
		return err
	}
	s.subscribers, err = world.NewSubscribers(r, func(_ context.Context, number int, document []byte) {
		s.record.delivered(number, number%feeds, document)
	})
	if err != nil {
		return err
	}
	if s.has("clocks") {
		s.ahead = -entryAge
	}
	if err := r.SetClock(s.ahead); err != nil {
		return err
	}
	// With no gap at the hosts, only the floor keeps polls apart.
	s.cluster, err = r.WebSubCluster(ctx, engine, "--host-gap=0", "--min-interval", floor.String(), "--max-interval", floor.String(), "--maintenance-every=1s")
	if err != nil {
		return err
	}
	s.operator = world.NewOperator(s.cluster)
	for number, coding := range []string{"gzip", "identity"} {
		s.readers = append(s.readers, reader{s, number, coding, map[int]string{}})
	}
	s.known.Store(firstFeeds)
	_, err = s.cluster.Spread(ctx)
	for feed := 0; feed < firstFeeds && err == nil; feed++ {
		s.enrol(ctx, feed, feed)
		if hasHub(feed) {
			err = s.hub.Await(ctx, s.publisher.Feed(feed))
		}
	}
	if err != nil {
		return err
	}
	if err := s.accidents.setClock(0); err != nil {
		return err
	}
	return s.addParts(ctx, r, library)
}

// addParts orders them so that the event log, which the others add to, is the last to settle.
func (s *soak) addParts(ctx context.Context, r *rig.Rig, library *synth.Library) error {
	for _, p := range []struct {
		name  string
		start func() (part, error)
	}{
		{"merges", func() (part, error) { return newMerges(s, r, library) }},
		{"bulk", func() (part, error) { return newBulkChanges(ctx, s, r, library) }},
		{"views", func() (part, error) { return newViews(ctx, s) }},
		{"events", func() (part, error) { return newEventReaders(ctx, s, r) }},
	} {
		if s.has(p.name) {
			started, err := p.start()
			if err != nil {
				return fmt.Errorf("setting up %s, which --with can leave out: %w", p.name, err)
			}
			s.parts = append(s.parts, started)
		}
	}
	return nil
}

// live kills nodes while the actors work, and then waits for everyone to have everything.
func (s *soak) live(ctx context.Context, r *rig.Rig) error {
	var actors, parts sync.WaitGroup
	defer parts.Wait()
	ctx, end := context.WithCancel(ctx)
	defer end()
	acting, stop := context.WithCancel(ctx)
	s.startActors(acting, &actors)
	if s.has("clocks") || s.has("restores") {
		actors.Go(func() { s.accidents.run(ctx, acting) })
	} else {
		s.mayEnd.Store(true)
	}
	for _, p := range s.parts {
		parts.Go(func() { p.run(ctx, acting) })
	}
	err := s.churn(ctx, r)
	stop()
	actors.Wait()
	if err != nil {
		return err
	}
	r.Say("%s: waiting for the last deliveries", s.cluster)
	if s.has("clocks") && s.record.verdict() == nil {
		err = s.accidents.releaseHeld(ctx)
	}
	if err == nil {
		err = s.settle(ctx)
	}
	for _, p := range s.parts {
		if err == nil && s.record.verdict() == nil {
			err = p.settle(ctx)
		}
	}
	for _, node := range s.cluster.Nodes {
		s.readLog(node)
	}
	return err
}

// settle waits until the store, every reader and every subscriber have all that was acknowledged.
func (s *soak) settle(ctx context.Context) error {
	return rig.Each(ctx, len(s.posting), 1, func(feed int) error {
		if s.record.path(feed) == "" || s.record.verdict() != nil {
			return nil
		}
		if hasHub(feed) {
			if err := s.hub.Await(ctx, s.publisher.Feed(feed)); err != nil {
				return fmt.Errorf("feed %d: %w", feed, err)
			}
		}
		return rig.Eventually(ctx, patience, func() error {
			// A subscription whose verification a kill cut short starts late, and only hears of what comes after.
			if s.record.unreached(feed) {
				s.post(ctx, 0, feed)
				rig.Sleep(ctx, 100*time.Millisecond)
				return fmt.Errorf("a subscription to feed %d was acknowledged, but gets no delivery", feed)
			}
			for _, r := range s.readers {
				if err := r.read(ctx, 0, feed); err != nil {
					return err
				}
			}
			return errors.Join(s.audit(ctx, feed), s.record.shortfall(feed))
		})
	})
}
