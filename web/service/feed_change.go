package service

import (
	"context"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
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
	if err := s.checkRedirect(ctx, id, change); err != nil {
		return feeds.Feed{}, err
	}
	return s.parts.Poller.Configure(ctx, id, func(settings *feeds.Settings) error { return s.applyEdit(settings, change) })
}

// checkRedirect checks what applyEdit cannot, as that runs inside a transaction.
func (s *FeedService) checkRedirect(ctx context.Context, id string, change Edit) error {
	feed, err := s.store.Feeds.Surviving(ctx, id)
	if err != nil {
		return err
	}
	view := SettingsOf(feed.Settings)
	if err := change(&view); err != nil {
		return err
	}
	return s.Sharing.CheckRedirect(ctx, &feed, view.Redirect)
}

// Edited returns the settings that an edit would give a feed.
func (s *FeedService) Edited(feed *feeds.Feed, change Edit) (feeds.Settings, error) {
	settings := feed.Settings
	err := s.applyEdit(&settings, change)
	return settings, err
}

// TryCredentials fetches a feed that works, if new settings would replace its credentials. It returns the publisher's refusal.
func (s *FeedService) TryCredentials(ctx context.Context, feed *feeds.Feed, next feeds.Settings) error {
	old := feed.Settings.Request
	old.Retired = ""
	next.Request.Retired = ""
	works := feed.HasCopy() && feed.Poll.Failure == nil
	if !works || !old.Private() || !next.Request.Private() || old.Identity() == next.Request.Identity() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, addTimeout)
	defer cancel()
	found, err := s.Add.discover(ctx, catalog.Enrolment{Address: feeds.Address{URL: feed.URL}, Settings: next})
	if err == nil && (len(found) == 0 || found[0].URL != feed.URL) {
		return &feeds.Failure{Cause: feeds.CauseNotFeed, Message: "with the new credentials, the address gives no feed"}
	}
	return tooSlow(ctx, err)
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
	named := FeedRequest{URL: feed.URL}
	if err := change(&named); err != nil {
		return feed, err
	}
	changeSettings := func(view *Settings) error {
		request := FeedRequest{Settings: *view}
		err := change(&request)
		*view = request.Settings
		return err
	}
	if named.URL == feed.URL {
		return s.Configure(ctx, feed.ID, changeSettings)
	}
	to, err := s.newAddress(ctx, &feed, named.URL)
	if err != nil {
		return feed, err
	}
	if err := s.checkRedirect(ctx, feed.ID, changeSettings); err != nil {
		return feed, err
	}
	return s.moveFeed(ctx, feed.ID, to, changeSettings)
}
