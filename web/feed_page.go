package web

import (
	"net/http"

	"github.com/gorilla/mux"

	"feedweir/web/internal/chart"
)

func (s *Server) feedPage(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Has("fetching") {
		return s.fetchingPage(w, r, mux.Vars(r)["id"])
	}
	return s.showFeed(w, r, nil)
}

// showFeed shows the settings as they were typed, if they were refused.
func (s *Server) showFeed(w http.ResponseWriter, r *http.Request, refusal error) error {
	feed, err := s.store.Feed(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	detail, err := s.describe(r, &feed)
	if err != nil {
		return err
	}
	form := detail.Settings.form()
	if refusal != nil {
		form = r.PostForm
	}
	return s.render(w, r, "feed", page{Title: detail.Title, Section: "feeds", Problem: problemOf(refusal), Body: struct {
		feedDetail
		settingsForm
		Habit            chart.Week
		NamesHub, WebSub bool
	}{
		detail, s.settingsForm(form, refusal), chart.NewWeek(detail.Posts, detail.Polls),
		len(feed.Edition.Hubs) > 0, s.config.PublicURL != "",
	}})
}
