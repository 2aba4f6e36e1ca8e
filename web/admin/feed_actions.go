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
	b := service.BulkAction{Action: service.Action(r.PostForm.Get("action")), IDs: r.PostForm["id"]}
	back := localPath(r.PostForm.Get("back"), "/admin/feeds")
	if len(b.IDs) == 0 {
		return s.redirectWith(w, r, back, notice{toneWarn, "Tick some feeds first."})
	}
	switch b.Action {
	case service.ActionChange:
		return bulkPages(s).showBulk(w, r, nil)
	case service.ActionMerge:
		if len(b.IDs) > service.MaxGroup {
			return duplicatePages(s).showTooMany(w, r, b.IDs)
		}
		return s.redirect(w, r, mergePath(b.IDs), "")
	}
	onItsPage := strings.HasPrefix(back, "/admin/feeds/")
	if b.Action == service.ActionRemove {
		if sure, err := s.confirmRemoval(w, r, b.IDs, back); !sure {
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

func (s feedPages) confirmRemoval(w http.ResponseWriter, r *http.Request, ids []string, back string) (bool, error) {
	if r.PostForm.Has("confirmed") {
		return true, nil
	}
	dependents, err := s.service.Feeds.DependentsOf(r.Context(), ids[:min(len(ids), service.MaxPerPage)])
	if err != nil {
		return false, err
	}
	return s.confirmed(w, r, page{Title: "Remove " + s.nameFeeds(r.Context(), ids) + "?", Section: "feeds"}, question{
		Consequence: "The kept entries are deleted, and readers that use the proxy address get 404. This cannot be undone.",
		Affected: []affected{
			{"These merged feeds are removed too", dependents.Merged},
			{"These views lose a source, with its entries", dependents.Views},
			{"These webhooks lose a feed", dependents.Webhooks},
			{"These keys lose a feed", dependents.Keys},
		},
		Button: "Remove", Back: back,
	})
}

func (s feedPages) nameFeeds(ctx context.Context, ids []string) string {
	if feed, err := s.service.Feeds.Stored(ctx, ids[0]); err == nil && len(ids) == 1 {
		return "“" + feed.Title() + "”"
	}
	return words.Count(len(ids), "feed")
}
