package soak

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// floor is the least time between two polls of a feed.
const floor = time.Second

// earlyPolls is how many more may fall within the floor, in a feed that gets short pushes. Those may
// ask for one poll in each floor, but two such requests can reach the publisher a little closer than they left.
const earlyPolls = 2

// A record is what the outside world knows, kept apart from anything that feedweir stores.
// An entry is acknowledged once a push of it got a 2xx, or once anyone was served it.
type record struct {
	mu     sync.Mutex
	feeds  []feedRecord
	faults []error
	// removed holds the hosts of feeds that the operator has begun to remove.
	removed map[world.Host]bool
	// ticks orders posts and acknowledgements across feeds.
	ticks int
	// A poll that follows one from before excusedUntil may come early.
	excusedUntil time.Time
	restores     int

	documents, polls, pushes, deliveries int
	shortPushes                          int
	closestPolls                         time.Duration
}

type feedRecord struct {
	synth.Feed
	path         string      // at the nodes; empty until its enrolment is acknowledged
	latest       int         // the last entry that was posted
	postedAt     map[int]int // ticks, by entry
	acknowledged map[int]int // likewise
	forgone      entries     // posted before a restore, and perhaps not in its backup
	newest       int         // of the acknowledged ones that cannot be held
	// owed is the entry that each node must not fall behind: the newest that
	// was acknowledged before it started, or by it to a hub.
	owed        map[int]int
	polledAt    []time.Time // the last few, newest first
	readers     map[int]*follower
	subscribers map[int]*follower
}

type entries map[int]bool

// A follower is a reader or a subscriber of one feed.
type follower struct {
	acknowledged bool // its subscription
	joined       int  // it is owed the entries after this one
	reached      int  // the tick of its first delivery
	got          entries
	trail        []string // a reader's last replies
}

func newRecord(feeds []synth.Feed) *record {
	r := &record{removed: map[world.Host]bool{}}
	for _, feed := range feeds {
		r.feeds = append(r.feeds, feedRecord{
			Feed: feed, latest: feed.Window, postedAt: map[int]int{}, acknowledged: map[int]int{}, owed: map[int]int{}, forgone: entries{},
			readers: map[int]*follower{}, subscribers: map[int]*follower{},
		})
	}
	return r
}

// with runs a step under the lock.
func (r *record) with(feed int, step func(*feedRecord)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	step(&r.feeds[feed])
}

func (r *record) fault(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults = append(r.faults, fmt.Errorf(format, args...))
}

// verdict returns the first few faults.
func (r *record) verdict() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.faults[:min(len(r.faults), 10)]...)
}

// acknowledge needs the lock.
func (r *record) acknowledge(f *feedRecord, entry int) {
	r.ticks++
	if f.acknowledged[entry] == 0 && !f.forgone[entry] {
		f.acknowledged[entry] = r.ticks
		f.raiseNewest(entry)
	}
}

func (f *feedRecord) raiseNewest(entry int) {
	if !f.IsShort(entry) {
		f.newest = max(f.newest, entry)
	}
}

// posted returns the number of the entry that is about to be published.
func (r *record) posted(feed int) (entry int) {
	r.with(feed, func(f *feedRecord) {
		r.ticks++
		f.latest++
		entry = f.latest
		f.postedAt[entry] = r.ticks
	})
	return entry
}

func (f *feedRecord) subscriber(number int) *follower {
	if f.subscribers[number] == nil {
		f.subscribers[number] = &follower{got: entries{}}
	}
	return f.subscribers[number]
}

// enrolled notes a feed's path, and returns the one that it had.
func (r *record) enrolled(feed int, path string) (before string) {
	r.with(feed, func(f *feedRecord) {
		before = f.path
		f.path = path
	})
	return before
}

func (r *record) path(feed int) (path string) {
	r.with(feed, func(f *feedRecord) { path = f.path })
	return path
}

func (r *record) owed(node, feed int) (entry int) {
	r.with(feed, func(f *feedRecord) { entry = f.owed[node] })
	return entry
}

// starting is told between a node's death and its next start.
func (r *record) starting(node int) {
	for feed := range r.feeds {
		r.with(feed, func(f *feedRecord) { f.owed[node] = f.newest })
	}
}

