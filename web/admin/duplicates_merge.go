package admin

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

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
}

// mergePath returns the page that offers to merge some feeds.
func mergePath(ids []string) string { return "/admin/merge?" + url.Values{"id": ids}.Encode() }

func (s duplicatePages) mergePage(w http.ResponseWriter, r *http.Request) error {
	return s.showMerge(w, r, r.URL.Query(), nil)
}

func (s duplicatePages) showMerge(w http.ResponseWriter, r *http.Request, values url.Values, refusal error) (err error) {
	if len(values["id"]) > service.MaxGroup {
		return service.Invalid("at most %d feeds can be merged at once", service.MaxGroup)
	}
	form := mergeForm{Search: values.Get("q")}
	form.Feeds, err = s.service.Duplicates.BestFirst(r.Context(), values["id"])
	if err != nil {
		return err
	} else if len(form.Feeds) == 0 {
		return db.ErrNotFound
	}
	form.Into = cmp.Or(values.Get("into"), form.Feeds[0].ID)
	if len(form.Feeds) == 1 {
		if !values.Has("q") {
			form.Search = firstWords(form.Feeds[0].Title)
		}
		ids, err := s.service.Bulk.MatchingIDs(r.Context(), service.FeedFilter{Search: form.Search})
		if err != nil {
			return err
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return id == form.Feeds[0].ID })
		form.Found, err = s.service.Duplicates.BestFirst(r.Context(), ids[:min(len(ids), mergeOffers)])
		if err != nil {
			return err
		}
	}
	return s.render(w, r, "merge", page{Title: "Merge feeds", Section: "feeds", Problem: service.ProblemOf(refusal), Body: form})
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
