package soak

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

const (
	mergers     = 6         // pairs under way at once
	firstTwin   = 1_000_000 // keeps the pairs' feeds apart from the record's
	twinsWindow = 3
)

// merges takes pair after pair of addresses of one feed through a merge that a kill is aimed at.
type merges struct {
	*soak
	twins *world.Publisher // feeds 2n and 2n+1 are pair n
	polls []atomic.Int64   // by feed

	begun, merged, cut atomic.Int64
	took               atomic.Int64
	finished           chan struct{}
}

func newMerges(s *soak, r *rig.Rig, library *synth.Library) (_ part, err error) {
	m := &merges{soak: s, polls: make([]atomic.Int64, 2*(mergers+s.Kills/8)), finished: make(chan struct{})}
	m.took.Store(int64(10 * time.Millisecond))
	m.twins, err = world.Publish(r, world.Plan{
		Feeds: len(m.polls), Hosts: len(m.polls), Heard: func(poll world.Poll) { m.polls[poll.Feed].Add(1) },
		Shape: func(n int) synth.Feed { return library.Feed(firstTwin+n/2, twinsWindow, 600) },
	})
	return m, err
}

func (m *merges) run(ctx, acting context.Context) {
	defer close(m.finished)
	var all sync.WaitGroup
	for range mergers {
		all.Go(func() {
			for acting.Err() == nil {
				first := 2 * int(m.begun.Add(1)-1)
				if first >= len(m.polls) {
					return
				}
				if err := m.mergePair(ctx, acting, &twin{merges: m, feed: first}, &twin{merges: m, feed: first + 1}); err != nil && ctx.Err() == nil {
					m.record.fault("merging pair %d: %w", first/2, err)
				}
			}
		})
	}
	all.Wait()
}

func (m *merges) mergePair(ctx, acting context.Context, leaving, staying *twin) error {
	m.changes.RLock()
	defer m.changes.RUnlock()
	postToBoth := func() {
		for range twinsWindow - 1 {
			m.twins.Post(leaving.feed)
			m.twins.Post(staying.feed)
		}
	}
	var away twin // a reader of the leaving address, who is off from its first document until the end
	for _, step := range []func(node int) error{
		func(node int) error { return leaving.enrol(ctx, node) },
		func(node int) error { return leaving.read(ctx, node, 1, 3) },
		func(int) error {
			away = *leaving
			postToBoth()
			return nil
		},
		func(node int) error { return leaving.read(ctx, node, 1, 5) },
		func(node int) error { return staying.enrol(ctx, node) },
		func(node int) error { return staying.read(ctx, node, 3, 5) },
		func(int) error {
			postToBoth()
			return nil
		},
		func(node int) error { return errors.Join(leaving.read(ctx, node, 1, 7), staying.read(ctx, node, 3, 7)) },
		func(int) error { return m.merge(ctx, acting, leaving, staying) },
		func(int) error {
			postToBoth()
			return nil
		},
		func(node int) error {
			return errors.Join(leaving.read(ctx, node, 1, 9), staying.read(ctx, node, 3, 9), away.read(ctx, node, 1, 9))
		},
		func(int) error { return m.onlyPolled(ctx, leaving, staying) },
		func(int) error {
			m.record.removing(m.twins.Host(leaving.feed), m.twins.Host(staying.feed))
			return nil
		},
		func(node int) error { return staying.remove(ctx, node) },
	} {
		if err := m.insist(ctx, acting, step); err != nil {
			return err
		}
	}
	m.merged.Add(1)
	return nil
}

// merge makes one attempt, unless an earlier one has taken effect. It fails until the pair is merged.
func (m *merges) merge(ctx, acting context.Context, leaving, staying *twin) error {
	leaving.attempts++
	node := leaving.attempts
	var shown struct{ ID string }
	if err := m.operator.Call(ctx, node, http.MethodGet, "/feeds/"+leaving.id(), nil, &shown); !m.answered("a merged feed's id", err) || shown.ID == staying.id() {
		return err
	}
	if leaving.acknowledged {
		m.record.fault("an acknowledged merge of feed %s was lost", leaving.id())
	}
	var err error
	if request := func() error { return m.operator.Merge(ctx, node, leaving.id(), staying.id()) }; leaving.aimed {
		err = request()
	} else {
		leaving.aimed = true
		err = m.underFire(ctx, acting, node, &m.took, request)
	}
	leaving.acknowledged = m.answered("a merge", err)
	if wasCut(err) {
		m.cut.Add(1)
	}
	return errors.Join(errors.New("the merge does not show"), err)
}

// onlyPolled watches two polls of the staying address, during which the other must get none.
func (m *merges) onlyPolled(ctx context.Context, leaving, staying *twin) error {
	left := m.polls[leaving.feed].Load()
	stayed := m.polls[staying.feed].Load()
	err := rig.Eventually(ctx, patience, func() error {
		if m.polls[staying.feed].Load() < stayed+2 {
			return errors.New("the merged feed is not polled")
		}
		return nil
	})
	if m.polls[leaving.feed].Load() != left {
		m.record.fault("both addresses of the merged feed %s are polled", staying.id())
	}
	return err
}

// A twin is one address of a pair, and a reader of it.
type twin struct {
	*merges
	feed       int
	path, etag string
	got        [10]bool // by entry

	attempts            int
	aimed, acknowledged bool
}

func (t *twin) id() string { return path.Base(t.path) }

func (t *twin) enrol(ctx context.Context, node int) (err error) {
	t.path, err = t.cluster.Node(node).Enrol(ctx, t.twins.URL(t.feed))
	return err
}

// read fails until the reader has been given the entries from first to last.
func (t *twin) read(ctx context.Context, node, first, last int) error {
	daemon := t.cluster.Node(node)
	reply, err := daemon.Do(ctx, http.MethodGet, daemon.URL(t.path), nil, "If-None-Match", t.etag)
	if err != nil {
		return err
	}
	if reply.Status != http.StatusNotModified {
		numbers, err := t.twins.Feed(t.feed).Entries(reply.Body)
		if err != nil {
			t.record.fault("%s, one of a pair to merge, gave status %d and a torn document: %w", t.path, reply.Status, err)
		}
		for _, n := range numbers {
			t.got[n] = true
		}
		t.etag = reply.Header.Get("ETag")
	}
	for n := first; n <= last; n++ {
		if !t.got[n] {
			return fmt.Errorf("a reader of %s lacks entry %d", t.path, n)
		}
	}
	return nil
}

func (t *twin) remove(ctx context.Context, node int) error {
	err := t.operator.Call(ctx, node, http.MethodDelete, "/feeds/"+t.id(), nil, nil)
	if refusal, refused := errors.AsType[world.Refusal](err); refused && refusal.Status == http.StatusNotFound {
		return nil // a kill took the answer to an earlier attempt
	}
	return err
}

func (m *merges) settle(context.Context) error {
	<-m.finished
	return nil
}

func (m *merges) counts() []count {
	return []count{{"merges", int(m.merged.Load())}, {"merges that a kill cut", int(m.cut.Load())}}
}
