// Package soak kills feedweir again and again while everything is going on, and
// holds it to an independent record of what it acknowledged.
package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

const (
	// A soak starts with some feeds, and learns of another every so many kills.
	firstFeeds   = 18
	killsPerFeed = 15

	subscribersPerFeed = 4
)

// Options are the flags of the soak.
type Options struct {
	Kills int           `default:"500" help:"Times that a node gets kill -9, on each engine."`
	Life  time.Duration `default:"200ms" help:"Mean time from a node's being ready to the next kill."`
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

	known           atomic.Int64 // feeds that the actors may pick
	posts, enlisted []int        // by feed; each belongs to one actor
	sweeps          int
}

// Run prints what the soak went through, and fails on any fault.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Kills < 1 || o.Life <= 0 {
		return errors.New("--kills and --life must be more than zero")
	}
	r.Say("%d kills with seed %d", o.Kills, r.Seed)
	library := synth.NewLibrary(r.Seed)
	rows, err := rig.Together(ctx, r.Settings, func(ctx context.Context, r *rig.Rig, engine rig.Engine) ([]string, error) {
		s := &soak{Options: o, seed: r.Seed}
		if err := s.setUp(ctx, r, engine, library); err != nil {
			return nil, err
		}
		if err := s.churn(ctx, r); err != nil {
			return nil, errors.Join(s.record.verdict(), err)
		}
		r.Say("%s: waiting for the last deliveries", s.cluster)
		err := s.settle(ctx)
		return s.row(), errors.Join(s.record.verdict(), err)
	})
	if err != nil {
		return err
	}
	table := report.NewTable("Soak with kill -9",
		fmt.Sprintf("Seed %d. Every start succeeded, nothing acknowledged was lost, no document was torn, and no poll came within the floor of %s.", r.Seed, floor),
		"store", "kills", "entries", "pushes", "subscriptions", "deliveries", "documents checked", "maintenance passes", "polls", "closest polls")
	for _, row := range rows {
		table.Add(row...)
	}
	table.Print(r.Tables)
	return nil
}

func (s *soak) setUp(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library) (err error) {
	count := firstFeeds + s.Kills/killsPerFeed
	s.posts, s.enlisted = make([]int, count), make([]int, count)
	shapes := make([]synth.Feed, count)
	for n := range shapes {
		shapes[n] = library.Feed(n, 3+n%7, 150<<(n%4)) // on both sides of the size at which Badger moves values to its log
	}
	s.record = newRecord(shapes)
	if s.hub, err = world.NewHub(r); err != nil {
		return err
	}
	s.publisher, err = world.Publish(r, world.Plan{
		Feeds: count, Hosts: count, Shape: func(n int) synth.Feed { return shapes[n] },
		Hub: s.hub, Pushed: func(n int) bool { return sourceOf(n) != polled }, Heard: s.record.polled,
	})
	if err != nil {
		return err
	}
	s.subscribers, err = world.NewSubscribers(r, func(_ context.Context, number int, document []byte) {
		s.record.delivered(number, number%count, document)
	})
	if err != nil {
		return err
	}
	// With no gap at the hosts, only the floor keeps polls apart.
	s.cluster, err = r.WebSubCluster(ctx, engine, "--host-gap=0", "--min-interval", floor.String(), "--max-interval", floor.String(), "--maintenance-every=1s")
	if err == nil {
		_, err = s.cluster.Spread(ctx)
	}
	for number, coding := range []string{"gzip", "identity"} {
		s.readers = append(s.readers, reader{s, number, coding, map[int]string{}})
	}
	s.known.Store(firstFeeds)
	for feed := 0; feed < firstFeeds && err == nil; feed++ {
		if s.enrol(ctx, feed, feed); sourceOf(feed) != polled {
			err = s.hub.Await(ctx, s.publisher.Feed(feed))
		}
	}
	return err
}

