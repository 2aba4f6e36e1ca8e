package admin

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/views"
	"feedweir/store/views/query"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type viewPages struct{ *Site }

func (s viewPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/views", s.viewsPage),
		s.route("GET /admin/views/new", s.newViewPage),
		s.route("POST /admin/views/new", s.submitView),
		s.route("GET /admin/views/{id}", s.viewPage),
		s.route("POST /admin/views/{id}", s.submitView),
		s.route("POST /admin/views/{id}/remove", s.submitViewRemoval),
	}
}

// A startingPoint is a common wish, as terms to add to a query.
type startingPoint struct{ Label, Terms string }

func startingPoints() []startingPoint {
	return []startingPoint{
		{"No YouTube Shorts", `-link:"/shorts/"`},
		{"No sponsored posts", `-title:(sponsor OR sponsored OR advertisement) -tag:sponsored`},
		{"No trailers", `-title:(trailer OR teaser)`},
		{"Only audio and video", `has:enclosure`},
		{"Only over 20 minutes", `duration:>20m`},
	}
}

func viewValues(d *service.ViewDefinition) url.Values {
	form := url.Values{"name": {d.Name}, "feeds": d.Feeds, "query": {d.Query}, "limit": {""}}
	for _, folder := range d.Folders {
		form.Add("folders", folder.String())
	}
	if d.AllFeeds {
		form.Set("all_feeds", "on")
	}
	if d.Dedupe {
		form.Set("dedupe", "on")
	}
	if d.Limit != 0 {
		form.Set("limit", strconv.Itoa(d.Limit))
	}
	return form
}

// readViewForm is the inverse of viewValues. With an error, all else is still read.
func readViewForm(form url.Values) (d service.ViewDefinition, err error) {
	d = service.ViewDefinition{Name: form.Get("name"), Feeds: form["feeds"], AllFeeds: form.Has("all_feeds"), Dedupe: form.Has("dedupe")}
	d.Query = strings.ReplaceAll(form.Get("query"), "\r\n", "\n") // so that a position counts what the operator sees
	for _, value := range form["folders"] {
		d.Folders = append(d.Folders, feeds.ParseFolder(value))
	}
	if limit := strings.Join(strings.Fields(strings.ReplaceAll(form.Get("limit"), ",", "")), ""); limit != "" {
		d.Limit, err = strconv.Atoi(limit)
		if err != nil {
			err = service.AtField("limit", service.Invalid("the limit must be a whole number from 1 to %s, or empty", words.Number(views.MaxLimit)))
		}
	}
	return d, err
}

// editedView is a stored definition with the changes of a form, whose sources each count by themselves.
func editedView(stored *service.ViewDefinition, form url.Values) (service.ViewDefinition, error) {
	current := viewValues(stored)
	edited, err := readViewForm(overlayTicks(overlay(current, form), current, form, "feeds", "folders"))
	edited.Redirect = stored.Redirect // it has a form of its own
	return edited, err
}

// A markedQuery is a query, split around the character that is at fault.
type markedQuery struct{ Before, At, After string }

// markQuery returns nil unless err is a fault of the query.
func markQuery(query string, err error) *markedQuery {
	wrong, ok := errors.AsType[service.QueryProblem](err)
	if !ok {
		return nil
	}
	const around = 30
	text := []rune(query + " ") // the fault may be that it ends
	at := max(0, min(wrong.Position, len(text))-1)
	return &markedQuery{string(text[max(0, at-around):at]), string(text[at]), string(text[at+1 : min(at+around, len(text))])}
}

// An editor is a view's form, and what it would give.
type editor struct {
	Saved   *service.View // nil for a new view
	Form    formView
	Starts  []startingPoint
	Sources *service.SourcePicker
	// Preview is nil until there is a source, and while the form has a Fault.
	Preview *service.ViewPreview
	Fault   string
	Marked  *markedQuery
}

// DefaultLimit is the limit of a view that merges and names none.
func (editor) DefaultLimit() int { return views.DefaultLimit }

