package service

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// A Choice is a feed that a site names.
type Choice struct{ URL, Title string }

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
	// Known says that it was here before, and Amended that it took what was typed.
	Known, Amended bool
	// Withheld says why the credentials that were typed were not used, if they were not.
	Withheld string
}

// addAttempt fills in the attempt's choices or twins if it returns ErrAsk.
func (s *AddService) addAttempt(ctx context.Context, try *Attempt, settings Edit) (Addition, error) {
	site, existing, err := s.enrolment(ctx, try.URL, settings)
	if err != nil {
		return Addition{}, err
	} else if existing != nil {
		return s.amend(ctx, try, existing.ID, site.Settings)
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
	given := site.Settings.Request
	elsewhere := originOf(e.Address.URL) != originOf(site.Address.URL)
	if !given.Private() || elsewhere {
		own := e.Settings.Request
		site.Settings.Request = given.Anonymous()
		site.Settings.Request.Username = own.Username
		site.Settings.Request.Password = own.Password
	}
	e.Settings = site.Settings
	var added Addition
	if existing != nil {
		added, err = s.amend(ctx, try, existing.ID, e.Settings)
	} else {
		added, err = s.addFeed(ctx, try, e)
	}
	if !given.Private() || !elsewhere {
		return added, err
	}
	added.Withheld = withheld(e.Address.URL)
	if failure, failed := errors.AsType[*feeds.Failure](err); failed {
		explained := *failure
		explained.Message = strings.TrimSuffix(failure.Message, ".") + "; " + added.Withheld
		return added, &explained
	}
	return added, err
}

// withheld says why credentials that were typed with a site's address were not sent to its feed.
func withheld(feedURL string) string {
	return "the credentials were not sent to " + originOf(feedURL) + ", which is not the site that you typed; to use them there, type the feed's own address"
}

// addFeed adds the feed at an address, in the way that the operator has chosen.
func (s *AddService) addFeed(ctx context.Context, try *Attempt, e catalog.Enrolment) (Addition, error) {
	twins, err := s.twinsOf(ctx, e)
	if err != nil {
		return Addition{}, err
	}
	for _, twin := range twins {
		if twin.ID == try.Twin {
			return s.amend(ctx, try, twin.ID, e.Settings)
		}
		try.Twins = append(try.Twins, s.Feeds.Summarise(ctx, &twin))
	}
	if len(twins) > 0 && try.Twin != "none" {
		try.Twin = "none" // a second login is more often another person's than a new password
		return Addition{}, ErrAsk
	}
	// Enrolling would make a known feed private at once.
	known, err := s.store.Feeds.Find(ctx, e.Address)
	if err == nil && !e.Settings.Request.Private() {
		err = s.Sharing.askBeforePrivate(ctx, try, &known, e.Settings)
	}
	if err != nil && !errors.Is(err, db.ErrNotFound) {
		return Addition{}, err
	}
	if try.Anyway {
		return s.keepFeed(ctx, try, e)
	}
	return s.tryFeed(ctx, try, e)
}
