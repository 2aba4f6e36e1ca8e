package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/internal/mask"
)

// A Choice is a feed that a site names.
type Choice struct{ URL, Title string }

// Shown returns the address without its secrets.
func (c Choice) Shown() string { return mask.URL(c.URL) }

func choicesOf(found []document.Candidate) (choices []Choice) {
	for _, candidate := range found {
		choices = append(choices, Choice{strings.ReplaceAll(candidate.URL, " ", "%20"), cmp.Or(candidate.Title, "Untitled feed")})
	}
	return choices
}

// ErrAsk says that an attempt has a question for the operator.
var ErrAsk = errors.New("the operator must choose")

// An Addition is the feed that an attempt led to.
type Addition struct {
	Feed feeds.Feed
	// known says that it was here before, and amended that it took what was typed.
	Known, Amended bool
}

// addAttempt fills in the attempt's choices or twins if it returns ErrAsk.
func (s *AddService) addAttempt(ctx context.Context, try *Attempt, settings Edit) (Addition, error) {
	site, existing, err := s.enrolment(ctx, try.URL, settings)
	if err != nil {
		return Addition{}, err
	} else if existing != nil {
		return s.amend(ctx, existing.ID, site.Settings)
	}
	if try.Choice != "" {
		return s.addFound(ctx, try, site, try.Choice)
	}
	added, err := s.addFeed(ctx, try, site)
	failure, failed := errors.AsType[*feeds.Failure](err)
	if !failed || failure.Cause != feeds.CauseNotFeed {
		return added, err
	}
	found, err := s.discover(ctx, site)
	if err != nil {
		return added, err
	}
	try.Choices = choicesOf(found)
	if len(found) == 0 {
		return added, &feeds.Failure{Cause: failure.Cause, Message: failure.Message + ", and it names no feed"}
	}
	try.Choice = try.Choices[0].URL
	if len(found) > 1 {
		return added, ErrAsk
	}
	return s.addFound(ctx, try, site, found[0].URL)
}

// addFound adds a feed that a site's page named.
func (s *AddService) addFound(ctx context.Context, try *Attempt, site catalog.Enrolment, address string) (Addition, error) {
	e, existing, err := s.enrolment(ctx, address, func(*Settings) error { return nil })
	if err != nil {
		return Addition{}, err
	}
	// A page must not be able to send the site's credentials elsewhere.
	if given := site.Settings.Request; !given.Private() || originOf(e.Address.URL) != originOf(site.Address.URL) {
		own := e.Settings.Request
		site.Settings.Request = given.Anonymous()
		site.Settings.Request.Username = own.Username
		site.Settings.Request.Password = own.Password
	}
	e.Settings = site.Settings
	if existing != nil {
		return s.amend(ctx, existing.ID, e.Settings)
	}
	return s.addFeed(ctx, try, e)
}

// addFeed adds the feed at an address, in the way that the operator has chosen.
func (s *AddService) addFeed(ctx context.Context, try *Attempt, e catalog.Enrolment) (Addition, error) {
	twins, err := s.twinsOf(ctx, e)
	if err != nil {
		return Addition{}, err
	}
	for _, twin := range twins {
		if twin.ID == try.Twin {
			return s.amend(ctx, twin.ID, e.Settings)
		}
		try.Twins = append(try.Twins, s.Feeds.Summarise(ctx, &twin))
	}
	if len(twins) > 0 && try.Twin != "none" {
		try.Twin = twins[0].ID
		return Addition{}, ErrAsk
	}
	if try.Anyway {
		return s.keepFeed(ctx, e)
	}
	return s.tryFeed(ctx, e)
}
