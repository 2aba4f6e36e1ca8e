package web

import (
	"context"
	"net/http"

	"feedweir/store/feeds"
)

// An upkeeper is a Poller that can also repair feeds and configure hosts, as a
// poller.Poller can. Poller itself cannot ask for this, as others may implement it.
type upkeeper interface {
	Plan(feeds.Feed, feeds.Journal) feeds.Plan
	ChangeAddress(ctx context.Context, id string, to feeds.Address, change func(*feeds.Settings) error) (feeds.Feed, error)
	CheckHostSettings(feeds.HostSettings) error
	ConfigureHost(ctx context.Context, name string, change func(*feeds.HostSettings) error) (feeds.HostSettings, error)
}

func (s *Server) upkeeper() (upkeeper, error) {
	if able, ok := s.parts.Poller.(upkeeper); ok {
		return able, nil
	}
	return nil, &problem{http.StatusNotImplemented, "this program's poller cannot do that"}
}

// feedByID returns the feed that is polled for an id, which is another one after a merge.
func (s *Server) feedByID(ctx context.Context, id string) (feeds.Feed, error) {
	feed, err := s.store.Feeds.Surviving(ctx, id)
	if err == nil && feed.IsView() {
		return feeds.Feed{}, &problem{http.StatusNotFound, "it is a view, and not a feed"}
	}
	return feed, err
}