func (s viewPages) newEditor(r *http.Request, form url.Values, refusal error) (*editor, error) {
	e := &editor{Starts: startingPoints()}
	d, err := readViewForm(form)
	if id := mux.Vars(r)["id"]; id != "" {
		saved, missing := s.service.Views.Get(r.Context(), id)
		if missing != nil {
			return nil, missing
		}
		e.Saved = &saved
		d, err = editedView(&saved.ViewDefinition, form)
	}
	switch {
	case err != nil:
	case len(d.Feeds)+len(d.Folders) == 0 && !d.AllFeeds:
		_, err = query.Parse(d.Query)
		err = service.ViewProblem(err)
	default:
		var p service.ViewPreview
		p, err = s.service.Views.Preview(r.Context(), mux.Vars(r)["id"], &d, form.Has("refill"))
		if err == nil {
			e.Preview = &p
		}
	}
	if p := service.ProblemOf(err); p != nil {
		e.Fault = p.Detail
		e.Marked = markQuery(d.Query, err)
	} else if err != nil {
		return nil, err
	}
	e.Form = viewForm(form, refusal)
	if refusal == nil {
		e.Form = viewForm(form, err)
	}
	return e, nil
}

// showEditor shows a form as it is typed, and why it was refused if it was.
func (s viewPages) showEditor(w http.ResponseWriter, r *http.Request, form url.Values, refusal error) error {
	e, err := s.newEditor(r, form, refusal)
	if err != nil {
		return err
	}
	p := page{Title: "New view", Section: "views", Problem: service.ProblemOf(refusal), Asks: true, Body: e}
	// The page's script asks for its changing parts alone, and for the sources only after a search.
	parts := form.Get("parts")
	if parts != "preview" {
		e.Sources, err = s.service.Views.PickSources(r.Context(), form.Get("find"), form["feeds"], form["folders"])
		if err != nil {
			return err
		}
	}
	if parts != "" {
		return s.render(w, r, "view-parts", p)
	}
	if e.Saved != nil {
		p.Title = e.Saved.Name
	}
	return s.render(w, r, "view", p)
}

// newViewPage takes the form's fields in its query, so that other pages can link to a view that is half made.
func (s viewPages) newViewPage(w http.ResponseWriter, r *http.Request) error {
	return s.showEditor(w, r, r.URL.Query(), nil)
}

func (s viewPages) viewPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.service.Views.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	return s.showEditor(w, r, viewValues(&view.ViewDefinition), nil)
}

// submitView saves only for its Save button. The others add a starting point, or just preview.
func (s viewPages) submitView(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	if terms, query := form.Get("start"), form.Get("query"); !strings.Contains(query, terms) {
		form.Set("query", strings.TrimSpace(query+" "+terms))
	}
	if !form.Has("save") {
		return s.showEditor(w, r, form, nil)
	}
	view, news, err := s.saveView(r, form)
	if service.ProblemOf(err) != nil && !errors.Is(err, db.ErrNotFound) {
		return s.showEditor(w, r, form, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/views/"+view.ID, news)
}

func (s viewPages) saveView(r *http.Request, form url.Values) (view views.View, news string, _ error) {
	if mux.Vars(r)["id"] == "" {
		d, err := readViewForm(form)
		if err == nil {
			view, err = s.service.Views.Create(r.Context(), &d)
		}
		return view, "Saved. Give its address to a reader.", err
	}
	view, err := s.service.Views.Change(r.Context(), mux.Vars(r)["id"], func(d *service.ViewDefinition) (err error) {
		*d, err = editedView(d, form)
		return err
	})
	if err == nil && form.Has("refill") {
		return view, "Saved, with the older entries that match.", s.service.Views.Refill(r.Context(), view.ID)
	}
	return view, "Saved.", err
}

func (s viewPages) submitViewRemoval(w http.ResponseWriter, r *http.Request) error {
	view, err := s.service.Views.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	dependents, err := s.service.Feeds.DependentsOf(r.Context(), []string{view.ID})
	if err != nil {
		return err
	}
	q := question{
		Consequence: "Readers that use its address get 404. Its sources stay. This cannot be undone.",
		Affected:    []affected{{"These webhooks lose it", dependents.Webhooks}, {"These keys lose it", dependents.Keys}},
		Button:      "Remove", Back: "/admin/views/" + view.ID,
	}
	if sure, err := s.confirmed(w, r, page{Title: "Remove the view “" + view.Name + "”?", Section: "views"}, q); !sure {
		return err
	}
	if err := s.service.Views.Remove(r.Context(), view.ID); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/views", "Removed.")
}

func (s viewPages) viewsPage(w http.ResponseWriter, r *http.Request) error {
	request, err := httpio.ReadQuery[service.ListRequest](r.URL.Query())
	if err != nil {
		return err
	}
	request.Lenient = true
	list, err := s.service.Views.List(r.Context(), request)
	if err != nil {
		return err
	}
	return s.render(w, r, "views", page{Title: "Views", Section: "views", Body: struct {
		service.ViewList
		pager
		Search string
		Starts []startingPoint
	}{list, pager{list.Paging, r.URL.Query()}, request.Search, startingPoints()}})
}
