package admin

import (
	"context"
	"net/http"
	"strings"

	"feedweir/web/internal/words"
	"feedweir/web/service"
)

// submitAction serves the buttons of both the list and a feed's own page.
func (s feedPages) submitAction(w http.ResponseWriter, r *http.Request) error {
	b := service.BulkAction{service.Action(r.PostForm.Get("action")), r.PostForm["id"]}
	back := localPath(r.PostForm.Get("back"), "/admin/feeds")
	if len(b.IDs) == 0 {
		return s.redirectWith(w, r, back, notice{toneWarn, "Tick some feeds first."})
	}
	switch b.Action {
	case service.ActionChange:
		return bulkPages{s.Site}.showBulk(w, r, nil)
	case service.ActionMerge:
		return s.redirect(w, r, mergePath(b.IDs[:min(len(b.IDs), service.MaxGroup+1)]), "")
	}
	onItsPage := strings.HasPrefix(back, "/admin/feeds/")
	if b.Action == service.ActionRemove {
		ask := page{Title: "Remove " + s.nameFeeds(r.Context(), b.IDs) + "?", Section: "feeds"}
		q := question{Consequence: "The kept entries are deleted, and readers that use the proxy address get 404.", Button: "Remove", Back: back}
		if sure, err := s.confirmed(w, r, ask, q); !sure {
			return err
		}
		if onItsPage {
			back = "/admin/feeds"
		}
	}
	result, err := s.service.Feeds.ActOnAll(r.Context(), b)
	if err != nil {
		return err
	}
	if b.Action == service.ActionFetch && onItsPage {
		return s.followFetch(w, r, b.IDs[0], "")
	}
	verbs := map[service.Action]string{service.ActionFetch: "Queued a fetch of", service.ActionPause: "Paused", service.ActionResume: "Resumed", service.ActionRemove: "Removed"}
	told := notice{toneGood, verbs[b.Action] + " " + words.Count(result.Done, "feed") + "."}
	if len(result.Missing) > 0 {
		told = notice{toneWarn, told.Text + " " + words.Count(len(result.Missing), "feed") + " had been removed before."}
	}
	return s.redirectWith(w, r, back, told)
}

func (s feedPages) nameFeeds(ctx context.Context, ids []string) string {
	if feed, err := s.service.Feeds.Stored(ctx, ids[0]); err == nil && len(ids) == 1 {
		return "“" + service.TitleOf(&feed) + "”"
	}
	return words.Count(len(ids), "feed")
}
