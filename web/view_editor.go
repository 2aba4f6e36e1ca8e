package web

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/db"
	"feedweir/store/views"
	"feedweir/store/views/query"
)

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

// FormValue spells the folder so that a name that holds the joint survives being read back.
func (f folderPath) FormValue() string {
	names := make([]string, len(f))
	for i, name := range f {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(name, "%", "%25"), "/", "%2F")
	}
	return folderName(names)
}

func parseFolderValue(value string) folderPath {
	names := strings.Split(value, folderJoint)
	for i, name := range names {
		names[i] = strings.ReplaceAll(strings.ReplaceAll(name, "%2F", "/"), "%25", "%")
	}
	return names
}

func (d *viewDefinition) form() url.Values {
	form := url.Values{"name": {d.Name}, "feeds": d.Feeds, "query": {d.Query}, "limit": {""}}
	for _, folder := range d.Folders {
		form.Add("folders", folder.FormValue())
	}
	if d.Dedupe {
		form.Set("dedupe", "on")
	}
	if d.Limit != 0 {
		form.Set("limit", strconv.Itoa(d.Limit))
	}
	return form
}

// readViewForm is the inverse of viewDefinition.form. With an error, all else is still read.
func readViewForm(form url.Values) (d viewDefinition, err error) {
	d = viewDefinition{Name: form.Get("name"), Feeds: form["feeds"], Dedupe: form.Has("dedupe")}
	d.Query = strings.ReplaceAll(form.Get("query"), "\r\n", "\n") // so that a position counts what the operator sees
	for _, value := range form["folders"] {
		d.Folders = append(d.Folders, parseFolderValue(value))
	}
	if limit := strings.Join(strings.Fields(strings.ReplaceAll(form.Get("limit"), ",", "")), ""); limit != "" {
		if d.Limit, err = strconv.Atoi(limit); err != nil {
			err = atField("limit", invalid("the limit must be a whole number from 1 to %s, or empty", number(views.MaxLimit)))
		}
	}
	return d, err
}

// A markedQuery is a query, split around the character that is at fault.
type markedQuery struct{ Before, At, After string }

// markQuery returns nil unless err is a fault of the query.
func markQuery(query string, err error) *markedQuery {
	wrong, ok := errors.AsType[queryProblem](err)
	if !ok {
		return nil
	}
	const around = 30
	text := []rune(query + " ") // the fault may be that it ends
	at := max(0, min(wrong.position, len(text))-1)
	return &markedQuery{string(text[max(0, at-around):at]), string(text[at]), string(text[at+1 : min(at+around, len(text))])}
}

// An editor is a view's form, and what it would give.
type editor struct {
	Saved   *viewSummary // nil for a new view
	Form    formView
	Starts  []startingPoint
	Sources *sourcePicker
	// Preview is nil until there is a source, and while the form has a Fault.
	Preview *preview
	Fault   string
	Marked  *markedQuery
}

// DefaultLimit is the limit of a view that merges and names none.
func (editor) DefaultLimit() int { return views.DefaultLimit }

func (s *Server) newEditor(r *http.Request, form url.Values, refusal error) (*editor, error) {
	d, err := readViewForm(form)
	e := &editor{Starts: startingPoints()}
	switch {
	case err != nil:
	case len(d.Feeds)+len(d.Folders) == 0:
		_, err = query.Parse(d.Query)
		err = viewProblem(err)
	default:
		var p preview
		if p, err = s.previewView(r, mux.Vars(r)["id"], &d); err == nil {
			e.Preview = &p
		}
	}
	if p := problemOf(err); p != nil {
		e.Fault, e.Marked = p.detail, markQuery(d.Query, err)
	} else if err != nil {
		return nil, err
	}
	if e.Form = viewForm(form, refusal); refusal == nil {
		e.Form = viewForm(form, err)
	}
	return e, nil
}

// showEditor shows a form as it is typed, and why it was refused if it was.
func (s *Server) showEditor(w http.ResponseWriter, r *http.Request, form url.Values, refusal error) error {
	e, err := s.newEditor(r, form, refusal)
	if err != nil {
		return err
	}
	p := page{Title: "New view", Section: "views", Problem: problemOf(refusal), Asks: true, Body: e}
	// The page's script asks for its changing parts alone, and for the sources only after a search.
	parts := form.Get("parts")
	if parts != "preview" {
		if e.Sources, err = s.pickSources(r.Context(), form); err != nil {
			return err
		}
	}
	if parts != "" {
		return s.render(w, r, "view-parts", p)
	}
	if id := mux.Vars(r)["id"]; id != "" {
		view, err := s.store.Views.Get(r.Context(), id)
		if err != nil {
			return err
		}
		summary, err := s.summariseView(r, &view)
		if err != nil {
			return err
		}
		e.Saved, p.Title = &summary, summary.Name
	}
	return s.render(w, r, "view", p)
}

// newViewPage takes the form's fields in its query, so that other pages can link to a view that is half made.
func (s *Server) newViewPage(w http.ResponseWriter, r *http.Request) error {
	return s.showEditor(w, r, r.URL.Query(), nil)
}

func (s *Server) viewPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.store.Views.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	d := definitionOf(&view)
	return s.showEditor(w, r, d.form(), nil)
}

// submitView saves only for its Save button. The others add a starting point, or just preview.
func (s *Server) submitView(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	if terms, query := form.Get("start"), form.Get("query"); !strings.Contains(query, terms) {
		form.Set("query", strings.TrimSpace(query+" "+terms))
	}
	if !form.Has("save") {
		return s.showEditor(w, r, form, nil)
	}
	view, news, err := s.saveView(r, form)
	if problemOf(err) != nil && !errors.Is(err, db.ErrNotFound) {
		return s.showEditor(w, r, form, err)
	} else if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/views/"+view.ID, news)
}

func (s *Server) saveView(r *http.Request, form url.Values) (view views.View, news string, _ error) {
	if mux.Vars(r)["id"] == "" {
		d, err := readViewForm(form)
		if err == nil {
			view, err = s.createView(r, &d)
		}
		return view, "Saved. Give its address to a reader.", err
	}
	view, err := s.changeView(r, func(d *viewDefinition) (err error) {
		*d, err = readViewForm(overlay(d.form(), form))
		return err
	})
	if err == nil && form.Has("refill") {
		return view, "Saved, with the older entries that match.", s.store.Views.RefillView(r.Context(), view.ID)
	}
	return view, "Saved.", err
}

func (s *Server) submitViewRemoval(w http.ResponseWriter, r *http.Request) error {
	view, err := s.store.Views.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	q := question{Consequence: "Readers that use its address get 404. Its sources stay.", Button: "Remove", Back: "/admin/views/" + view.ID}
	if sure, err := s.confirmed(w, r, page{Title: "Remove the view “" + definitionOf(&view).Name + "”?", Section: "views"}, q); !sure {
		return err
	}
	if err := s.removeView(r.Context(), view.ID); err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/views", "Removed.")
}
