package proxy

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// A visit gathers a feed's readers between two flushes. Once a reader's bit is
// set, its requests only read memory.
type visit struct {
	pending atomic.Bool
	readers [len(feeds.Readers{})]atomic.Uint64

	// What the store knows. Only start and then flushVisits use these.
	noted  time.Time
	stored feeds.Readers
}

func (v *visit) start(audience feeds.Audience) { v.noted, v.stored = audience.LastRead, audience.Today }

// visits lists the feeds that were read since the store last heard of them.
type visits struct {
	mu      sync.Mutex
	pending []*tracked
}

func (p *Proxy) noteVisit(h *head, r *http.Request) {
	v, bit := &h.feed.visit, p.readerBit(r)
	if word := &v.readers[bit/64]; word.Load()&(1<<(bit%64)) == 0 {
		word.Or(1 << (bit % 64))
	}
	if !v.pending.Load() && v.pending.CompareAndSwap(false, true) {
		p.visits.mu.Lock()
		defer p.visits.mu.Unlock()
		p.visits.pending = append(p.visits.pending, h.feed)
	}
}

// readerBit hashes a reader's address and program with FNV-1a, which is the same on every node.
func (p *Proxy) readerBit(r *http.Request) uint8 {
	hash := uint32(2166136261)
	mix := func(b byte) { hash = (hash ^ uint32(b)) * 16777619 }
	for _, b := range p.config.Front.Client(r).As16() {
		mix(b)
	}
	if agents := r.Header["User-Agent"]; len(agents) > 0 {
		for i := range min(len(agents[0]), 128) {
			mix(agents[0][i])
		}
	}
	return uint8(hash>>16 ^ hash)
}

// flushVisits stores the visits that tell the store something new: a new
// reader, one for an idle feed, or enough time passed to matter to --idle-after.
func (p *Proxy) flushVisits(ctx context.Context) error {
	now, precision := p.store.Now(), time.Hour
	if p.config.IdleAfter > 0 {
		precision = min(precision, p.config.IdleAfter/8)
	}
	var due []*tracked
	var news []catalog.Visit
	p.visits.mu.Lock()
	pending := p.visits.pending
	p.visits.pending = nil
	p.visits.mu.Unlock()
	for _, t := range pending {
		v := &t.visit
		if v.noted.YearDay() != now.YearDay() {
			v.stored = feeds.Readers{}
		}
		worthIt := now.Sub(v.noted) >= precision || t.head.Load().idle
		v.pending.Store(false)
		var readers feeds.Readers
		for i := range readers {
			readers[i] = v.readers[i].Swap(0)
			worthIt = worthIt || readers[i]&^v.stored[i] != 0
		}
		if worthIt {
			due, news = append(due, t), append(news, catalog.Visit{FeedID: t.id, Readers: readers})
		}
	}

	if err := p.store.NoteVisits(ctx, news); err != nil {
		return err // each feed's next visit tries again
	}
	for i, t := range due {
		t.visit.noted = now
		for word, bits := range news[i].Readers {
			t.visit.stored[word] |= bits
		}
	}
	return nil
}