func (r *record) pushed(node, feed, entry int) {
	r.with(feed, func(f *feedRecord) {
		r.pushes++
		r.acknowledge(f, entry)
		if f.IsShort(entry) {
			r.shortPushes++
		} else if !f.forgone[entry] {
			f.owed[node] = max(f.owed[node], entry)
		}
	})
}

func (r *record) polled(poll world.Poll) {
	r.with(poll.Feed, func(f *feedRecord) {
		r.polls++
		f.polledAt = slices.Insert(f.polledAt[:min(len(f.polledAt), earlyPolls+1)], 0, poll.At)
		back := 1
		if f.ShortEvery > 0 {
			back += earlyPolls
		}
		if back >= len(f.polledAt) || f.polledAt[back].Before(r.excusedUntil) {
			return
		}
		gap := poll.At.Sub(f.polledAt[back])
		if r.closestPolls == 0 || gap < r.closestPolls {
			r.closestPolls = gap
		}
		if gap < floor {
			r.faults = append(r.faults, fmt.Errorf("feed %d was polled again after %s, at %s", poll.Feed, gap, poll.At.Format(time.TimeOnly)))
		}
	})
}

// inspect takes in a document that anyone was given, and returns its entries.
func (r *record) inspect(feed int, document []byte) []int {
	numbers, err := r.feeds[feed].Entries(document)
	if err != nil {
		r.fault("a document of feed %d is torn: %w", feed, err)
	}
	r.with(feed, func(f *feedRecord) {
		r.documents++
		for _, n := range numbers {
			r.acknowledge(f, n)
		}
	})
	return numbers
}

// read takes in what a reader holds after a request, and what the node owed before it.
// The exchange is only for telling of a fault.
func (r *record) read(reader, feed, owed int, numbers []int, exchange string) {
	var lacks bool
	var trail []string
	r.with(feed, func(f *feedRecord) {
		if f.readers[reader] == nil {
			f.readers[reader] = &follower{joined: slices.Min(numbers), got: entries{}}
			if f.Ranked { // an entry between those of the first page may have left already
				f.readers[reader].joined = slices.Max(numbers)
			}
		}
		held := f.readers[reader]
		held.got.add(numbers)
		held.trail = append(held.trail[max(len(held.trail)-5, 0):], fmt.Sprint(exchange, " ", numbers))
		trail = slices.Clone(held.trail)
		lacks = !held.got[owed] && owed > held.joined && !f.forgone[owed]
	})
	if lacks {
		r.fault("feed %d was served without its acknowledged entry %d; the last replies:\n%s", feed, owed, strings.Join(trail, "\n"))
	}
}

func (r *record) delivered(number, feed int, document []byte) {
	numbers := r.inspect(feed, document)
	r.with(feed, func(f *feedRecord) {
		r.deliveries++
		s := f.subscriber(number)
		if len(s.got) == 0 && len(numbers) > 0 {
			s.joined = slices.Max(numbers)
			s.reached = r.ticks
		}
		s.got.add(numbers)
	})
}

func (e entries) add(numbers []int) {
	for _, n := range numbers {
		e[n] = true
	}
}

// lacking names the acknowledged entries after some entry that someone does not have.
func (f *feedRecord) lacking(who string, have entries, after int) error {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(f.acknowledged)), func(n int) bool { return n <= after || have[n] })
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks acknowledged entries of feed %d: %v, of %d", who, f.Number, missing[:min(len(missing), 20)], f.newest)
}

// unreached reports whether a feed has a subscription that was acknowledged, but has had no delivery.
func (r *record) unreached(feed int) (found bool) {
	r.with(feed, func(f *feedRecord) {
		for _, s := range f.subscribers {
			found = found || (s.acknowledged && len(s.got) == 0)
		}
	})
	return found
}

// shortfall says who has yet to get what of a feed.
func (r *record) shortfall(feed int) (err error) {
	r.with(feed, func(f *feedRecord) {
		for number, reader := range f.readers {
			err = errors.Join(err, f.lacking(fmt.Sprint("reader ", number), reader.got, reader.joined))
		}
		for number, s := range f.subscribers {
			if s.acknowledged {
				err = errors.Join(err, f.lacking(fmt.Sprint("subscriber ", number), s.got, s.joined))
			}
		}
	})
	return err
}
