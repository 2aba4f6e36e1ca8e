package proxy

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/views/query"
)

// Anyone who has a feed's address can ask for any number of filters and pages of
// history. So these have a limit and a cache of their own, and each feed an allowance.
const (
	filterTimeout = 10 * time.Second // for the wait for a turn, and again for the work
	// A feed's filters may take a tenth of the time, and this much at once.
	filterShare = 10
	filterBurst = 20 * time.Second
)

var (
	errFilterSlow  = refusal{http.StatusUnprocessableEntity, "this filter takes too long on this feed; simplify it, or save it as a view"}
	errFiltersMany = refusal{http.StatusGatewayTimeout, "too many different filters were asked for; try again shortly, or save this one as a view"}
)

// An allowance is the time that may be spent on one feed's filters.
type allowance struct {
	mu       sync.Mutex
	paidUpAt time.Time
}

func (a *allowance) left(now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.paidUpAt.Sub(now) < filterShare*filterBurst
}

func (a *allowance) spend(from, to time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.paidUpAt.Before(to) {
		a.paidUpAt = to
	}
	a.paidUpAt = a.paidUpAt.Add(filterShare * to.Sub(from))
}

// filtering runs work once other filters leave room, at the cost of a feed's allowance.
func (p *Proxy) filtering(ctx context.Context, feed *trackedFeed, work func(context.Context) (*body, error)) (*body, error) {
	waiting, stop := context.WithTimeout(ctx, filterTimeout)
	defer stop()
	if !feed.filters.left(p.now()) || p.bodies.filters.Acquire(waiting, 1) != nil {
		return nil, errFiltersMany
	}
	defer p.bodies.filters.Release(1)
	start := p.now()
	if !feed.filters.left(start) {
		return nil, errFiltersMany
	}
	ctx, cancel := context.WithTimeoutCause(ctx, filterTimeout, errFilterSlow)
	defer cancel()
	b, err := work(ctx)
	feed.filters.spend(start, p.now())
	if err != nil && errors.Is(context.Cause(ctx), errFilterSlow) {
		return nil, errFilterSlow
	}
	return b, err
}

// apply gives a document the entries and the format that are asked for.
func (s *params) apply(ctx context.Context, b document.Body) (document.Body, error) {
	if s.query != "" && !s.history {
		query, err := query.Parse(s.query)
		var kept []document.Fragment
		for i := 0; i < b.Len() && err == nil; i++ {
			if entry := b.Entry(i); query.Keeps(new(entry.Item())) {
				kept = append(kept, entry)
			}
			err = ctx.Err()
		}
		if err != nil {
			return b, err
		}
		b = b.Splice(kept)
	}
	if s.json {
		b = b.JSONFeed()
	}
	return b, nil
}

// readHistory returns a page of history as a document, and the name of the next if there is one.
func (p *Proxy) readHistory(ctx context.Context, id string, s params) (reading history.Reading, next string, _ error) {
	query, err := query.Parse(s.query)
	if err != nil {
		return reading, "", err
	}
	selection := history.Selection{Query: query, Page: s.page}
	if s.since != 0 {
		selection.Since = time.Unix(s.since, 0)
	}
	found, err := p.store.History.Browse(ctx, id, selection)
	if err != nil {
		return reading, "", err
	}
	frame := found.Frame
	if s.json {
		frame = frame.Splice(nil).JSONFeed()
	}
	entries := make([]document.Fragment, len(found.Entries))
	for i, entry := range found.Entries {
		entries[i] = entry.Fragment.In(frame.Format) // the feed may have changed its format since
	}
	return history.Reading{Feed: found.Feed, Body: frame.Splice(entries), Through: found.Feed.Edition.HistoryVersion()}, found.Next, nil
}

// serveHistory answers a reader that is at a version. The history has validators of its own, as it may change without the window.
func (p *Proxy) serveHistory(x *exchange, v variant, since feeds.Version) error {
	if since >= x.state.history {
		p.setHeader(x, new(p.validatorsOf(v.id, x.state.history)))
		p.sendNotModified(x)
		return nil
	}
	b, err := p.body(x.r.Context(), x.state, v.as(kindHistory, 0, p.base(x.r)))
	if err != nil {
		return err
	}
	return p.send(x, http.StatusOK, b, func(header http.Header) {
		if b.next != "" {
			header["Link"] = []string{header["Link"][0] + ", " + link(b.next, "next")}
		}
		if p.config.PublicURL == "" {
			markPrivate(header) // its links come from the request
		}
	})
}
