package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/internal/mask"
)

// newAddress reads what was typed as a feed's new address. One that we showed with its secrets hidden gets them back.
func (s *FeedService) newAddress(ctx context.Context, feed *feeds.Feed, typed string) (feeds.Address, error) {
	known := slices.Concat([]string{feed.URL}, feed.Search.Found, feed.Former)
	typed = strings.TrimSpace(typed)
	if i := slices.IndexFunc(known, func(address string) bool { return mask.URL(address) == typed }); i >= 0 {
		typed = known[i]
	} else if strings.Contains(typed, mask.Hidden) {
		return feeds.Address{}, Invalid("the address has changed, so type what %s hides in it again", mask.Hidden)
	}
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
	to, err := s.newAddress(ctx, feed, cmp.Or(try.Choice, try.URL))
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
	_, err = s.moveFeed(ctx, feed.ID, to, trust)
	return err
}
