package web

import (
	"cmp"
	"net/http"

	"github.com/gorilla/mux"

	"feedweir/web/internal/chart"
)

func (s *Server) feedPage(w http.ResponseWriter, r *http.Request) error {
	switch feed, err := s.store.Feeds.Get(r.Context(), mux.Vars(r)["id"]); {
	case err != nil:
		return err
	case feed.IsView():
		return s.redirect(w, r, "/admin/views/"+feed.ID, "")
	case feed.IsMerged():
		return s.redirect(w, r, "/admin/feeds/"+feed.Follows.ID, "That feed was merged into this one.")
	case r.URL.Query().Has("fetching"):
		return s.fetchingPage(w, r, feed.ID, occasion(r.URL.Query().Get("fetching")))
	}
	return s.showFeed(w, r, nil)
}

// showFeed shows the settings as they were typed, if they were refused.
func (s *Server) showFeed(w http.ResponseWriter, r *http.Request, refusal error) error {
	feed, err := s.feedByID(r.Context(), mux.Vars(r)["id"])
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
	settings := s.settingsForm(form, refusal)
	settings.DefaultMin = cmp.Or(interval(feed.Inherited.MinInterval), settings.DefaultMin)
	settings.DefaultMax = cmp.Or(interval(feed.Inherited.MaxInterval), settings.DefaultMax)
	return s.render(w, r, "feed", page{Title: detail.Title, Section: "feeds", Problem: problemOf(refusal), Body: struct {
		feedDetail
		settingsForm
		Habit            chart.Week
		NamesHub, WebSub bool
	}{
		detail, settings, chart.NewWeek(detail.Posts, detail.Polls),
		len(feed.Edition.Hubs) > 0, s.config.PublicURL != "",
	}})
}
