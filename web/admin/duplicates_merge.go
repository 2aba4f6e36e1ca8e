package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

// groupPath leads to the page for merging a group.
func groupPath(group service.DuplicateGroup) string {
	var ids []string
	for _, feed := range group.Feeds {
		ids = append(ids, feed.ID)
	}
	return mergePath(ids)
}

// mergeOffers is how many feeds a search on the page for merging lists.
const mergeOffers = 10

// A mergeForm is the page for merging. Given one feed it looks for another, and given more it asks which stays.
type mergeForm struct {
	Feeds  []service.FeedSummary
	Into   string
	Search string
	Found  []service.FeedSummary
	// LackingIDs are those of Feeds whose readers may get old posts again.
	LackingIDs []service.FeedSummary
}

// mergePath returns the page that offers to merge some feeds.
func mergePath(ids []string) string { return "/admin/merge?" + url.Values{"id": ids}.Encode() }

func (s duplicatePages) mergePage(w http.ResponseWriter, r *http.Request) error {
	return s.showMerge(w, r, r.URL.Query(), nil)
}

func (s duplicatePages) showMerge(w http.ResponseWriter, r *http.Request, values url.Values, refusal error) (err error) {
	if len(values["id"]) > service.MaxGroup {
		return s.showTooMany(w, r, values["id"])
	}
	form := mergeForm{Search: values.Get("q")}
	form.Feeds, err = s.service.Duplicates.BestFirst(r.Context(), values["id"])
	if err != nil {
		return err
	} else if len(form.Feeds) == 0 {
		return db.ErrNotFound
	}
	form.LackingIDs, err = s.service.Duplicates.LackingIDs(r.Context(), form.Feeds)
	if err != nil {
		return err
	}
	form.Into = cmp.Or(values.Get("into"), form.Feeds[0].ID)
	if len(form.Feeds) == 1 {
		if !values.Has("q") {
			form.Search = firstWords(form.Feeds[0].Title)
		}
		others, err := s.service.Search.List(r.Context(), service.FeedListRequest{FeedFilter: service.FeedFilter{Search: form.Search}})
		if err != nil {
			return err
		}
		form.Found = slices.DeleteFunc(others.Feeds, func(other service.FeedSummary) bool { return other.ID == form.Feeds[0].ID })
		form.Found = form.Found[:min(len(form.Found), mergeOffers)]
	}
	return s.render(w, r, "merge", page{Title: "Merge feeds", Section: "feeds", Problem: service.ProblemOf(refusal), Body: form})
}

// showTooMany hands back the ticked feeds, for some to be unticked.
func (s duplicatePages) showTooMany(w http.ResponseWriter, r *http.Request, ids []string) error {
	ticked, err := s.service.Duplicates.BestFirst(r.Context(), ids[:min(len(ids), service.MaxPerPage)])
	if err != nil {
		return err
	}
	refusal := service.Invalid("at most %d feeds can be merged at once, so untick %s", service.MaxGroup, words.Number(len(ids)-service.MaxGroup))
	return s.render(w, r, "merge_fewer", page{Title: "Merge feeds", Section: "feeds", Problem: service.ProblemOf(refusal), Body: ticked})
}

func (s duplicatePages) submitUnmerge(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Duplicates.Unmerge(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/feeds/"+feed.ID, "The merge is undone. This feed is polled at its own address again.")
}

func (s duplicatePages) submitMerge(w http.ResponseWriter, r *http.Request) error {
	into := r.PostForm.Get("into")
	merged := 0
	for _, id := range r.PostForm["id"] {
		if id == into {
			continue
		}
		_, err := s.service.Duplicates.Merge(r.Context(), id, into)
		if p := service.ProblemOf(err); p != nil {
			if merged > 0 {
				p.Detail = fmt.Sprintf("after %s, the rest stopped: %s", words.Count(merged, "merge"), p.Detail)
			}
			return s.showMerge(w, r, r.PostForm, p)
		} else if err != nil {
			return err
		}
		merged++
	}
	return s.redirect(w, r, "/admin/feeds/"+url.PathEscape(into), "Merged "+words.Count(merged, "feed")+" into this one. Every reader’s address goes on working.")
}

// firstWords cuts a title to a search that finds its like.
func firstWords(title string) string {
	words := strings.Fields(title)
	return strings.Join(words[:min(len(words), 2)], " ")
}
