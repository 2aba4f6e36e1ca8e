package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

// How long a reader waits for a first fetch, so that it hears a cause before it gives up.
const (
	// For one that is still queued, which is our doing. CommaFeed gives up at 10 s.
	queuedPatience = 8 * time.Second
	// For one that is under way, which the reader would wait for without us too.
	// Most give up at 30 s, and the default --fetch-timeout is shorter than this.
	firstFetchPatience = 20 * time.Second
)

// An alias remembers which feed a typed address led to.
type alias struct {
	id string
	// identity is the feed's credentials then. If they changed, the address may no longer lead there.
	identity string
}

// resolve finds the feed at a typed address, and enrols it if it is unknown.
// Fetched says that the reader had to wait for the publisher.
func (p *Proxy) resolve(ctx context.Context, typed string, key *readerKey) (h *head, fetched bool, err error) {
	if known, ok := p.aliases.GetIfPresent(typed); ok {
		if h, err := p.head(ctx, known.id); err == nil && h.identity == known.identity {
			return h, false, nil
		}
		p.aliases.Invalidate(typed)
	}
	address, err := addressOf(typed)
	if err != nil {
		return nil, false, err
	}
	feed, err := p.store.Feeds.Find(ctx, address)
	if errors.Is(err, db.ErrNotFound) {
		feed, err = p.enrol(ctx, address, key)
	}
	if err != nil {
		return nil, false, err
	}
	if h, fetched, err = p.awaitHead(ctx, feed.ID); err != nil {
		return nil, false, err
	}
	if h.identity != feed.Settings.Request.Identity() {
		return nil, false, db.ErrNotFound // it was made private while the reader waited
	}
	p.aliases.Set(strings.Clone(typed), alias{feed.ID, h.identity})
	return h, fetched || !feed.HasCopy(), nil
}

func (p *Proxy) enrol(ctx context.Context, address feeds.Address, key *readerKey) (feeds.Feed, error) {
	return p.together(ctx, fmt.Sprintf("enrol %q %p", address, key), func(ctx context.Context) (feeds.Feed, error) {
		// Another flight may have landed since this reader looked.
		if feed, err := p.store.Feeds.Find(ctx, address); !errors.Is(err, db.ErrNotFound) {
			return feed, err
		}
		if key != nil && !key.enrolments.Allow() {
			return feeds.Feed{}, refusal{http.StatusTooManyRequests, "this key has added too many feeds in the last hour; see --enrol-limit"}
		}
		feed, _, err := p.store.Feeds.Enrol(ctx, catalog.Enrolment{Address: address, Waiting: true})
		return feed, err
	})
}

// awaitHead is head, but waits for a feed's first fetch.
func (p *Proxy) awaitHead(ctx context.Context, id string) (h *head, fetched bool, err error) {
	if h, err = p.head(ctx, id); !errors.Is(err, history.ErrNoCopy) {
		return h, false, err
	}
	_, err = p.together(ctx, "await "+id, func(ctx context.Context) (feeds.Feed, error) {
		feed, err := p.store.Feeds.AwaitCopy(ctx, id, queuedPatience)
		if failure := new(feeds.Failure); errors.As(err, &failure) && underWay(&feed) {
			return p.store.Feeds.AwaitCopy(ctx, id, firstFetchPatience-queuedPatience)
		}
		return feed, err
	})
	if err == nil {
		h, err = p.head(ctx, id)
	}
	return h, true, err
}

func underWay(feed *feeds.Feed) bool {
	return !feed.Poll.Started.IsZero() && feed.Poll.Requested.IsZero() && feed.Poll.Failure == nil
}

// together runs work once for all who ask at the same time. Any of them may
// leave without ending it for the rest.
func (p *Proxy) together(ctx context.Context, name string, work func(context.Context) (feeds.Feed, error)) (feeds.Feed, error) {
	result := p.firstFetches.DoChan(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstFetchPatience+storePatience)
		defer cancel()
		return work(ctx)
	})
	select {
	case r := <-result:
		return r.Val.(feeds.Feed), r.Err
	case <-ctx.Done():
		return feeds.Feed{}, ctx.Err()
	}
}
