package service

import (
	"context"

	"feedweir/store/feeds"
	"feedweir/web/internal/mask"
)

func (q FeedRequest) edit(view *Settings) error {
	*view = q.Settings
	return nil
}

// An Edit writes a request's changes over the settings as they are.
type Edit func(*Settings) error

func (s *FeedService) applyEdit(settings *feeds.Settings, change Edit) error {
	view := SettingsOf(*settings)
	if err := change(&view); err != nil {
		return err
	}
	if err := view.applyTo(settings); err != nil {
		return err
	}
	return s.checkSettings(*settings)
}

func (s *FeedService) checkSettings(settings feeds.Settings) error {
	if err := s.parts.Poller.CheckSettings(settings); err != nil {
		return Invalid("%s", err)
	}
	return checkNames(settings.Title, settings.Folders)
}

// Configure changes a feed's settings. The edit is given them as they are stored now.
func (s *FeedService) Configure(ctx context.Context, id string, change Edit) (feeds.Feed, error) {
	return s.parts.Poller.Configure(ctx, id, func(settings *feeds.Settings) error { return s.applyEdit(settings, change) })
}

// TryEdit returns the error that an edit of some settings would give.
func (s *FeedService) TryEdit(settings feeds.Settings, change Edit) error {
	return s.applyEdit(&settings, change)
}

// Change changes a feed's address and its settings together, or neither.
func (s *FeedService) Change(ctx context.Context, id string, change func(*FeedRequest) error) (feeds.Feed, error) {
	feed, err := s.Get(ctx, id)
	if err != nil {
		return feed, err
	}
	named := FeedRequest{URL: mask.URL(feed.URL)}
	if err := change(&named); err != nil {
		return feed, err
	}
	changeSettings := func(view *Settings) error {
		request := FeedRequest{Settings: *view}
		err := change(&request)
		*view = request.Settings
		return err
	}
	if named.URL == mask.URL(feed.URL) {
		return s.Configure(ctx, feed.ID, changeSettings)
	}
	to, err := s.newAddress(ctx, &feed, named.URL)
	if err != nil {
		return feed, err
	}
	return s.moveFeed(ctx, feed.ID, to, changeSettings)
}
