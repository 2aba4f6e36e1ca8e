package poller

import (
	"context"
	"errors"
	"regexp"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

var servedPath = regexp.MustCompile(`/f/([a-z0-9]{26})(?:[/?]|$)`)

// ours reports whether a URL is where this feedweir serves a feed or a view. It goes
// by the id alone, which is unguessable, and so holds under any host name or front server.
func (p *Poller) ours(ctx context.Context, url string) (bool, error) {
	id := servedPath.FindStringSubmatch(url)
	if id == nil {
		return false, nil
	}
	_, err := p.store.Feeds.Get(ctx, id[1])
	if errors.Is(err, db.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// refuseLoop fails a fetch that has come back to this feedweir, whose copy would never change again.
func (p *Poller) refuseLoop(ctx context.Context, url string) error {
	loop, err := p.ours(ctx, url)
	if !loop {
		return err
	}
	return &feeds.Failure{Cause: feeds.CauseLoop, Message: "the address leads back to this feedweir, which cannot poll itself; give the feed an address that the publisher does not redirect here"}
}