// churn kills nodes while the actors work.
func (s *soak) churn(ctx context.Context, r *rig.Rig) error {
	acting, stop := context.WithCancel(ctx)
	var actors sync.WaitGroup
	defer actors.Wait()
	defer stop()
	actors.Go(func() { s.act(acting, 1, 8*time.Millisecond, s.post) })
	actors.Go(func() { s.act(acting, 2, 20*time.Millisecond, s.enrol) })
	actors.Go(func() {
		s.act(acting, 3, time.Duration(s.Kills)*s.Life/time.Duration(subscribersPerFeed*len(s.posts))+1, s.subscribe)
	})
	for i, reader := range s.readers {
		read := func(ctx context.Context, node, feed int) { _ = reader.read(ctx, node, feed) } // the node may be down
		actors.Go(func() { s.act(acting, 4+uint64(i), time.Duration(5+60*i)*time.Millisecond, read) })
	}

	dice := rand.New(rand.NewPCG(s.seed, 0))
	victim, startTook := 0, s.Life
	for kill := 1; kill <= s.Kills && s.record.verdict() == nil; kill++ {
		node := s.cluster.Node(victim)
		// One kill in five falls in the recovery from the last.
		if kill > 1 && dice.IntN(5) == 0 {
			rig.Sleep(ctx, time.Duration(dice.Float64()*float64(startTook)))
		} else {
			began := time.Now()
			if err := node.AwaitReady(ctx); err != nil {
				return fmt.Errorf("start %d failed: %w", kill, err)
			}
			startTook = time.Since(began)
			rig.Sleep(ctx, time.Duration(dice.ExpFloat64()*float64(s.Life)))
			victim = dice.IntN(len(s.cluster.Nodes))
		}
		if err := s.restart(victim); err != nil {
			return err
		}
		s.known.Store(int64(firstFeeds + kill/killsPerFeed))
		if kill%100 == 0 {
			r.Say("%s: %d kills", s.cluster, kill)
		}
	}
	return errors.Join(s.cluster.Node(victim).AwaitReady(ctx), ctx.Err())
}

func (s *soak) restart(victim int) error {
	node := s.cluster.Node(victim)
	if err := node.Exited(); err != nil {
		return err
	}
	node.Kill()
	s.readLog(node)
	s.record.starting(victim)
	return node.Launch()
}

func (s *soak) readLog(node *rig.Daemon) {
	log := node.Log()
	s.sweeps += bytes.Count(log, []byte("maintenance done"))
	for line := range bytes.Lines(log) {
		if bytes.Contains(line, []byte("level=ERROR")) || bytes.Contains(line, []byte("panic")) || bytes.Contains(line, []byte("DATA RACE")) {
			s.record.fault("a node logged: %s", bytes.TrimSpace(line))
		}
	}
}

// settle waits until the store, every reader and every subscriber have all that was acknowledged.
func (s *soak) settle(ctx context.Context) error {
	defer func() {
		for _, node := range s.cluster.Nodes {
			s.readLog(node)
		}
	}()
	return rig.Each(ctx, len(s.posts), 1, func(feed int) error {
		if s.record.path(feed) == "" || s.record.verdict() != nil {
			return nil
		}
		if sourceOf(feed) != polled {
			if err := s.hub.Await(ctx, s.publisher.Feed(feed)); err != nil {
				return fmt.Errorf("feed %d: %w", feed, err)
			}
		}
		return rig.Eventually(ctx, 90*time.Second, func() error {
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

func (s *soak) row() []string {
	r := s.record
	r.mu.Lock()
	defer r.mu.Unlock()
	acknowledged, subscriptions := 0, 0
	for feed := range r.feeds {
		acknowledged, subscriptions = acknowledged+len(r.feeds[feed].acknowledged), subscriptions+s.enlisted[feed]
	}
	row := []string{s.cluster.String()}
	for _, n := range []int{s.Kills, acknowledged, r.pushes, subscriptions, r.deliveries, r.documents, s.sweeps, r.polls} {
		row = append(row, report.Count(n))
	}
	return append(row, report.Time(r.closestPolls))
}
