package admin

import (
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/feeds"
	"feedweir/store/feeds/bulk"
	"feedweir/web/internal/httpio"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

type bulkPages struct{ *Site }

func (s bulkPages) routes() []httpio.Route {
	return []httpio.Route{
		s.route("GET /admin/bulk", s.bulkPage),
		s.route("POST /admin/bulk", s.submitBulk),
		s.route("GET /admin/bulk/{id}", s.bulkProgressPage),
	}
}

// defaultWord takes a setting away, in a form where an empty field leaves it as it is.
const defaultWord = "default"

// readPatch reads the form for changing many feeds.
func (s bulkPages) readPatch(form url.Values) (bulk.Patch, error) {
	change := service.BulkPatch{Settings: map[string]json.RawMessage{}, AddFolder: folderIn(form, "add_folder"), RemoveFolder: folderIn(form, "remove_folder")}
	for name, field := range service.BulkSettings() {
		switch typed := strings.TrimSpace(form.Get(name)); {
		case typed == "":
		case field.Type.Kind() == reflect.Bool:
			change.Settings[name] = strconv.AppendBool(nil, typed == "yes")
		case strings.EqualFold(typed, defaultWord):
			change.Settings[name] = json.RawMessage(`""`)
		case field.Type == reflect.TypeFor[service.Interval]() && isZeroTime(typed):
			return bulk.Patch{}, service.AtField(name, service.Invalid("it cannot be 0; type %s to take it away", defaultWord))
		default:
			change.Settings[name], _ = json.Marshal(typed) // any string can be encoded
		}
	}
	return s.service.Bulk.Check(change)
}

func folderIn(form url.Values, field string) []string {
	if typed := strings.TrimSpace(form.Get(field)); typed != "" {
		return append([]string{}, feeds.ParseFolder(typed)...) // not nil, so that a lone slash is refused
	}
	return nil
}

// selectionField names the feeds that the form counted when it was first shown.
const selectionField = "selection"

// chosenIDs returns the feeds that were ticked or counted, or else all that the query matches now.
func (s bulkPages) chosenIDs(r *http.Request) ([]string, error) {
	if ticked := r.PostForm["id"]; len(ticked) > 0 {
		return ticked, nil
	}
	if r.PostForm.Has(selectionField) {
		return s.service.Bulk.Remembered(r.Context(), r.PostForm.Get(selectionField))
	}
	filter, err := httpio.ReadQuery[service.FeedFilter](r.URL.Query())
	if err != nil {
		return nil, err
	}
	return s.service.Bulk.MatchingIDs(r.Context(), filter)
}

func (s bulkPages) bulkPage(w http.ResponseWriter, r *http.Request) error {
	return s.showBulk(w, r, nil)
}

func (s bulkPages) showBulk(w http.ResponseWriter, r *http.Request, refusal error) error {
	ids, err := s.chosenIDs(r)
	if err != nil {
		return err
	}
	query, err := httpio.ReadQuery[service.FeedFilter](r.URL.Query())
	if err != nil {
		return err
	}
	selection, err := s.service.Bulk.Remember(r.Context(), ids)
	if err != nil {
		return err
	}
	title := "Change " + words.Count(len(ids), "feed")
	return s.render(w, r, "bulk", page{Title: title, Section: "feeds", Problem: service.ProblemOf(refusal), Asks: true, Body: struct {
		settingsForm
		Query                  service.FeedFilter
		Selection, Asked, Back string
	}{s.settingsForm(r.PostForm, refusal), query, selection, "?" + r.URL.RawQuery, localPath(r.PostForm.Get("back"), "/admin/feeds?"+r.URL.RawQuery)}})
}

func (s bulkPages) submitBulk(w http.ResponseWriter, r *http.Request) error {
	patch, err := s.readPatch(r.PostForm)
	if err != nil {
		return s.showBulk(w, r, blame(err, url.Values{}, r.PostForm, func(trial url.Values) error {
			_, err := s.readPatch(trial)
			return err
		}))
	}
	ids, err := s.chosenIDs(r)
	if err != nil {
		return err
	}
	if retention := strings.TrimSpace(r.PostForm.Get("retention")); retention != "" && !strings.EqualFold(retention, "forever") {
		ask := page{Title: "Limit the history of " + words.Count(len(ids), "feed") + "?", Section: "feeds"}
		q := question{
			Consequence: "With “" + retention + "”, any older entries are deleted from their history and their views’. This cannot be undone.",
			Button:      "Apply", Back: localPath(r.PostForm.Get("back"), "/admin/feeds?"+r.URL.RawQuery),
		}
		if sure, err := s.confirmed(w, r, ask, q); !sure {
			return err
		}
	}
	id, err := s.service.Bulk.Begin(r.Context(), ids, patch)
	if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/bulk/"+id, "")
}

func (s bulkPages) bulkProgressPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.service.Bulk.Get(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	titles := map[string]string{}
	for _, skip := range view.Skips {
		if feed, err := s.service.Feeds.Stored(r.Context(), skip.FeedID); err == nil {
			titles[skip.FeedID] = feed.Title()
		}
	}
	return s.render(w, r, "bulk_progress", page{Title: "Changing feeds", Section: "feeds", Busy: view.Finished.IsZero(), Body: struct {
		service.BulkChange
		Titles map[string]string
	}{view, titles}})
}
