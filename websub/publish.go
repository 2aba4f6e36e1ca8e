package websub

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

const (
	modePublish = "publish"
	// maxPublished is far more than a blog has feeds for one post.
	maxPublished = 100
)

// takePing takes a publisher's word that feeds have changed (§6), as a reason to
// poll them. Anyone may ping, so the answer is the same whether or not we know them.
func (s *Service) takePing(w http.ResponseWriter, r *http.Request, form url.Values) error {
	named := slices.Concat(form["hub.url"], form["hub.url[]"], form["hub.topic"])
	named = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(named))), func(address string) bool { return address == "" })
	if len(named) == 0 || len(named) > maxPublished {
		return badRequest("hub.mode=publish needs 1 to %d addresses of feeds, as hub.url or hub.topic", maxPublished)
	}
	var feedList []feeds.Feed
	for _, address := range named {
		feed, err := s.published(r.Context(), address)
		switch {
		case errors.Is(err, feeds.ErrBadAddress):
			return badRequest("hub.url or hub.topic: %v", err)
		case errors.Is(err, db.ErrNotFound):
		case err != nil:
			return err
		case feed.Active() && !feed.IsView() && feed.Poll.Nudge.IsZero():
			feedList = append(feedList, feed)
		}
	}
	for _, feed := range feedList {
		if err := s.store.Feeds.Nudge(r.Context(), feed.ID, s.config.NudgeGap); err != nil && !errors.Is(err, db.ErrNotFound) {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// published finds a feed by the address that we serve it at, or the one that we poll.
func (s *Service) published(ctx context.Context, address string) (feeds.Feed, error) {
	if served, ours := s.addressOfTopic(address); ours {
		pass, err := s.store.Access.Resolve(ctx, served)
		return pass.Feed, err
	}
	parsed, err := feeds.ParseAddress(address)
	if err != nil {
		return feeds.Feed{}, err
	}
	return s.store.Feeds.Find(ctx, parsed)
}
