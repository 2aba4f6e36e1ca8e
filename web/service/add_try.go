package service

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/listing"
)

// tryFeed keeps a feed if it can be fetched. That fetch is its first poll, so it costs one GET.
func (s *AddService) tryFeed(ctx context.Context, try *Attempt, e catalog.Enrolment) (Addition, error) {
	// A reader's failed attempt has neither the operator's settings nor a back-off that concerns them.
	if stray, err := s.store.Feeds.Find(ctx, e.Address); err == nil && stray.Stray() {
		if err := s.store.Remove(ctx, stray.ID); err != nil {
			return Addition{}, err
		}
	}
	e.Waiting = true
	before, created, err := s.store.Feeds.Enrol(ctx, e)
	switch failure := before.Poll.Failure; {
	case err != nil:
		return Addition{}, err
	case !before.HasCopy() && failure != nil && failure.Cause == feeds.CauseNotFeed:
		return Addition{}, failure // a site's page that was added as a feed may still name one
	case before.Kept || before.HasCopy():
		return s.amend(ctx, try, before.ID, e.Settings)
	}
	if _, err := s.store.Feeds.AwaitCopy(ctx, before.ID, addTimeout); err != nil {
		if created {
			// Whoever typed the address is told why, so there is no stray to remember.
			err = errors.Join(err, s.store.Remove(context.WithoutCancel(ctx), before.ID))
		}
		return Addition{}, err
	}
	added, err := s.amend(ctx, try, before.ID, e.Settings)
	return Addition{Feed: added.Feed}, err
}

// keepFeed adds a feed whether it works or not.
func (s *AddService) keepFeed(ctx context.Context, try *Attempt, e catalog.Enrolment) (Addition, error) {
	e.Kept = true
	feed, created, err := s.store.Feeds.Enrol(ctx, e)
	if err != nil || created {
		return Addition{Feed: feed}, err
	}
	return s.amend(ctx, try, feed.ID, e.Settings)
}

// twinsOf returns the feeds that new credentials may be meant for: those at the
// same address that have other credentials, or have none and fail.
func (s *AddService) twinsOf(ctx context.Context, e catalog.Enrolment) (twins []feeds.Feed, _ error) {
	if !e.Settings.Request.Private() {
		return nil, nil
	}
	alike, err := s.Search.findFeeds(ctx, &FeedQuery{words: []string{"\n" + listing.Fold(e.Address.URL) + "\n"}}, math.MaxInt)
	if err != nil {
		return nil, err
	}
	for _, id := range alike.first {
		feed, err := s.store.Feeds.Get(ctx, id)
		switch request := feed.Settings.Request; {
		case errors.Is(err, db.ErrNotFound), errors.Is(err, db.ErrDamaged):
		case err != nil:
			return nil, err
		case feed.URL != e.Address.URL && !slices.Contains(feed.Former, e.Address.URL):
		case request.Identity() == e.Settings.Request.Identity():
			return nil, nil
		case request.Private() || feed.Poll.Failure != nil:
			twins = append(twins, feed)
		}
	}
	return twins, nil
}

// amend gives a known feed the settings that were typed for it, and takes none away.
// Credentials that work are replaced only by others that do.
func (s *AddService) amend(ctx context.Context, try *Attempt, id string, typed feeds.Settings) (Addition, error) {
	feed, err := s.Feeds.Get(ctx, id)
	if err != nil {
		return Addition{}, err
	}
	next := amended(feed.Settings, typed)
	if err := s.Sharing.askBeforePrivate(ctx, try, &feed, next); err != nil {
		return Addition{}, err
	}
	if !try.Anyway {
		if err := s.Feeds.TryCredentials(ctx, &feed, next); err != nil {
			return Addition{}, err
		}
	}
	added := Addition{Known: true, Amended: !reflect.DeepEqual(feed.Settings, next)}
	added.Feed, err = s.parts.Poller.Configure(ctx, id, func(settings *feeds.Settings) error {
		*settings = amended(*settings, typed)
		return s.Feeds.checkSettings(*settings)
	})
	return added, err
}

func amended(settings, typed feeds.Settings) feeds.Settings {
	settings.Title = cmp.Or(typed.Title, settings.Title)
	settings.Charset = cmp.Or(typed.Charset, settings.Charset)
	settings.Folders = feeds.JoinFolders(settings.Folders, typed.Folders)
	settings.Private = settings.Private || typed.Private
	amendRequest(&settings.Request, typed.Request)
	return settings
}

func amendRequest(request *feeds.Request, typed feeds.Request) {
	if typed.Username != "" || typed.Password != "" {
		request.Username = cmp.Or(typed.Username, request.Username)
		request.Password = typed.Password
	}
	request.Bearer = cmp.Or(typed.Bearer, request.Bearer)
	request.Cookie = cmp.Or(typed.Cookie, request.Cookie)
	request.UserAgent = cmp.Or(typed.UserAgent, request.UserAgent)
	request.Proxy = cmp.Or(typed.Proxy, request.Proxy)
	request.HTTP1 = request.HTTP1 || typed.HTTP1
	request.Certificate = cmp.Or(typed.Certificate, request.Certificate)
	if len(typed.Headers) > 0 {
		kept := slices.DeleteFunc(slices.Clone(request.Headers), func(old feeds.Header) bool {
			return slices.ContainsFunc(typed.Headers, func(h feeds.Header) bool { return strings.EqualFold(h.Name, old.Name) })
		})
		request.Headers = slices.Concat(kept, typed.Headers)
	}
}
