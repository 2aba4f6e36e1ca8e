package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/mux"

	"feedweir/store/feeds/bulk"
)

// defaultWord takes a setting away, in a form where an empty field leaves it as it is.
const defaultWord = "default"

// readPatch reads the form for changing many feeds.
func (s *Server) readPatch(form url.Values) (bulk.Patch, error) {
	text := func(field string) *string {
		switch typed := strings.TrimSpace(form.Get(field)); {
		case typed == "":
			return nil
		case strings.EqualFold(typed, defaultWord):
			return new("")
		default:
			return &typed
		}
	}
	choice := func(field string) *bool {
		if form.Get(field) == "" {
			return nil
		}
		return new(form.Get(field) == "yes")
	}
	folder := func(field string) []string {
		if typed := strings.TrimSpace(form.Get(field)); typed != "" {
			return strings.Split(typed, folderJoint)
		}
		return nil
	}
	view := patchView{
		Strategy: text("strategy"), UserAgent: text("user_agent"), Proxy: text("proxy"),
		Urgent: choice("urgent"), Paused: choice("paused"), HTTP1: choice("http1"),
		AddFolder: folder("add_folder"), RemoveFolder: folder("remove_folder"),
	}
	var minErr, maxErr error
	view.MinInterval, minErr = optionalInterval(text("min_interval"))
	view.MaxInterval, maxErr = optionalInterval(text("max_interval"))
	if err := cmp.Or(minErr, maxErr); err != nil {
		return bulk.Patch{}, err
	}
	return s.checkPatch(view)
}

func optionalInterval(typed *string) (*interval, error) {
	if typed == nil {
		return nil, nil
	}
	length := new(interval)
	return length, length.UnmarshalText([]byte(*typed))
}

// chosenIDs returns the feeds that were ticked, or else all that the query matches.
func (s *Server) chosenIDs(r *http.Request) ([]string, error) {
	if ticked := r.PostForm["id"]; len(ticked) > 0 {
		return ticked, nil
	}
	return s.matchingIDs(r.Context(), r.URL.Query())
}

func (s *Server) bulkPage(w http.ResponseWriter, r *http.Request) error {
	return s.showBulk(w, r, nil)
}

func (s *Server) showBulk(w http.ResponseWriter, r *http.Request, refusal error) error {
	ids, err := s.chosenIDs(r)
	if err != nil {
		return err
	}
	query, err := readFeedQuery(r.URL.Query())
	if err != nil {
		return err
	}
	title := "Change " + count(len(ids), "feed")
	return s.render(w, r, "bulk", page{Title: title, Section: "feeds", Problem: problemOf(refusal), Asks: true, Body: struct {
		settingsForm
		Query       feedQuery
		Asked, Back string
	}{s.settingsForm(r.PostForm, refusal), query, "?" + r.URL.RawQuery, localPath(r.PostForm.Get("back"), "/admin/feeds?"+r.URL.RawQuery)}})
}

func (s *Server) submitBulk(w http.ResponseWriter, r *http.Request) error {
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
	id, err := s.beginBulk(r.Context(), ids, patch)
	if err != nil {
		return err
	}
	return s.redirect(w, r, "/admin/bulk/"+id, "")
}

func (s *Server) bulkProgressPage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.describeBulk(r.Context(), mux.Vars(r)["id"])
	if err != nil {
		return err
	}
	titles := map[string]string{}
	for _, skip := range view.Skips {
		if feed, err := s.store.Feeds.Get(r.Context(), skip.FeedID); err == nil {
			titles[skip.FeedID] = titleOf(&feed)
		}
	}
	return s.render(w, r, "bulk_progress", page{Title: "Changing feeds", Section: "feeds", Busy: view.Finished.IsZero(), Body: struct {
		bulkView
		Titles map[string]string
	}{view, titles}})
}
