package proxy

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// A visit gathers a feed's readers of the day. Once a reader is counted, its requests only read memory.
type visit struct {
	pending atomic.Bool
	readers atomic.Pointer[feeds.Sketch] // since the last flush

	// What the store knows. Only start and then flushVisits write these.
	noted  time.Time
	stored atomic.Pointer[storedReaders]
}

type storedReaders struct {
	feeds.Sketch
	day int64
}

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

func (v *visit) start(audience feeds.Audience) {
	v.noted = audience.LastRead
	v.stored.Store(&storedReaders{audience.LastDay, dayOf(audience.LastRead)})
}

// visits lists the feeds that were read since the store last heard of them.
type visits struct {
	mu      sync.Mutex
	pending []*trackedFeed
}

func (p *Proxy) noteVisit(x *exchange) {
	p.countReader(x.state.feed, p.readerOf(x.permit.key, agentOf(x.r), x.r), x.now)
}

func (p *Proxy) countReader(feed *trackedFeed, r reader, now time.Time) {
	v := &feed.visit
	if stored := v.stored.Load(); stored.day != dayOf(now) || !r.isIn(&stored.Sketch) {
		v.add(r)
	}
	if !v.pending.Load() && v.pending.CompareAndSwap(false, true) {
		p.visits.mu.Lock()
		defer p.visits.mu.Unlock()
		p.visits.pending = append(p.visits.pending, feed)
	}
}

func (v *visit) add(r reader) {
	for {
		held := v.readers.Load()
		if held != nil && r.isIn(held) {
			return
		}
		sketch := r.sketch()
		if held != nil {
			sketch = held.Union(sketch)
		}
		if v.readers.CompareAndSwap(held, &sketch) {
			return
		}
	}
}

// A reader is one person's program, or an aggregator that reports its subscribers.
type reader struct {
	hash        uint64
	subscribers int
}

func (r reader) report() feeds.Report {
	return feeds.Report{Aggregator: uint16(r.hash), Subscribers: r.subscribers}
}

func (r reader) isIn(sketch *feeds.Sketch) bool {
	if r.subscribers > 0 {
		return sketch.CoversReport(r.report())
	}
	return sketch.Covers(r.hash)
}

func (r reader) sketch() feeds.Sketch {
	if r.subscribers > 0 {
		return feeds.Sketch{Reports: []feeds.Report{r.report()}}
	}
	return feeds.SketchOf(r.hash)
}

// readerOf tells readers apart by address, program and key. An aggregator asks from many addresses, so only its program counts.
func (p *Proxy) readerOf(key *readerKey, agent string, from *http.Request) reader {
	hash := fnvStart
	if key != nil {
		hash = hash.add(key.id[:8])
	}
	if before, subscribers := reportedBy(agent); subscribers > 0 {
		return reader{hash.add(before).mixed(), subscribers}
	}
	client := p.config.Front.Client(from).As16()
	return reader{hash: hash.add(string(client[:])).add(agent).mixed()}
}

func agentOf(r *http.Request) string {
	if agents := r.Header["User-Agent"]; len(agents) > 0 {
		return agents[0][:min(len(agents[0]), 256)]
	}
	return ""
}

// reportedBy reads "42 subscribers" from a User-Agent, and returns what stands before it.
func reportedBy(agent string) (before string, subscribers int) {
	const mostDigits = 7
	end := strings.Index(agent, " subscriber")
	if end < 0 {
		return "", 0
	}
	before = strings.TrimRight(agent[:end], "0123456789")
	if end-len(before) > mostDigits {
		return "", 0
	}
	subscribers, _ = strconv.Atoi(agent[len(before):end]) // with no digits, it is no report
	return before, subscribers
}

// fnv is FNV-1a, which is the same on every node, without hash/fnv's allocations.
type fnv uint64

const fnvStart fnv = 14695981039346656037

func (h fnv) add(text string) fnv {
	for i := range len(text) {
		h = (h ^ fnv(text[i])) * 1099511628211
	}
	return h
}

// mixed spreads every bit over the whole, as a sketch needs.
func (h fnv) mixed() uint64 {
	h = (h ^ h>>32) * 0x9e3779b97f4a7c15
	h = (h ^ h>>29) * 0x9e3779b97f4a7c15
	return uint64(h ^ h>>32)
}

// flushVisits stores the visits that tell the store something new: a new
// reader, one for an idle feed, or enough time passed to matter to --idle-after.
func (p *Proxy) flushVisits(ctx context.Context) error {
	now := p.store.Now()
	precision := time.Hour
	if p.config.IdleAfter > 0 {
		precision = min(precision, p.config.IdleAfter/8)
	}
	var due []*visit
	var news []catalog.Visit
	p.visits.mu.Lock()
	pending := p.visits.pending
	p.visits.pending = nil
	p.visits.mu.Unlock()
	for _, t := range pending {
		v := &t.visit
		v.pending.Store(false)
		readers := v.readers.Swap(nil)
		if readers == nil && now.Sub(v.noted).Abs() < precision && !t.state.Load().idle {
			continue
		}
		due = append(due, v)
		news = append(news, catalog.Visit{FeedID: t.id, Sketch: *cmp.Or(readers, new(feeds.Sketch))})
	}

	if err := p.store.NoteVisits(ctx, news); err != nil {
		return err // each feed's next visit tries again
	}
	for i, v := range due {
		v.noted = now
		today := storedReaders{news[i].Sketch, dayOf(p.now())}
		if stored := v.stored.Load(); stored.day == today.day {
			today.Sketch = stored.Union(today.Sketch)
		}
		v.stored.Store(&today)
	}
	return nil
}
