package admin

import (
	"cmp"
	"net/http"

	"github.com/gorilla/mux"

	"feedweir/web/internal/chart"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type feedPages struct{ *Site }

func (s feedPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/feeds", s.feedsPage),
		s.route("POST /admin/feeds", s.submitAction),
		s.route("GET /admin/feeds/{id}", s.feedPage),
		s.route("POST /admin/feeds/{id}", s.submitSettings),
		s.route("GET /admin/feeds/{id}/address", s.addressPage),
		s.route("POST /admin/feeds/{id}/address", s.submitAddress),
	}
}

func (s feedPages) feedsPage(w http.ResponseWriter, r *http.Request) error {
	request, err := httpio.ReadQuery[service.FeedListRequest](r.URL.Query())
	if err != nil {
		return err
	}
	request.Lenient = true
	list, err := s.service.Search.List(r.Context(), request)
	if err != nil {
		return err
	}
	return s.render(w, r, "feeds", page{Title: "Feeds", Section: "feeds", Body: struct {
		service.FeedList
		pager
	}{list, pager{list.Paging, r.URL.Query()}}})
}

func (s feedPages) feedPage(w http.ResponseWriter, r *http.Request) error {
	switch feed, err := s.service.Feeds.Stored(r.Context(), mux.Vars(r)["id"]); {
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
func (s feedPages) showFeed(w http.ResponseWriter, r *http.Request, refusal error) error {
	feed, err := s.service.Feeds.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	detail, err := s.service.Feeds.Describe(r.Context(), &feed)
	if err != nil {
		return err
	}
	form := encodeForm(detail.Settings)
	if refusal != nil {
		form = r.PostForm
	}
	settings := s.settingsForm(form, refusal)
	settings.DefaultMin = cmp.Or(service.Interval(feed.Inherited.MinInterval), settings.DefaultMin)
	settings.DefaultMax = cmp.Or(service.Interval(feed.Inherited.MaxInterval), settings.DefaultMax)
	return s.render(w, r, "feed", page{Title: detail.Title, Section: "feeds", Problem: service.ProblemOf(refusal), Body: struct {
		service.Feed
		settingsForm
		Habit            chart.Week
		NamesHub, WebSub bool
		ErrorStatus      int
	}{
		detail, settings, chart.NewWeek(detail.Posts, detail.Polls),
		len(feed.Edition.Hubs) > 0, s.service.Config.PublicURL != "", feed.Poll.ErrorStatus,
	}})
}
