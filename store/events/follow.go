package events

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

const (
	tailEvents = 2000
	tailBytes  = 4 << 20
	// tailLife covers a lost signal.
	tailLife = 5 * time.Second
	// noteEvery spares a busy stream from saying, with each event, that it is still there.
	noteEvery = time.Second
	// tailTimeout bounds a read that all followers wait for.
	tailTimeout = 10 * time.Second
)

// A tail holds the newest events while anyone follows the log. However many
// do, each event is read and encoded once: by the first to wake.
type tail struct {
	// grown is closed, and replaced, when the log grows.
	grown atomic.Pointer[chan struct{}]
	// keyChanges counts the times that any key may have changed.
	keyChanges atomic.Uint64
	// stale says that since events were read a key may have lost a feed, a purge an entry, or a failover the events.
	stale atomic.Bool

	mu        sync.Mutex
	followers int
	unwatch   func()
	// events are all that lie between start and end. Both are zero until the first read.
	start, end changelog.Cursor
	events     []Event
	size       int
	more       bool // the log may go on past end
	// The last read began when grown was readBefore, and ended at readAt.
	readBefore *chan struct{}
	readAt     time.Time
	failure    error
}

// A Follower reads the log as it grows. It is not safe for concurrent use.
type Follower struct {
	log   *Log
	query Query
	noted time.Time
	// viewer was loaded when keyChanges was loadedAt.
	viewer   *viewer
	loadedAt uint64
}

// Follow returns a follower, which must be closed.
func (l *Log) Follow(q Query) *Follower {
	t := &l.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followers++
	if t.followers == 1 {
		t.grown.Store(new(make(chan struct{})))
		t.unwatch = l.db.Watch(func(signal db.Signal) {
			switch signal.Topic {
			case catalog.TopicTerms, history.TopicPurges:
				t.stale.Store(true)
			case accounts.TopicKeySettings:
				t.keyChanges.Add(1)
				t.stale.Store(true)
			case db.TopicAll:
				t.stale.Store(true)
				fallthrough
			case accounts.TopicKeys:
				t.keyChanges.Add(1)
				fallthrough
			case changelog.Topic:
				close(*t.grown.Swap(new(make(chan struct{}))))
			}
		})
	}
	return &Follower{log: l, query: q}
}

// Close lets the tail go, if nobody else follows it.
func (f *Follower) Close() {
	t := &f.log.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followers--
	if t.followers == 0 {
		t.unwatch()
		t.empty()
	}
}

// empty makes the tail begin again at the log's end.
func (t *tail) empty() {
	t.start = changelog.Cursor{}
	t.end = changelog.Cursor{}
	t.events = nil
	t.size = 0
	t.readBefore = nil
}

// Next returns the next events. It waits for some, and after that long returns an empty page.
func (f *Follower) Next(ctx context.Context, wait time.Duration) (Page, error) {
	deadline := time.Now().Add(wait)
	if time.Since(f.noted) > noteEvery {
		f.log.NoteReader(f.query.Filter)
		f.noted = time.Now()
	}
	for {
		grown := *f.log.tail.grown.Load()
		page, err := f.read(ctx)
		if err != nil {
			return Page{}, err
		}
		f.query.After = page.Next
		left := time.Until(deadline)
		if len(page.Events) > 0 || left <= 0 {
			return page, nil
		}
		if !page.More {
			select {
			case <-grown:
			case <-time.After(min(left, tailLife)):
			case <-ctx.Done():
				return Page{}, ctx.Err()
			}
		}
	}
}

func (f *Follower) read(ctx context.Context) (Page, error) {
	if changes := f.log.tail.keyChanges.Load(); f.viewer == nil || changes != f.loadedAt {
		v, err := f.log.viewerOf(ctx, f.query.Filter)
		if err != nil {
			return Page{}, err
		}
		f.viewer = v
		f.loadedAt = changes
	}
	page, held := f.log.fromTail(ctx, &f.query, f.viewer)
	if !held {
		return f.log.Events(ctx, f.query)
	}
	if f.viewer.key == nil {
		return page, nil
	}
	for i, event := range page.Events {
		retold, err := f.viewer.retell(event)
		if err != nil {
			return Page{}, err
		}
		page.Events[i] = retold
	}
	return page, nil
}

// fromTail answers a query from memory, unless its cursor is out of the tail's reach.
func (l *Log) fromTail(ctx context.Context, q *Query, v *viewer) (page Page, held bool) {
	t := &l.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stale.Swap(false) {
		t.empty()
	}
	behind := t.more && t.failure == nil && q.After.Compare(t.end) >= 0
	if grown := t.grown.Load(); grown != t.readBefore || behind || time.Since(t.readAt) > tailLife {
		t.readBefore = grown
		t.failure = l.extendTail(ctx)
		t.readAt = time.Now()
	}
	if t.failure != nil || q.After.Compare(t.start) < 0 || q.After.Compare(t.end) > 0 {
		return Page{}, false // the follower's own read will show what is wrong
	}
	first, exact := slices.BinarySearchFunc(t.events, q.After, func(e Event, c changelog.Cursor) int { return e.ID.Compare(c) })
	if exact {
		first++
	}
	page = Page{Next: t.end, More: t.more}
	for _, event := range t.events[first:] {
		if !v.takes(event.found) {
			continue
		}
		if len(page.Events) == q.Limit {
			page.Next = page.Events[q.Limit-1].ID
			page.More = true
			break
		}
		page.Events = append(page.Events, event)
	}
	return page, true
}

func (l *Log) extendTail(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tailTimeout)
	defer cancel()
	t := &l.tail
	if t.end == (changelog.Cursor{}) {
		t.end, err = l.LogEnd(ctx)
		t.start = t.end
		t.more = false
		return err
	}
	page, err := l.read(ctx, t.end, nil, tailEvents/10, tailEvents/10)
	if err != nil {
		return err
	}
	t.events = append(t.events, page.Events...)
	t.end = page.Next
	t.more = page.More
	for _, event := range page.Events {
		t.size += len(event.JSON)
	}
	for len(t.events) > max(len(page.Events), 1) && (len(t.events) > tailEvents || t.size > tailBytes) {
		t.start = t.events[0].ID
		t.size -= len(t.events[0].JSON)
		t.events[0] = Event{}
		t.events = t.events[1:]
	}
	return nil
}
