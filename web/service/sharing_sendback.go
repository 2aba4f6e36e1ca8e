package service

import (
	"context"
	"slices"

	"feedweir/store/feeds"
)

// maxSkipped bounds the feeds and views that a SendBack names.
const maxSkipped = 1000

// A SendBack says how far readers have been sent back to their publishers.
type SendBack struct {
	Served      int `json:"served" doc:"Feeds whose readers can be sent back, and are not yet."`
	Unconfirmed int `json:"unconfirmed" doc:"Feeds that answer 307 to their publishers."`
	Confirmed   int `json:"confirmed" doc:"Feeds that answer 301 to their publishers."`

	SkippedTotal int       `json:"skipped_total"`
	Skipped      []Skipped `json:"skipped" doc:"The first 1,000 feeds and views that are left as they are."`
}

// Skipped is a feed or a view whose readers are not sent back.
type Skipped struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Cause string `json:"cause"`
}

func (b *SendBack) skip(id, title, cause string) {
	b.SkippedTotal++
	if len(b.Skipped) < maxSkipped {
		b.Skipped = append(b.Skipped, Skipped{id, title, cause})
	}
}

// sentBack reports whether a feed redirects to its publisher, who may have moved since.
func sentBack(feed *feeds.Feed) bool {
	return feed.Settings.RedirectTo == feed.URL || slices.Contains(feed.Former, feed.Settings.RedirectTo)
}

// whySkipped returns "" if a feed's readers can be sent to its publisher.
func whySkipped(feed *feeds.Feed) string {
	switch {
	case feed.Private():
		return "It is private."
	case feed.Settings.RedirectTo != "" && !sentBack(feed):
		return "Its readers are sent to another address."
	case feed.Poll.Failure != nil && feed.Poll.Failure.Cause == feeds.CauseLoop:
		return "Its publisher sends readers here."
	default:
		return ""
	}
}

// SendBackState reads every feed.
func (s *SharingService) SendBackState(ctx context.Context) (SendBack, error) {
	state := SendBack{Skipped: []Skipped{}}
	for feed, err := range s.store.Feeds.All(ctx) {
		switch cause := whySkipped(&feed); {
		case err != nil:
			return state, err
		case feed.Stray():
		case cause != "":
			state.skip(feed.ID, TitleOf(&feed), cause)
		case !sentBack(&feed):
			state.Served++
		case feed.Settings.RedirectTemporary:
			state.Unconfirmed++
		default:
			state.Confirmed++
		}
	}
	for view, err := range s.store.Views.All(ctx) {
		if err != nil {
			return state, err
		}
		state.skip(view.ID, view.Name, "It is a view, which has no publisher.")
	}
	return state, nil
}

// SendBack answers the readers of every public feed with a 307 to its publisher.
func (s *SharingService) SendBack(ctx context.Context) (SendBack, error) {
	return s.redirectAll(ctx,
		func(feed *feeds.Feed) bool { return !feed.Stray() && whySkipped(feed) == "" && !sentBack(feed) },
		func(feed *feeds.Feed) Redirect { return Redirect{feed.URL, true} })
}

// ConfirmSendBack turns those 307s into 301s, which readers never forget.
func (s *SharingService) ConfirmSendBack(ctx context.Context) (SendBack, error) {
	return s.redirectAll(ctx,
		func(feed *feeds.Feed) bool { return whySkipped(feed) == "" && unconfirmed(feed) },
		func(feed *feeds.Feed) Redirect { return Redirect{feed.URL, false} })
}

// CancelSendBack serves again the feeds that were sent back, unless that was confirmed.
func (s *SharingService) CancelSendBack(ctx context.Context) (SendBack, error) {
	return s.redirectAll(ctx, unconfirmed, func(*feeds.Feed) Redirect { return Redirect{} })
}

func unconfirmed(feed *feeds.Feed) bool { return sentBack(feed) && feed.Settings.RedirectTemporary }

// redirectAll commits in batches. If it is cut short, running it again does the rest.
func (s *SharingService) redirectAll(ctx context.Context, wanted func(*feeds.Feed) bool, to func(*feeds.Feed) Redirect) (SendBack, error) {
	err := s.store.Feeds.UpdateFeeds(ctx, wanted, func(feed *feeds.Feed, _ *feeds.Journal) {
		redirect := to(feed)
		feed.Settings.RedirectTo = redirect.RedirectTo
		feed.Settings.RedirectTemporary = redirect.RedirectTemporary
	})
	if err != nil {
		return SendBack{}, err
	}
	return s.SendBackState(ctx)
}
