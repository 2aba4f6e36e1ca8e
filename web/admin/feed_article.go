package admin

import (
	"maps"
	"net/http"
	"net/url"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type articlePages struct{ *Site }

func (s articlePages) routes() []httpio.Route {
	return []httpio.Route{s.route("POST /admin/feeds/{id}/article", s.submitPreview)}
}

// submitPreview takes the form of a feed's settings, and carries all that was typed in it on to Save.
func (s articlePages) submitPreview(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Feeds.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	preview, err := s.service.Feeds.PreviewArticle(r.Context(), feed.ID, r.PostForm.Get("selector"))
	if err != nil && service.ProblemOf(err) == nil {
		return err
	}
	others := maps.Clone(r.PostForm)
	others.Del("selector")
	others.Del("full_text")
	return s.render(w, r, "article", page{Title: "Preview the full text", Section: "feeds", Problem: service.ProblemOf(err), Asks: true, Body: struct {
		ID      string
		Preview service.ArticlePreview
		Form    formView
		Others  url.Values
	}{feed.ID, preview, viewForm(r.PostForm, err), others}})
}
