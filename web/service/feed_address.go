package service

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// newAddress reads what was typed as a feed's new address.
func (s *FeedService) newAddress(ctx context.Context, feed *feeds.Feed, typed string) (feeds.Address, error) {
	t, err := s.resolve(ctx, typed)
	switch {
	case err != nil || t.feedID == "":
		return t.address, err
	case t.feedID == feed.ID || slices.Contains(feed.Merged, t.feedID):
		return t.address, Invalid("that is this feed's address at this feedweir, which would then poll itself")
	default:
		return t.address, errors.Join(Invalid("that is an address of this feedweir; merge the two feeds instead"), &catalog.DuplicateError{FeedID: t.feedID})
	}
}

// moveFeed gives a feed a new address, and with it a change of its settings.
func (s *FeedService) moveFeed(ctx context.Context, id string, to feeds.Address, change Edit) (feeds.Feed, error) {
	feed, err := s.parts.Poller.ChangeAddress(ctx, id, to, func(settings *feeds.Settings) error { return s.applyEdit(settings, change) })
	if err == nil {
		s.log.Info("the operator changed a feed's address", "feed", feeds.LogID(feed.ID), "host", feed.Host())
	}
	return feed, err
}

// TryAddress gives a feed the address that an attempt leads to. The certificate is one to trust there, if any.
func (s *FeedService) TryAddress(ctx context.Context, feed *feeds.Feed, try *Attempt, certificate string) error {
	ctx, cancel := context.WithTimeout(ctx, addTimeout)
	defer cancel()
	return tooSlow(ctx, s.moveAttempt(ctx, feed, try, certificate))
}

// moveAttempt looks at the new address first, as a slip would put another feed's
// entries before this one's readers. It fills in the attempt's choices if it returns ErrAsk.
func (s *FeedService) moveAttempt(ctx context.Context, feed *feeds.Feed, try *Attempt, certificate string) error {
	to, err := s.chosenAddress(ctx, feed, try)
	if err != nil {
		return err
	} else if to == (feeds.Address{URL: feed.URL}) {
		return Invalid("the feed has that address already")
	}
	trust := func(view *Settings) error {
		view.Certificate = cmp.Or(certificate, view.Certificate)
		return nil
	}
	trial := catalog.Enrolment{Address: to, Settings: feed.Settings}
	if err := s.applyEdit(&trial.Settings, trust); err != nil {
		return err
	}
	if request := &trial.Settings.Request; to.Username != "" || to.Password != "" {
		request.Username = to.Username
		request.Password = to.Password
	}
	if !try.Anyway {
		found, err := s.Add.discover(ctx, trial)
		switch {
		case err != nil:
			return err
		case len(found) == 0:
			return &feeds.Failure{Cause: feeds.CauseNotFeed, Message: "it is not a feed, and names none"}
		case found[0].URL != to.URL:
			try.Choices = choicesOf(found)
			try.Choice = try.Choices[0].URL
			return ErrAsk
		}
	}
	if err := s.Sharing.askBeforePrivate(ctx, try, feed, trial.Settings); err != nil {
		return err
	}
	_, err = s.moveFeed(ctx, feed.ID, to, trust)
	return err
}

// chosenAddress gives a feed that a site named the login that was typed with the site's address.
func (s *FeedService) chosenAddress(ctx context.Context, feed *feeds.Feed, try *Attempt) (feeds.Address, error) {
	site, err := s.newAddress(ctx, feed, try.URL)
	if err != nil || try.Choice == "" {
		return site, err
	}
	to, err := s.newAddress(ctx, feed, try.Choice)
	switch {
	case err != nil, site.Username == "" && site.Password == "":
		return to, err
	case originOf(to.URL) != originOf(site.URL):
		return to, Invalid("%s", withheld(to.URL))
	}
	to.Username = site.Username
	to.Password = site.Password
	return to, nil
}
