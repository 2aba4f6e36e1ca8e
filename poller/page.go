package poller

import (
	"context"
	"errors"

	"feedweir/poller/upstream"
	"feedweir/store/document"
	"feedweir/store/feeds"
)

// FetchPage gets a web page once, as politely as a feed, to look for feeds in
// it. It returns at most limit bytes, and where they came from. What went
// wrong upstream is a *store.Failure.
func (p *Poller) FetchPage(ctx context.Context, url string, options feeds.Request, limit int64) (page []byte, source document.Source, err error) {
	if err := p.slotsFor(nil)(ctx, feeds.HostOf(url)); err != nil {
		return nil, source, err
	}
	reply := p.fetcher.Fetch(ctx, upstream.Request{URL: url, Options: options, Vet: p.refuseLoop, BeforeRedirect: p.slotsFor(nil)})
	p.count(&reply, false)
	if pause := pauseOf(&reply); pause != nil {
		err = p.store.Hosts.PauseHost(ctx, *pause, p.config.HostGap)
	}
	if reply.Failure != nil {
		return nil, source, errors.Join(reply.Failure, err)
	}
	if reply.Body != nil {
		defer reply.Body.Close()
		page, err = reply.Body.Bytes()
	}
	return page[:min(int64(len(page)), limit)], document.Source{URL: reply.URL, ContentType: reply.ContentType}, err
}
