package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/web/internal/words"
)

// filterOf checks which events a request asks for, but not what it keeps of the filter that was.
func (s *WebhookService) filterOf(ctx context.Context, request *WebhookSettings, format push.WebhookFormat, was events.Filter) (events.Filter, error) {
	types := request.Types
	if len(types) == 0 && format != push.FormatJSON {
		types = []string{string(changelog.EntryNew), "feed.*"} // people do not want to hear of every edit
	}
	filter, err := parseEventFilter(types, request.Feeds, request.Folders)
	if err != nil {
		return filter, err
	}
	for i, named := range filter.Feeds {
		if slices.Contains(was.Feeds, named) {
			continue // it stays even if its feed was removed, as an empty list would mean all feeds
		}
		filter.Feeds[i], err = s.feedNamed(ctx, named)
		if err != nil {
			return filter, AtField("feeds", err)
		}
	}
	filter.Feeds = slices.Compact(slices.Sorted(slices.Values(filter.Feeds)))
	filter.Key = strings.TrimSpace(request.Key)
	if filter.Key != was.Key {
		if err := s.checkKey(ctx, filter.Key); err != nil {
			return filter, AtField("key", err)
		}
	}
	if filter.Key == "" && !slices.Contains(SplitList(types), string(changelog.FeedReady)) {
		// Only a key waits for first fetches, so feed.* leaves them out here.
		filter.Types = slices.DeleteFunc(filter.Types, func(kind changelog.EventType) bool { return kind == changelog.FeedReady })
	}
	filter.AllFeeds = request.AllFeeds
	filter.Unrestricted = was.Unrestricted
	filter.Inherited = was.Inherited && slices.Equal(filter.Feeds, slices.Sorted(slices.Values(was.Feeds)))
	return filter, nil
}

// feedNamed returns the id of the feed or view that has an id, a proxy address or a publisher's URL.
func (s *WebhookService) feedNamed(ctx context.Context, named string) (string, error) {
	if !strings.ContainsAny(named, "./:") {
		id, err := s.idOf(ctx, named)
		if errors.Is(err, db.ErrNotFound) {
			return "", Invalid("no feed or view has the id %.40q", named)
		}
		return id, err
	}
	id, err := s.idAt(ctx, named)
	if err != nil {
		return "", err
	}
	if id != "" && strings.Contains(named, "?") {
		return "", Invalid("a webhook cannot apply the query of an address; leave it off, or make a view of it")
	}
	var feed feeds.Feed
	if id != "" {
		feed, err = s.store.Feeds.Get(ctx, id)
	} else {
		feed, err = s.feedAt(ctx, named)
	}
	if errors.Is(err, db.ErrNotFound) {
		return "", Invalid("no feed or view has the address %.200s", hideLogin(named))
	}
	return feed.ID, err
}

func (s *WebhookService) feedAt(ctx context.Context, typed string) (feeds.Feed, error) {
	t, err := s.resolve(ctx, typed)
	if err != nil {
		return feeds.Feed{}, err
	}
	feed, err := s.store.Feeds.Find(ctx, t.address)
	if err != nil {
		return feed, err
	}
	return s.store.Feeds.Surviving(ctx, feed.ID)
}

func (s *WebhookService) checkKey(ctx context.Context, id string) error {
	if id == "" {
		return nil
	}
	key, err := s.store.Accounts.Key(ctx, words.Shorten(tidyName(id), 100))
	switch {
	case errors.Is(err, db.ErrNotFound):
		return Invalid("no key has that id; give the key's id, not its secret")
	case err == nil && !key.Scopes.Has(accounts.ScopeEvents):
		return Invalid("the key “%s” lacks the events scope", key.Name)
	default:
		return err
	}
}

// filterWarnings tells of the parts of a filter that match nothing.
func (s *WebhookService) filterWarnings(ctx context.Context, settings *WebhookSettings) ([]string, error) {
	warnings, err := s.Search.FolderWarnings(ctx, settings.Folders)
	if err != nil {
		return nil, err
	}
	for _, id := range settings.Feeds {
		if _, err := s.store.Feeds.Get(ctx, id); errors.Is(err, db.ErrNotFound) {
			warnings = append(warnings, "The feed or view "+id+" was removed.")
		}
	}
	return warnings, nil
}

// losing returns the titles of the webhooks that get a public feed without naming it. Those with a key follow their key.
func (s *WebhookService) losing(ctx context.Context, feed *feeds.Feed) (titles []string, _ error) {
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return nil, err
		}
		filter := &hook.Settings.Filter
		takes := (filter.TakesAllFeeds() && feed.InAllFeeds()) || feeds.FiledUnder(feed.Settings.Folders, filter.Folders)
		if takes && filter.Key == "" && !slices.Contains(filter.Feeds, feed.ID) {
			titles = append(titles, s.viewWebhook(&hook).Title())
		}
	}
	return titles, nil
}
