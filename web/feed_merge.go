package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// mergeOffers is how many feeds a search on the page for merging lists.
const mergeOffers = 10

func (s *Server) merge(ctx context.Context, id, into string) (feeds.Feed, error) {
	feed, err := s.store.Merge(ctx, id, into)
	if err == nil {
		s.log.Info("the operator merged two feeds", "feed", feeds.LogID(id), "into", feeds.LogID(feed.ID))
	}
	return feed, err
}

func (s *Server) postMerge(w http.ResponseWriter, r *http.Request) error {
	request, err := readJSON[struct {
		Into string `json:"into"`
	}](w, r)
	if err != nil {
		return err
	} else if request.Into == "" {
		return invalid("into is missing; give the id of the feed that stays")
	}
	feed, err := s.merge(r.Context(), mux.Vars(r)["id"], request.Into)
	if err != nil {
		return err
	}
	return s.writeFeed(w, r, http.StatusOK, &feed)
}

// A mergeForm is the page for merging. Given one feed it looks for another, and given more it asks which stays.
type mergeForm struct {
	Feeds  []feedSummary
	Into   string
	Search string
	Found  []feedSummary
}

// mergePath returns the page that offers to merge some feeds.
func mergePath(ids []string) string { return "/admin/merge?" + url.Values{"id": ids}.Encode() }

func (s *Server) mergePage(w http.ResponseWriter, r *http.Request) error {
	return s.showMerge(w, r, r.URL.Query(), nil)
}

func (s *Server) showMerge(w http.ResponseWriter, r *http.Request, values url.Values, refusal error) (err error) {
	if len(values["id"]) > maxGroup {
		return invalid("at most %d feeds can be merged at once", maxGroup)
	}
	form := mergeForm{Search: values.Get("q")}
	if form.Feeds, err = s.bestFirst(r, values["id"]); err != nil {
		return err
	} else if len(form.Feeds) == 0 {
		return db.ErrNotFound
	}
	if form.Into = cmp.Or(values.Get("into"), form.Feeds[0].ID); len(form.Feeds) == 1 {
		if !values.Has("q") {
			form.Search = firstWords(form.Feeds[0].Title)
		}
		ids, err := s.matchingIDs(r.Context(), url.Values{"q": {form.Search}})
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return id == form.Feeds[0].ID })
		if form.Found, err = s.bestFirst(r, ids[:min(len(ids), mergeOffers)]); err != nil {
			return err
		}
	}
	return s.render(w, r, "merge", page{Title: "Merge feeds", Section: "feeds", Problem: problemOf(refusal), Body: form})
}

func (s *Server) submitMerge(w http.ResponseWriter, r *http.Request) error {
	into, merged := r.PostForm.Get("into"), 0
	for _, id := range r.PostForm["id"] {
		if id == into {
			continue
		}
		_, err := s.merge(r.Context(), id, into)
		if p := problemOf(err); p != nil {
			if merged > 0 {
				p.detail = fmt.Sprintf("after %s, the rest stopped: %s", count(merged, "merge"), p.detail)
			}
			return s.showMerge(w, r, r.PostForm, p)
		} else if err != nil {
			return err
		}
		merged++
	}
	return s.redirect(w, r, "/admin/feeds/"+url.PathEscape(into), "Merged "+count(merged, "feed")+" into this one. Every reader’s address goes on working.")
}

// bestFirst returns each feed that some ids still lead to, the best one to keep first.
func (s *Server) bestFirst(r *http.Request, ids []string) ([]feedSummary, error) {
	all := []feedSummary{}
	for _, id := range ids {
		feed, err := s.feedByID(r.Context(), id)
		if errors.Is(err, db.ErrNotFound) || slices.ContainsFunc(all, func(f feedSummary) bool { return f.ID == feed.ID }) {
			continue
		} else if err != nil {
			return nil, err
		}
		all = append(all, s.summarise(r, &feed))
	}
	broken := func(feed feedSummary) int {
		if feed.State == feeds.StatePolled || feed.State == feeds.StatePushed {
			return 0
		}
		return 1
	}
	slices.SortFunc(all, func(a, b feedSummary) int {
		return cmp.Or(cmp.Compare(broken(a), broken(b)), cmp.Compare(b.Readers, a.Readers), a.Added.Compare(b.Added))
	})
	return all, nil
}
