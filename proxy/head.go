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

// storePatience bounds a read from the store that a reader waits for.
const storePatience = 3 * time.Second

// A tracked is a feed that readers ask for. It is in the cache before its head
// is loaded, so that a change during the load is not missed.
type tracked struct {
	id      string
	changes atomic.Uint64
	head    atomic.Pointer[head]
	loading sync.Mutex
	visit   visit
	reads   lastReads
	filters allowance
}

// A head is all that it takes to answer a conditional request. It never changes.
type head struct {
	feed  *tracked
	epoch uint64 // the count of changes and resyncs that it is current for
	validators
	first, archive feeds.Version
	restored       feeds.Version
	private, idle  bool
	size           int
	operator       *permit
	onVisit        time.Time
	// location is where the publisher's URL leads, unless the operator chose that.
	location []string
}

// head returns a feed's current head, from memory unless the feed has changed.
func (p *Proxy) head(ctx context.Context, id string) (*head, error) {
	t, ok := p.feeds.GetIfPresent(id)
	if !ok {
		if len(id) != access.OperatorAddressLength {
			return nil, db.ErrNotFound
		}
		id = strings.Clone(id)
		t, _ = p.feeds.SetIfAbsent(id, &tracked{id: id})
	}
	if h := t.head.Load(); h != nil && h.epoch == p.epoch(t) {
		return h, nil
	}
	return p.loadHead(ctx, t)
}

func (p *Proxy) epoch(t *tracked) uint64 { return t.changes.Load() + p.resyncs.Load() }

func (p *Proxy) loadHead(ctx context.Context, t *tracked) (*head, error) {
	t.loading.Lock()
	defer t.loading.Unlock()
	held := t.head.Load()
	epoch := p.epoch(t)
	if held != nil && (held.epoch == epoch || p.storeIsDown()) {
		return held, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storePatience)
	defer cancel()
	feed, err := p.store.Feeds.Get(ctx, t.id)
	if err == nil && !feed.HasCopy() {
		err = history.ErrNoCopy
	}
	if held != nil && (err == nil || errors.Is(err, db.ErrNotFound)) &&
		(feed.Edition.Version != held.version || feed.Edition.Archive.Last != held.archive || feed.OperatorAddress() != held.operator.address) {
		p.bodies.forget(p.cached(held.plain()))
		p.bodies.forget(held.window(p.placeholder))
	}
	switch {
	case err == nil:
		h := p.newHead(t, epoch, &feed)
		if held == nil {
			t.visit.start(feed.Audience)
		}
		t.head.Store(h)
		return h, nil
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
	check := time.AfterFunc(storePatience, func() {
		brief, done := context.WithTimeout(ctx, storePatience)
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

func (p *Proxy) newHead(t *tracked, epoch uint64, feed *feeds.Feed) *head {
	h := &head{
		feed: t, epoch: epoch, validators: p.validatorsOf(feed.ID, feed.Edition.Version),
		first: feed.Edition.First, archive: feed.Edition.Archive.Last, restored: p.lastRestore(),
		private: feed.Private(), idle: feed.Poll.Idle, size: feed.Edition.Size,
		operator: newPermit(new(access.OperatorPass(*feed))), onVisit: feed.PollsOnVisit(),
	}
	if len(feed.Named) == 0 && !feed.IsMerged() {
		h.location = []string{cmp.Or(feed.Poll.MovedTo, feed.URL)}
	}
	return h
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
