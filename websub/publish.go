package websub

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"feedweir/store"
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
	var feeds []store.Feed
	for _, address := range named {
		feed, err := s.published(r.Context(), address)
		switch {
		case errors.Is(err, store.ErrBadAddress):
			return badRequest("hub.url or hub.topic: %v", err)
		case errors.Is(err, store.ErrNotFound):
		case err != nil:
			return err
		case feed.Active() && !feed.IsView() && feed.Poll.Nudge.IsZero():
			feeds = append(feeds, feed)
		}
	}
	for _, feed := range feeds {
		if err := s.store.Nudge(r.Context(), feed.ID, s.config.NudgeGap); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// published finds a feed by the address that we serve it at, or the one that we poll.
func (s *Service) published(ctx context.Context, address string) (store.Feed, error) {
	if id, ours := s.feedOfTopic(address); ours {
		return s.store.Feed(ctx, id)
	}
	parsed, err := store.ParseAddress(address)
	if err != nil {
		return store.Feed{}, err
	}
	return s.store.Find(ctx, parsed)
}
