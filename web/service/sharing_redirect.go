package service

import (
	"context"
	"errors"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// A Redirect sends the readers of a feed or a view elsewhere.
type Redirect struct {
	RedirectTo        string `json:"redirect_to" form:"redirect_to" doc:"The operator's address answers 301 to this URL. Empty serves the feed."`
	RedirectTemporary bool   `json:"redirect_temporary" form:"redirect_temporary" doc:"Answer 307 instead, which readers do not remember."`
}

// RedirectOf returns the redirect in some settings.
func RedirectOf(settings feeds.Settings) Redirect {
	return Redirect{settings.RedirectTo, settings.RedirectTemporary}
}

func (r Redirect) applyTo(settings *feeds.Settings) error {
	to := strings.TrimSpace(r.RedirectTo)
	if to != "" && to != settings.RedirectTo {
		address, err := feeds.ParseAddress(to)
		switch {
		case err == nil && (address.Username != "" || address.Password != ""):
			return AtField("redirect_to", Invalid("redirect_to is told to every reader, so it cannot hold a user name or password"))
		case err != nil || webLink(to) == "":
			return AtField("redirect_to", Invalid("redirect_to must be a whole http or https address, like https://example.com/feed"))
		}
		to = address.URL
	}
	settings.RedirectTo = to
	settings.RedirectTemporary = r.RedirectTemporary && to != ""
	return nil
}

// checkLoop refuses a redirect that would bring a feed's readers back to it, directly or through other feeds here.
func (s *SharingService) checkLoop(ctx context.Context, feed *feeds.Feed, to string) error {
	const maxHops = 10
	loop := AtField("redirect_to", Invalid("redirect_to leads back to this address, so readers would go in a circle"))
	for range maxHops {
		if to == "" {
			return nil
		}
		address, err := feeds.ParseAddress(to)
		if err != nil {
			return err
		}
		next, err := s.servedAt(ctx, address)
		switch {
		case errors.Is(err, db.ErrNotFound):
			return nil
		case err != nil:
			return err
		case next.ID == feed.ID && next.URL == feed.URL:
			return loop
		}
		to = next.Settings.RedirectTo
	}
	return loop
}

// servedAt returns the feed or view that a reader gets at an address of ours. One that it would enrol has only its URL.
func (s *SharingService) servedAt(ctx context.Context, address feeds.Address) (feeds.Feed, error) {
	id, err := s.idAt(ctx, address.URL)
	if err != nil {
		return feeds.Feed{}, err
	}
	if id != "" {
		return s.store.Feeds.Surviving(ctx, id)
	}
	t, err := s.unwrap(ctx, address)
	switch {
	case errors.Is(err, feeds.ErrBadAddress), t.address == address:
		return feeds.Feed{}, db.ErrNotFound
	case err != nil:
		return feeds.Feed{}, err
	case t.feedID != "":
		return s.store.Feeds.Surviving(ctx, t.feedID)
	}
	feed, err := s.store.Feeds.Find(ctx, t.address)
	if errors.Is(err, db.ErrNotFound) {
		return feeds.Feed{URL: t.address.URL}, nil
	} else if err != nil {
		return feed, err
	}
	return s.store.Feeds.Surviving(ctx, feed.ID)
}

// CheckRedirect returns the error that SetRedirect would give.
func (s *SharingService) CheckRedirect(ctx context.Context, feed *feeds.Feed, redirect Redirect) error {
	settings := feed.Settings
	if err := redirect.applyTo(&settings); err != nil || settings.RedirectTo == feed.Settings.RedirectTo {
		return err
	}
	return s.checkLoop(ctx, feed, settings.RedirectTo)
}

// SetRedirect sets or clears the redirect of a feed or a view.
func (s *SharingService) SetRedirect(ctx context.Context, id string, redirect Redirect) error {
	feed, err := s.store.Feeds.Surviving(ctx, id)
	if err != nil || redirect == RedirectOf(feed.Settings) {
		return err
	}
	if err := s.CheckRedirect(ctx, &feed, redirect); err != nil {
		return err
	}
	_, err = s.store.Feeds.Update(ctx, feed.ID, func(feed *feeds.Feed, _ *feeds.Journal) error { return redirect.applyTo(&feed.Settings) })
	return err
}
