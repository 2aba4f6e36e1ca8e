package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

// How long a reader waits for a first fetch, so that it hears a cause before it gives up.
const (
	// For one that is still queued, which is our doing. CommaFeed gives up at 10 s.
	queuedTimeout = 8 * time.Second
	// For one that is under way, which the reader would wait for without us too.
	// Most give up at 30 s, and the default --fetch-timeout is shorter than this.
	firstFetchTimeout = 20 * time.Second
)

var errEnrolLimit = refusal{http.StatusTooManyRequests, "this key has added too many feeds in the last hour; see --enrol-limit"}

// admitURL lets an exchange read the feed at all that follows /feed, and enrols it if it is unknown.
func (p *Proxy) admitURL(ctx context.Context, x *exchange, typed string, key *readerKey) error {
	return p.admitWithRetries(ctx, x, lookup{typed, true, key}, func(ctx context.Context) (access.Pass, error) {
		address, err := addressOf(typed)
		if err != nil {
			return access.Pass{}, err
		}
		x.asked = address
		return together(ctx, p, fmt.Sprintf("enrol %q %p", address, key), func(ctx context.Context) (access.Pass, error) {
			ctx, stop := p.whileStoreAnswers(ctx)
			defer stop()
			if key == nil {
				return p.keylessPass(ctx, address)
			}
			isNew, err := p.store.Access.IsNew(ctx, key.id, address)
			if err != nil {
				return access.Pass{}, err
			}
			if isNew && !key.enrolments.Allow() {
				return access.Pass{}, errEnrolLimit
			}
			return p.store.Access.Read(ctx, key.id, address)
		})
	})
}

// keylessPass gives the operator's address. Only a reader on this machine gets it for a private feed without credentials.
func (p *Proxy) keylessPass(ctx context.Context, address feeds.Address) (access.Pass, error) {
	feed, err := p.store.Feeds.Find(ctx, address)
	switch {
	case errors.Is(err, db.ErrNotFound):
		feed, _, err = p.store.Feeds.Enrol(ctx, catalog.Enrolment{Address: address, Waiting: true})
	case err != nil:
	case feed.ClosedToKeys() && p.config.Access != AccessLocal:
		err = access.ErrPrivate
	case feed.Sharing.KeysOnly:
		// It now joins all feeds. Failing that, it is served as it is.
		if joined, _, err := p.store.Feeds.Enrol(ctx, catalog.Enrolment{Address: address}); err == nil {
			feed = joined
		}
	}
	return access.OperatorPass(feed), err
}

// awaitState is state, but waits for a feed's first fetch.
func (p *Proxy) awaitState(ctx context.Context, id string) (state *feedState, fetched bool, err error) {
	state, err = p.state(ctx, id)
	if !errors.Is(err, history.ErrNoCopy) {
		return state, false, err
	}
	_, err = together(ctx, p, "await "+id, func(ctx context.Context) (feeds.Feed, error) {
		feed, err := p.store.Feeds.AwaitCopy(ctx, id, queuedTimeout)
		if failure := new(feeds.Failure); errors.As(err, &failure) && underWay(&feed) {
			return p.store.Feeds.AwaitCopy(ctx, id, firstFetchTimeout-queuedTimeout)
		}
		return feed, err
	})
	if err == nil {
		state, err = p.state(ctx, id)
	}
	return state, true, err
}

func underWay(feed *feeds.Feed) bool {
	return !feed.Poll.Started.IsZero() && feed.Poll.Requested.IsZero() && feed.Poll.Failure == nil
}

// together runs work once for all who ask at the same time. Any of them may
// leave without ending it for the rest.
func together[T any](ctx context.Context, p *Proxy, name string, work func(context.Context) (T, error)) (T, error) {
	result := p.firstFetches.DoChan(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), firstFetchTimeout+storeTimeout)
		defer cancel()
		return work(ctx)
	})
	select {
	case r := <-result:
		return r.Val.(T), r.Err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
