// Package miniflux has Miniflux, a feed reader, and feedweir follow the same feeds, and compares what that costs.
package miniflux

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// Options are the flags of the benchmark beside Miniflux.
type Options struct {
	Followed int `default:"2000" help:"Feeds that each of them follows."`
}

// A follower is a program under test, with its database.
type follower interface {
	CPU() time.Duration
	Disk() int64
	WatchMemory() (peak func() int64)

	// follow returns once a feed's first document is stored.
	follow(ctx context.Context, url string) error
	// round has every feed polled, as fast as the program can, between its calls of begin and await.
	round(ctx context.Context, begin func(), await func() error) error
	// holds fails until a feed's new entry has been stored.
	holds(ctx context.Context, url string, entry synth.Ref) error
}

type costs struct {
	first, unchanged, changed time.Duration // CPU for one fetch
	memory, disk              int64
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if o.Followed < 1 {
		return errors.New("--followed must be more than zero")
	}
	library := synth.NewLibrary(r.Seed)
	table := report.NewTable("Beside Miniflux",
		fmt.Sprintf("Each follows the same %s feeds. CPU is for one fetch, and includes the database's. Memory is the program's own peak, and disk is after the first fetches.", report.Count(o.Followed)),
		"program", "first fetch", "unchanged poll", "× Miniflux", "poll with a new entry", "× Miniflux", "memory", "disk")
	defer table.Print(r.Tables)
	var peer costs
	add := func(r *rig.Rig, name string, f follower) error {
		r.Say("%s follows %s feeds", name, report.Count(o.Followed))
		c, err := o.measure(ctx, r, library, f)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if peer == (costs{}) {
			peer = c
		}
		table.Add(name, report.Time(c.first), report.Time(c.unchanged), share(c.unchanged, peer.unchanged),
			report.Time(c.changed), share(c.changed, peer.changed), report.Bytes(c.memory), report.Bytes(c.disk))
		return nil
	}
	err := r.Within(func(r *rig.Rig) error {
		reader, err := startReader(ctx, r)
		if err != nil {
			return err
		}
		return add(r, "Miniflux", reader)
	})
	if err != nil {
		return err
	}
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		proxy, err := startProxy(ctx, r, engine)
		if err != nil {
			return err
		}
		return add(r, "feedweir on "+engine.Title(), proxy)
	})
}

func share(part, whole time.Duration) string {
	return fmt.Sprintf("%.3f", float64(part)/float64(whole))
}

// sites are the publishers of the feeds.
type sites struct {
	*world.Publisher
	posting            atomic.Bool // an entry between any two polls
	unchanged, changed atomic.Int64
}

func newSites(r *rig.Rig, library *synth.Library, feeds int) (*sites, error) {
	// Miniflux looks for a feed's icon at its site, with each new entry until it has found one.
	pages := http.NewServeMux()
	pages.HandleFunc("/favicon.ico", func(w http.ResponseWriter, _ *http.Request) {
		_ = png.Encode(w, image.NewGray(image.Rect(0, 0, 16, 16))) // a lost icon is asked for again
	})
	home, err := r.Serve(pages)
	if err != nil {
		return nil, err
	}
	s := new(sites)
	s.Publisher, err = world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Heard: s.heard, Shape: func(n int) synth.Feed {
		feed := library.Typical(n)
		feed.Site = "http://" + home.Address(n) + "/"
		return feed
	}})
	return s, err
}

func (s *sites) heard(poll world.Poll) {
	if poll.NotModified {
		s.unchanged.Add(1)
		return
	}
	s.changed.Add(1)
	if s.posting.Load() {
		s.Post(poll.Feed)
	}
}

func (o Options) measure(ctx context.Context, r *rig.Rig, library *synth.Library, f follower) (c costs, err error) {
	s, err := newSites(r, library, o.Followed)
	if err != nil {
		return c, err
	}
	peak := f.WatchMemory()
	before := f.CPU()
	err = rig.Each(ctx, o.Followed, 16, func(feed int) error { return f.follow(ctx, s.URL(feed)) })
	c.first = (f.CPU() - before) / time.Duration(o.Followed)
	c.disk = f.Disk()
	c.memory = peak()
	if err != nil {
		return c, err
	}
	if err := o.poll(ctx, f, &s.unchanged, &c.unchanged, &c.memory); err != nil {
		return c, err
	}
	s.posting.Store(true)
	for feed := range o.Followed {
		s.Post(feed)
	}
	if err := o.poll(ctx, f, &s.changed, &c.changed, &c.memory); err != nil {
		return c, err
	}
	return c, rig.Eventually(ctx, time.Minute, func() error {
		return f.holds(ctx, s.URL(0), synth.Ref{Entry: s.Feed(0).Window + 1})
	})
}

// poll measures the CPU of a poll until the sites have counted one for each feed, and raises the peak of memory.
func (o Options) poll(ctx context.Context, f follower, polls *atomic.Int64, cpu *time.Duration, memory *int64) error {
	var before time.Duration
	var counted int64
	return f.round(ctx, func() {
		before = f.CPU()
		counted = polls.Load()
	}, func() error {
		peak := f.WatchMemory()
		err := rig.Eventually(ctx, time.Minute+time.Duration(o.Followed)*time.Second/2, func() error {
			if got := polls.Load() - counted; got < int64(o.Followed) {
				return fmt.Errorf("only %d feeds were polled", got)
			}
			return nil
		})
		*cpu = (f.CPU() - before) / time.Duration(max(polls.Load()-counted, 1))
		*memory = max(*memory, peak())
		return err
	})
}
