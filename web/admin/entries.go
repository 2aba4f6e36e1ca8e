package admin

import (
	"context"
	"net/http"
	"net/url"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/views/query"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type entryPages struct{ *Site }

func (s entryPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/views/{id}/entries", s.entriesPage),
		s.route("GET /admin/feeds/{id}/entries", s.entriesPage),
	}
}

// An entriesBody is the page of a feed's or a view's entries.
type entriesBody struct {
	Name, Back  string // of the feed or view
	Form        formView
	Marked      *markedQuery
	Entries     []service.Entry
	First, Next string // links; empty on the first page and on the last
	SaveAs      string // a link to the editor, for a search of a feed
}

func (s entryPages) fillEntries(ctx context.Context, body *entriesBody, id string, selection history.Selection) error {
	list, err := s.service.Entries.List(ctx, id, selection)
	if err != nil {
		return err
	}
	body.Entries = list.Entries
	if !feeds.IsView(id) && selection.Query != nil {
		body.SaveAs = "/admin/views/new?" + url.Values{"feeds": {id}, "query": {selection.Query.String()}}.Encode()
	}
	if selection.Page != "" {
		body.First = "?" + url.Values{"q": {selection.Query.String()}}.Encode()
	}
	if list.Next != "" {
		body.Next = "?" + url.Values{"q": {selection.Query.String()}, "from": {list.Next}}.Encode()
	}
	return nil
}

func (s entryPages) entriesPage(w http.ResponseWriter, r *http.Request) error {
	feed, err := s.service.Entries.Owner(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	section := "feeds"
	form := r.URL.Query()
	if feed.IsView() {
		section = "views"
	}
	list := &entriesBody{Name: service.TitleOf(&feed), Back: "/admin/" + section + "/" + feed.ID, Form: viewForm(form, nil)}
	p := page{Title: "Entries of " + list.Name, Section: section, Body: list}
	if query, err := query.Parse(form.Get("q")); err != nil {
		err = service.ViewProblem(err)
		list.Form.Wrong = "q"
		list.Marked = markQuery(form.Get("q"), err)
		p.Problem = service.ProblemOf(err)
	} else if err := s.fillEntries(r.Context(), list, feed.ID, history.Selection{Query: query, Page: form.Get("from")}); err != nil {
		return err
	}
	return s.render(w, r, "entries", p)
}
