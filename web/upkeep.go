package web

import (
	"context"
	"net/http"

	"feedweir/store"
)

// An upkeeper is a Poller that can also repair feeds and configure hosts, as a
// poller.Poller can. Poller itself cannot ask for this, as others may implement it.
type upkeeper interface {
	Plan(store.Feed, store.Journal) store.Plan
	ChangeAddress(ctx context.Context, id string, to store.Address, change func(*store.Settings) error) (store.Feed, error)
	CheckHostSettings(store.HostSettings) error
	ConfigureHost(ctx context.Context, name string, change func(*store.HostSettings) error) (store.HostSettings, error)
}

func (s *Server) upkeeper() (upkeeper, error) {
	if able, ok := s.parts.Poller.(upkeeper); ok {
		return able, nil
	}
	return nil, &problem{http.StatusNotImplemented, "this program's poller cannot do that"}
}

// feedByID returns the feed that is polled for an id, which is another one after a merge.
func (s *Server) feedByID(ctx context.Context, id string) (store.Feed, error) {
	feed, err := s.store.Surviving(ctx, id)
	if err == nil && feed.IsView() {
		return store.Feed{}, &problem{http.StatusNotFound, "it is a view, and not a feed"}
	}
	return feed, err
}
