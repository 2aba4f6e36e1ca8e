package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/world"
)

// A source is how a feed's entries reach the nodes. One that is only pushed
// never shows them to a poll, which could otherwise repair a loss.
type source int

const (
	polled source = iota
	pushed
	both
	frontPage // polled, and in order of rank
	sources
)

func sourceOf(feed int) source { return source(feed) % sources }

func hasHub(feed int) bool { return sourceOf(feed) == pushed || sourceOf(feed) == both }

func (s *soak) startActors(ctx context.Context, actors *sync.WaitGroup) {
	for poster := range uint64(3) { // so that several nodes commit at once
		actors.Go(func() { s.act(ctx, 10+poster, 24*time.Millisecond, s.post) })
	}
	actors.Go(func() { s.act(ctx, 2, 20*time.Millisecond, s.enrol) })
	actors.Go(func() {
		s.act(ctx, 3, time.Duration(s.Kills)*s.Life/time.Duration(subscribersPerFeed*len(s.enlisted))+1, s.subscribe)
	})
	for i, reader := range s.readers {
		read := func(ctx context.Context, node, feed int) { _ = reader.read(ctx, node, feed) } // the node may be down
		actors.Go(func() { s.act(ctx, 4+uint64(i), time.Duration(5+60*i)*time.Millisecond, read) })
	}
}

// act repeats a step with a pause, on a random node and feed, until the context ends.
func (s *soak) act(ctx context.Context, stream uint64, pause time.Duration, step func(ctx context.Context, node, feed int)) {
	dice := rand.New(rand.NewPCG(s.seed, stream))
	for rig.Sleep(ctx, time.Duration(dice.Int64N(int64(2*pause)))) {
		step(ctx, dice.IntN(len(s.cluster.Nodes)), dice.IntN(int(s.known.Load())))
	}
}

// answered notes a refusal as a fault. No answer at all is what a kill looks like.
func (s *soak) answered(what string, err error) bool {
	if _, refused := errors.AsType[world.Refusal](err); refused {
		s.record.fault("%s was refused: %w", what, err)
	}
	return err == nil
}

// enrol asks for a feed by its publisher's address, which must always lead to the same feed.
func (s *soak) enrol(ctx context.Context, node, feed int) {
	if s.record.path(feed) == "" {
		if !s.changes.TryRLock() {
			return
		}
		defer s.changes.RUnlock()
	}
	path, err := s.cluster.Node(node).Enrol(ctx, s.publisher.URL(feed))
	if err != nil {
		return // a first fetch that a kill cut short may outlast the reader's wait
	}
	if before := s.record.enrolled(feed, path); before != "" && before != path {
		s.record.fault("feed %d was lost, and enrolled anew", feed)
	}
}

// post publishes a feed's next entry. A push that fails is not repeated.
func (s *soak) post(ctx context.Context, node, feed int) {
	if s.record.path(feed) == "" || !s.posting[feed].TryLock() {
		return
	}
	defer s.posting[feed].Unlock()
	entry := s.record.posted(feed)
	if sourceOf(feed) != pushed {
		s.publisher.Post(feed)
	}
	switch {
	case !hasHub(feed):
	// Only the first feeds were enrolled before their entries' dates, which makes a late entry news.
	case s.has("clocks") && feed < firstFeeds && entry%lateEvery == 0:
		s.withheld[feed] = append(s.withheld[feed], entry)
	default:
		s.push(ctx, node, feed, entry)
		s.pushLate(ctx, node, feed, entry)
	}
}

// push reports whether an entry was acknowledged.
func (s *soak) push(ctx context.Context, node, feed, entry int) bool {
	err := s.hub.Push(ctx, s.cluster.Node(node), s.publisher.Feed(feed), entry, entry)
	if !s.answered(fmt.Sprint("a push to feed ", feed), err) {
		return false
	}
	s.record.pushed(node, feed, entry)
	return true
}

// pushLate sends a withheld entry that is days old, and has left the publisher's window, as a hub retries after an outage.
func (s *soak) pushLate(ctx context.Context, node, feed, latest int) {
	s.clock.RLock()
	defer s.clock.RUnlock()
	withheld := s.withheld[feed]
	// Under the fast clock it would be older than the retention, and so no news.
	if len(withheld) == 0 || latest-withheld[0] <= s.publisher.Feed(feed).Window || s.ahead >= fastClock {
		return
	}
	s.withheld[feed] = withheld[1:]
	if s.push(ctx, node, feed, withheld[0]) {
		s.latePushes.Add(1)
	}
}

// subscribe adds a subscriber, whose number also tells its feed.
func (s *soak) subscribe(ctx context.Context, node, feed int) {
	path := s.record.path(feed)
	if path == "" || s.enlisted[feed] == subscribersPerFeed || !s.changes.TryRLock() {
		return
	}
	defer s.changes.RUnlock()
	number := s.enlisted[feed]*len(s.enlisted) + feed
	if s.answered(fmt.Sprint("a subscription to feed ", feed), s.subscribers.Subscribe(ctx, s.cluster.Node(node), s.cluster.Nodes[0].URL(path), number)) {
		s.enlisted[feed]++
		s.record.with(feed, func(f *feedRecord) { f.subscriber(number).acknowledged = true })
	}
}

// A reader keeps validators, as real ones do, and so must miss nothing.
type reader struct {
	*soak
	number int
	coding string
	tags   map[int]string // by feed
}

// read returns an error if it got no answer.
func (r reader) read(ctx context.Context, node, feed int) error {
	path := r.record.path(feed)
	owed := r.record.owed(node, feed)
	if path == "" {
		return nil
	}
	daemon := r.cluster.Node(node)
	reply, err := daemon.Do(ctx, http.MethodGet, daemon.URL(path), nil, "Accept-Encoding", r.coding, "If-None-Match", r.tags[feed])
	exchange := fmt.Sprintf("node %d answered %s with %d %s", node, r.tags[feed], reply.Status, reply.Header.Get("ETag"))
	switch {
	case err != nil:
		return err
	case reply.Status == http.StatusNotModified:
		r.record.read(r.number, feed, owed, nil, exchange)
	case reply.Status != http.StatusOK:
		r.answered(fmt.Sprint("a read of feed ", feed), world.Refusal{Reply: reply})
	default:
		document, err := reply.Plain()
		if err != nil {
			r.record.fault("a gzip body of feed %d is torn: %w", feed, err)
		} else if numbers := r.record.inspect(feed, document); len(numbers) > 0 {
			if reply.Header.Get("ETag") == r.tags[feed] && slices.Max(numbers) > owed {
				owed = 0 // the feed moved on during the reply, which has the reader ask again for what left
			}
			r.record.read(r.number, feed, owed, numbers, exchange)
			r.tags[feed] = reply.Header.Get("ETag")
		}
	}
	return nil
}

// audit reads a feed and its whole archive, which must hold every entry that was acknowledged.
func (s *soak) audit(ctx context.Context, feed int) (err error) {
	held, node := entries{}, s.cluster.Nodes[0]
	for path := s.record.path(feed); path != ""; {
		reply, err := node.Get(ctx, node.URL(path), http.StatusOK)
		if err != nil {
			return err
		}
		held.add(s.record.inspect(feed, reply.Body))
		path = reply.Link("prev-archive")
	}
	s.record.with(feed, func(f *feedRecord) { err = f.lacking("the store", held, 0) })
	return err
}
