package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// An action is done to one feed or to many.
type action string

const (
	actionFetch  action = "fetch"
	actionPause  action = "pause"
	actionResume action = "resume"
	actionRemove action = "remove"
	// These only open the form for it.
	actionChange action = "change"
	actionMerge  action = "merge"
)

func (s *Server) act(ctx context.Context, what action, id string) (feeds.Feed, error) {
	if feed, err := s.store.Feeds.Get(ctx, id); err == nil && feed.IsView() {
		return feeds.Feed{}, db.ErrNotFound
	}
	switch what {
	case actionFetch:
		return s.parts.Poller.FetchNow(ctx, id)
	case actionPause:
		return s.parts.Poller.Configure(ctx, id, func(settings *feeds.Settings) error {
			settings.Paused = true
			return nil
		})
	case actionResume:
		return s.parts.Poller.Resume(ctx, id)
	default:
		err := s.store.Remove(ctx, id)
		if err == nil {
			s.log.Info("the operator removed a feed", "feed", feeds.LogID(id))
		}
		return feeds.Feed{}, err
	}
}

// A bulk is one action on many feeds.
type bulkAction struct {
	Action action   `json:"action"`
	IDs    []string `json:"ids"`
}

type bulkResult struct {
	Done    int      `json:"done"`
	Missing []string `json:"missing"`
}

func (s *Server) actOnAll(w http.ResponseWriter, r *http.Request, b bulkAction) (bulkResult, error) {
	result := bulkResult{Missing: []string{}}
	if actions := []action{actionFetch, actionPause, actionResume, actionRemove}; !slices.Contains(actions, b.Action) {
		return result, invalid("action must be one of %v", actions)
	} else if len(b.IDs) > maxPerPage {
		return result, invalid("one action may take at most %s feeds", number(maxPerPage))
	}
	for _, id := range b.IDs {
		allowTime(w, time.Minute)
		switch _, err := s.act(r.Context(), b.Action, id); {
		case errors.Is(err, db.ErrNotFound):
			result.Missing = append(result.Missing, id)
		case err != nil:
			return result, err
		default:
			result.Done++
		}
	}
	return result, nil
}

func (s *Server) postAction(what action) handler {
	status := http.StatusOK
	if what == actionFetch {
		status = http.StatusAccepted
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		feed, err := s.act(r.Context(), what, mux.Vars(r)["id"])
		if err != nil {
			return err
		}
		return s.writeFeed(w, r, status, &feed)
	}
}

func (s *Server) deleteFeed(w http.ResponseWriter, r *http.Request) error {
	_, err := s.act(r.Context(), actionRemove, mux.Vars(r)["id"])
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) postBulk(w http.ResponseWriter, r *http.Request) error {
	b, err := readJSON[bulkAction](w, r)
	if err != nil {
		return err
	}
	result, err := s.actOnAll(w, r, b)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, result)
}

// submitAction serves the buttons of both the list and a feed's own page.
func (s *Server) submitAction(w http.ResponseWriter, r *http.Request) error {
	b := bulkAction{action(r.PostForm.Get("action")), r.PostForm["id"]}
	back := localPath(r.PostForm.Get("back"), "/admin/feeds")
	if len(b.IDs) == 0 {
		return s.redirectWith(w, r, back, notice{toneWarn, "Tick some feeds first."})
	}
	switch b.Action {
	case actionChange:
		return s.showBulk(w, r, nil)
	case actionMerge:
		return s.redirect(w, r, mergePath(b.IDs[:min(len(b.IDs), maxGroup+1)]), "")
	}
	onItsPage := strings.HasPrefix(back, "/admin/feeds/")
	if b.Action == actionRemove {
		ask := page{Title: "Remove " + s.nameFeeds(r.Context(), b.IDs) + "?", Section: "feeds"}
		q := question{Consequence: "The kept entries are deleted, and readers that use the proxy address get 404.", Button: "Remove", Back: back}
		if sure, err := s.confirmed(w, r, ask, q); !sure {
			return err
		}
		if onItsPage {
			back = "/admin/feeds"
		}
	}
	result, err := s.actOnAll(w, r, b)
	if err != nil {
		return err
	}
	if b.Action == actionFetch && onItsPage {
		return s.followFetch(w, r, b.IDs[0], "")
	}
	verbs := map[action]string{actionFetch: "Queued a fetch of", actionPause: "Paused", actionResume: "Resumed", actionRemove: "Removed"}
	told := notice{toneGood, verbs[b.Action] + " " + count(result.Done, "feed") + "."}
	if len(result.Missing) > 0 {
		told = notice{toneWarn, told.Text + " " + count(len(result.Missing), "feed") + " had been removed before."}
	}
	return s.redirectWith(w, r, back, told)
}

func (s *Server) nameFeeds(ctx context.Context, ids []string) string {
	if feed, err := s.store.Feeds.Get(ctx, ids[0]); err == nil && len(ids) == 1 {
		return "“" + titleOf(&feed) + "”"
	}
	return count(len(ids), "feed")
}
