package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

// storeTimeout bounds a read from the store that a reader waits for.
const storeTimeout = 3 * time.Second

// A trackedFeed is a feed that readers ask for. It is in the cache before its state
// is loaded, so that a change during the load is not missed.
type trackedFeed struct {
	id      string
	changes atomic.Uint64
	state   atomic.Pointer[feedState]
	loading sync.Mutex
	visit   visit
	reads   lastReads
	filters allowance
}

// A feedState is all that it takes to answer a conditional request. It never changes.
type feedState struct {
	feed  *trackedFeed
	epoch uint64 // the count of changes and resyncs that it is current for
	validators
	history        feeds.Version
	first, archive feeds.Version
	restored       feeds.Version
	private, idle  bool
	size           int
	operator       *permit
	onVisit        time.Time
	// location is where the publisher's URL leads, unless the operator chose that.
	location []string
}

// state returns a feed's current state, from memory unless the feed has changed.
func (p *Proxy) state(ctx context.Context, id string) (*feedState, error) {
	t, ok := p.feeds.GetIfPresent(id)
	if !ok {
		if len(id) != access.OperatorAddressLength {
			return nil, db.ErrNotFound
		}
		id = strings.Clone(id)
		t, _ = p.feeds.SetIfAbsent(id, &trackedFeed{id: id})
	}
	if state := t.state.Load(); state != nil && state.epoch == p.epoch(t) {
		return state, nil
	}
	return p.loadState(ctx, t)
}

func (p *Proxy) epoch(t *trackedFeed) uint64 { return t.changes.Load() + p.resyncs.Load() }

func (p *Proxy) loadState(ctx context.Context, t *trackedFeed) (*feedState, error) {
	t.loading.Lock()
	defer t.loading.Unlock()
	held := t.state.Load()
	epoch := p.epoch(t)
	if held != nil && (held.epoch == epoch || p.storeIsDown()) {
		return held, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	feed, err := p.store.Feeds.Get(ctx, t.id)
	if err == nil && !feed.HasCopy() {
		err = history.ErrNoCopy
	}
	if held != nil && (err == nil || errors.Is(err, db.ErrNotFound)) &&
		(feed.Edition.HistoryVersion() != held.history || feed.LastArchivePage() != held.archive || feed.OperatorAddress() != held.operator.address) {
		p.bodies.forget(p.cached(held.plain()))
		p.bodies.forget(held.window(p.placeholder))
	}
	switch {
	case err == nil:
		state := p.newState(t, epoch, &feed)
		if held == nil {
			t.visit.start(feed.Audience)
		}
		t.state.Store(state)
		return state, nil
	case held == nil || errors.Is(err, db.ErrNotFound) || errors.Is(err, history.ErrNoCopy):
		p.feeds.Invalidate(t.id)
		return nil, err
	default:
		if p.markStoreDown() {
			p.log.Warn("serving feeds from memory, as the store does not answer", "error", err)
		}
		return held, nil
	}
}

func (p *Proxy) storeIsDown() bool { return time.Now().UnixNano() < p.storeDownUntil.Load() }

// markStoreDown reports whether this is news.
func (p *Proxy) markStoreDown() bool {
	if p.storeIsDown() {
		return false
	}
	p.storeDownUntil.Store(time.Now().Add(time.Second).UnixNano())
	return true
}

// whileStoreAnswers returns a context for a read that may rightly take long. It
// ends early if the store has stopped answering, as that read would never fail by itself.
func (p *Proxy) whileStoreAnswers(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	check := time.AfterFunc(storeTimeout, func() {
		brief, done := context.WithTimeout(ctx, storeTimeout)
		defer done()
		if err := p.store.Ping(brief); err != nil {
			cancel(err)
		}
	})
	return ctx, func() {
		check.Stop()
		cancel(nil)
	}
}

func (p *Proxy) newState(t *trackedFeed, epoch uint64, feed *feeds.Feed) *feedState {
	state := &feedState{
		feed: t, epoch: epoch, validators: p.validatorsOf(feed.ID, feed.Edition.Version),
		history: feed.Edition.HistoryVersion(), first: feed.Edition.First, archive: feed.LastArchivePage(), restored: p.lastRestore(),
		private: feed.Private(), idle: feed.Poll.Idle, size: feed.Edition.Size,
		operator: newPermit(new(access.OperatorPass(*feed))), onVisit: feed.PollsOnVisit(),
	}
	if len(feed.Named) == 0 && !feed.IsMerged() {
		state.location = []string{cmp.Or(feed.Poll.MovedTo, feed.URL)}
	}
	return state
}

// link has no parameter but rel, because some readers miss a link that does.
func link(url, relation string) string { return "<" + url + `>; rel="` + relation + `"` }

func hubURL(base string) string { return base + "/hub" }

func feedURL(base, address string) string { return base + "/f/" + address }

// archiveURL is empty for the zero page.
func archiveURL(base, address string, page feeds.Version) string {
	if page == 0 {
		return ""
	}
	return feedURL(base, address) + "/archive/" + strconv.FormatInt(int64(page), 10)
}

// base returns what links in a body start with. They must be absolute.
func (p *Proxy) base(r *http.Request) string {
	if p.config.PublicURL != "" {
		return p.config.PublicURL
	}
	return p.config.Front.Origin(r)
}
