package poller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"feedweir/poller/upstream"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

// FetchPage gets a web page once, as politely as a feed. It returns at most limit
// bytes, and where they came from. What went wrong upstream is a *feeds.Failure.
func (p *Poller) FetchPage(ctx context.Context, url string, options feeds.Request, limit int64) ([]byte, document.Source, error) {
	reply, err := p.fetchOnce(ctx, url, options)
	defer reply.Body.Close() //nolint:staticcheck // an error may come with a body, and a nil one may be closed
	if err != nil {
		return nil, document.Source{}, err
	}
	return reply.Body.Head(min(limit, reply.Body.Size())), sourceOf(&reply), nil
}

// Discover returns the feeds at an address: itself if it gives a feed, and else those
// that its page or its Link headers name. What went wrong upstream is a *feeds.Failure.
func (p *Poller) Discover(ctx context.Context, url string, options feeds.Request) ([]document.Candidate, error) {
	reply, err := p.fetchOnce(ctx, url, options)
	defer reply.Body.Close() //nolint:staticcheck // an error may come with a body, and a nil one may be closed
	var page []byte
	if reply.Body != nil {
		page = reply.Body.Head(min(maxPageSize, reply.Body.Size()))
		if feed, err := document.Parse(page, sourceOf(&reply)); err == nil {
			return []document.Candidate{{URL: url, Title: feed.Title}}, nil
		}
	}
	if found := feedsNamedBy(&reply, page); len(found) > 0 {
		return found, nil
	}
	return nil, err
}

// feedsNamedBy returns the feeds in a reply's Link headers and in its page, each once.
func feedsNamedBy(reply *upstream.Reply, page []byte) (found []document.Candidate) {
	for _, candidate := range slices.Concat(reply.Feeds, document.FindFeeds(page, sourceOf(reply))) {
		i := slices.IndexFunc(found, func(c document.Candidate) bool { return c.URL == candidate.URL })
		if i < 0 {
			found = append(found, candidate)
		} else {
			found[i].Title = cmp.Or(found[i].Title, candidate.Title)
		}
	}
	return found
}

func sourceOf(reply *upstream.Reply) document.Source {
	return document.Source{URL: reply.URL, ContentType: reply.ContentType}
}

// fetchOnce makes a request that is no poll. The caller closes the reply's body, even after an error.
func (p *Poller) fetchOnce(ctx context.Context, url string, options feeds.Request) (upstream.Reply, error) {
	awaitTurn := p.slotsFor(nil)
	if err := awaitTurn(ctx, feeds.HostOf(url)); err != nil {
		return upstream.Reply{}, err
	}
	reply := p.fetcher.Fetch(ctx, upstream.Request{URL: url, Options: options, Vet: p.refuseLoop, BeforeRedirect: awaitTurn})
	p.count(&reply, false)
	if pause := pauseOf(&reply); pause != nil {
		return reply, errors.Join(reply.Failure, p.store.Hosts.PauseHost(ctx, *pause, p.config.HostGap))
	}
	if reply.Failure != nil {
		return reply, reply.Failure
	}
	return reply, nil
}
