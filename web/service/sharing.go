package service

import (
	"context"
	"slices"

	"feedweir/store/feeds"
)

// SharingService says who can read a feed, replaces addresses, and sends readers elsewhere.
type SharingService struct{ *Service }

// proxyURL returns the URL of an address, which is what follows /f/.
func (s *Service) proxyURL(ctx context.Context, address string) string {
	return s.Base(ctx) + "/f/" + address
}

// A Holder is a key that can read a feed.
type Holder struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Use
}

func (s *SharingService) holders(ctx context.Context, feed *feeds.Feed) ([]Holder, error) {
	found, err := s.store.Access.Holders(ctx, feed)
	holders := []Holder{}
	for _, holder := range found {
		holders = append(holders, Holder{holder.Key.ID, holder.Key.Name, useOf(holder.Grant)})
	}
	return holders, err
}

// A Cutoff says who loses a feed that becomes private, and who keeps it.
type Cutoff struct {
	Feed FeedSummary
	// ByCredentials says that keys which read or follow the feed go on with its public version.
	ByCredentials bool
	Keys          []Holder
	// Views and Webhooks have the names of those that take the feed by a folder or as one of all feeds.
	Views, Webhooks []string
	// OpenAccess says that anybody who knew the feed's URL was told the operator's address.
	OpenAccess bool
}

// CutoffBy returns nil unless new settings make a feed private that somebody may have.
func (s *SharingService) CutoffBy(ctx context.Context, feed *feeds.Feed, next feeds.Settings) (*Cutoff, error) {
	if feed.Private() || (!next.Private && !next.Request.Private()) {
		return nil, nil
	}
	keys, err := s.holders(ctx, feed)
	if err != nil {
		return nil, err
	}
	cutoff := &Cutoff{Feed: s.Feeds.Summarise(ctx, feed), ByCredentials: next.Request.Private(), Keys: keys, OpenAccess: s.Config.OpenAccess}
	views, err := s.store.Views.Using(ctx, feed)
	if err != nil {
		return nil, err
	}
	for _, view := range views {
		if !slices.Contains(view.Feeds, feed.ID) {
			cutoff.Views = append(cutoff.Views, view.Name)
		}
	}
	cutoff.Webhooks, err = s.Webhooks.losing(ctx, feed)
	if err != nil {
		return nil, err
	}
	if len(keys)+len(cutoff.Views)+len(cutoff.Webhooks)+cutoff.Feed.Readers+feed.Push.Subscribers == 0 && !cutoff.OpenAccess {
		return nil, nil
	}
	return cutoff, nil
}

// ReplaceAddress gives a feed or a view a new operator's address, and ends the old one.
func (s *SharingService) ReplaceAddress(ctx context.Context, id string) (feeds.Feed, error) {
	feed, err := s.store.Feeds.ReplaceAddress(ctx, id)
	if err == nil {
		s.log.Info("the operator replaced a proxy address", "feed", feeds.LogID(id))
	}
	return feed, err
}

// ReplaceAllAddresses does so for every feed and view, and counts them.
func (s *SharingService) ReplaceAllAddresses(ctx context.Context) (int, error) {
	count, err := s.store.Feeds.ReplaceAllAddresses(ctx)
	if err == nil {
		s.log.Info("the operator replaced all proxy addresses", "count", count)
	}
	return count, err
}
