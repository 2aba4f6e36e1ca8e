package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// AddService adds feeds, and finds those that a site names.
type AddService struct{ *Service }

const (
	// addTimeout covers a site's address tried as a feed, then as a page, and
	// then its feed. It is less than the minute that front servers wait.
	addTimeout = 50 * time.Second
)

// enrolment checks a request to add a feed. Existing is set instead if the address is one of ours.
func (s *AddService) enrolment(ctx context.Context, typed string, change Edit) (e catalog.Enrolment, existing *feeds.Feed, _ error) {
	if strings.TrimSpace(typed) == "" {
		return e, nil, AtField("url", Invalid("the url is missing"))
	}
	t, err := s.resolve(ctx, typed)
	if err != nil {
		return e, nil, AtField("url", err)
	}
	if t.feedID != "" {
		feed, err := s.Feeds.Get(ctx, t.feedID)
		if errors.Is(err, db.ErrNotFound) {
			return e, nil, AtField("url", Invalid("it is an address of this feedweir, but no feed has it any more"))
		} else if err != nil {
			return e, nil, err
		}
		existing = &feed
	}
	e.Address.URL = t.address.URL
	e.Settings.Request.PlainHeaders = true
	return e, existing, s.Feeds.applyEdit(&e.Settings, func(view *Settings) error {
		err := change(view)
		if t.address.Username != "" || t.address.Password != "" {
			view.Username = t.address.Username
			view.Password = t.address.Password
		}
		return err
	})
}

// A FeedRequest is a feed's address with its settings.
type FeedRequest struct {
	URL string `json:"url"`
	Settings
}

func (s *AddService) discover(ctx context.Context, e catalog.Enrolment) ([]document.Candidate, error) {
	inherited, err := s.store.Feeds.HostSettings(ctx, feeds.HostOf(e.Address.URL))
	if err != nil {
		return nil, err
	}
	asFeed := feeds.Feed{Settings: e.Settings, Inherited: inherited}
	return s.parts.Poller.Discover(ctx, e.Address.URL, asFeed.Effective().Request)
}

func tooSlow(ctx context.Context, err error) error {
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &feeds.Failure{Cause: feeds.CauseTimeout, Message: "the publisher took too long to answer"}
	}
	return err
}

// Enrol adds a feed without waiting for its first fetch. A known feed keeps its settings, but can be made private.
func (s *AddService) Enrol(ctx context.Context, request FeedRequest) (feed feeds.Feed, created bool, _ error) {
	e, existing, err := s.enrolment(ctx, request.URL, request.edit)
	if err != nil {
		return feed, false, err
	} else if existing != nil {
		feed, err = s.keepPrivate(ctx, *existing, e.Settings.Private)
		return feed, false, err
	}
	if err := s.Sharing.CheckRedirect(ctx, &feeds.Feed{URL: e.Address.URL}, request.Redirect); err != nil {
		return feed, false, err
	}
	e.Kept = true
	feed, created, err = s.store.Feeds.Enrol(ctx, e)
	if err == nil && !created {
		feed, err = s.Feeds.Get(ctx, feed.ID)
		if err == nil {
			feed, err = s.keepPrivate(ctx, feed, e.Settings.Private)
		}
	}
	return feed, created, err
}

// keepPrivate applies the one setting that a known feed takes from Enrol, as to ignore it would leak the feed.
func (s *AddService) keepPrivate(ctx context.Context, feed feeds.Feed, private bool) (feeds.Feed, error) {
	if !private || feed.Private() {
		return feed, nil
	}
	return s.parts.Poller.Configure(ctx, feed.ID, func(settings *feeds.Settings) error {
		settings.Private = true
		return nil
	})
}

// Discover lists the feeds that the page at an address names, or the page itself if it is a feed.
func (s *AddService) Discover(ctx context.Context, request FeedRequest) ([]document.Candidate, error) {
	e, existing, err := s.enrolment(ctx, request.URL, request.edit)
	if err != nil {
		return nil, err
	} else if existing != nil {
		return nil, Invalid("it is an address of this feedweir")
	}
	ctx, cancel := context.WithTimeout(ctx, addTimeout)
	defer cancel()
	found, err := s.discover(ctx, e)
	return append([]document.Candidate{}, found...), tooSlow(ctx, err)
}

// An Attempt is an address that the operator typed, and their answers so far.
// After ErrAsk it has a question, with the likeliest answer filled in.
type Attempt struct {
	URL string
	// Anyway takes the address even if it does not work.
	Anyway bool

	// Choices are the feeds that the site at the address names, and Choice is the address of one.
	Choices []Choice
	Choice  string
	// Twins have the same address and other credentials. Twin is the id of one, or "none".
	Twins []FeedSummary
	Twin  string

	// Cutoff is who would lose a feed that becomes private. Confirmed says that the operator has seen it.
	Cutoff    *Cutoff
	Confirmed bool
}

// askBeforePrivate returns ErrAsk if new settings would cut somebody off, and the operator has not been told.
func (s *SharingService) askBeforePrivate(ctx context.Context, try *Attempt, feed *feeds.Feed, next feeds.Settings) (err error) {
	if try.Confirmed {
		return nil
	}
	try.Cutoff, err = s.CutoffBy(ctx, feed, next)
	if try.Cutoff != nil {
		return ErrAsk
	}
	return err
}

// Try adds the feed that an address leads to, once it has been fetched.
func (s *AddService) Try(ctx context.Context, try *Attempt, settings Edit) (Addition, error) {
	ctx, cancel := context.WithTimeout(ctx, addTimeout)
	defer cancel()
	added, err := s.addAttempt(ctx, try, settings)
	return added, tooSlow(ctx, err)
}
