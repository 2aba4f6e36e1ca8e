package admin

import (
	"net/http"
	"net/url"

	"github.com/gorilla/mux"

	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type entryPages struct{ *Site }

func (s entryPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/views/{id}/entries", s.entriesPage),
		s.route("GET /admin/feeds/{id}/entries", s.entriesPage),
		s.route("POST /admin/feeds/{id}/entries", s.submitEntry),
	}
}

// An entriesBody is the page of a feed's or a view's entries.
type entriesBody struct {
	service.EntryRequest
	service.EntryList
	Name, Back string // of the feed or view
	IsView     bool
	Marked     *markedQuery
	SaveAs     string // a link to the editor, for a search of a feed
}

// Path leads to a page of the same search, in some state.
func (b entriesBody) Path(state, from string) string {
	query := url.Values{}
	for name, value := range map[string]string{"q": b.Query, "state": state, "from": from} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return "?" + query.Encode()
}

func (s entryPages) entriesPage(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Entries.Owner(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	request, err := httpio.ReadQuery[service.EntryRequest](r.URL.Query())
	if err != nil {
		return err
	}
	section := "feeds"
	if feed.IsView() {
		section = "views"
	}
	body := entriesBody{EntryRequest: request, Name: feed.Title(), Back: "/admin/" + section + "/" + feed.ID, IsView: feed.IsView()}
	body.EntryList, err = s.service.Entries.List(r.Context(), feed.ID, request)
	body.Marked = markQuery(request.Query, err)
	if err != nil && body.Marked == nil {
		return err
	}
	if err == nil && request.Query != "" && !request.Hidden() && !feed.IsView() {
		body.SaveAs = "/admin/views/new?" + url.Values{"feeds": {feed.ID}, "query": {request.Query}}.Encode()
	}
	return s.render(w, r, "entries", page{Title: "Entries of " + body.Name, Section: section, Problem: service.ProblemOf(err), Body: body})
}

// submitEntry restores or purges an entry.
func (s entryPages) submitEntry(w http.ResponseWriter, r *http.Request) error {
	feedID := mux.Vars(r)["id"]
	back := localPath(r.PostForm.Get("back"), "/admin/feeds/"+url.PathEscape(feedID)+"/entries")
	// The id comes escaped, as a browser would change the line ends in it. A damaged one is refused as missing.
	entryID, _ := url.QueryUnescape(r.PostForm.Get("entry"))
	if !r.PostForm.Has("restore") {
		return s.purge(w, r, feedID, entryID, back)
	}
	if err := s.service.Entries.Restore(r.Context(), feedID, entryID); err != nil {
		return err
	}
	return s.redirect(w, r, back, "Restored. Readers can get it again.")
}

func (s entryPages) purge(w http.ResponseWriter, r *http.Request, feedID, entryID, back string) error {
	dependents, err := s.service.Feeds.DependentsOf(r.Context(), []string{feedID})
	if err != nil {
		return err
	}
	q := question{
		Consequence: "It is deleted from the feed and its history, for all who read it, and stays out even if the publisher still lists it. " +
			"Readers that have it already keep their copy. This cannot be undone.",
		Affected: []affected{{"It also leaves these views", dependents.Views}}, Button: "Purge", Back: back,
	}
	if sure, err := s.confirmed(w, r, page{Title: "Purge “" + r.PostForm.Get("title") + "”?", Section: "feeds"}, q); !sure {
		return err
	}
	if err := s.service.Entries.Purge(r.Context(), feedID, entryID); err != nil {
		return err
	}
	return s.redirect(w, r, back, "Purged.")
}
