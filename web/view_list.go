package web

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// A viewList is one page of the views that a search finds, in the order of their names.
type viewList struct {
	paging
	Views  []viewSummary `json:"views"`
	Search string        `json:"-"`
}

func (s *Server) listViews(r *http.Request) (list viewList, err error) {
	if list.paging, err = readPaging(r); err != nil {
		return list, err
	}
	list.Search, list.Views = r.URL.Query().Get("q"), []viewSummary{}
	ids, err := s.findViews(r, list.Search)
	if err != nil {
		return list, err
	}
	for _, key := range cut(&list.paging, ids) {
		var summary viewSummary
		view, err := s.store.Views.Get(r.Context(), key.id)
		if err == nil {
			summary, err = s.summariseView(r, &view)
		}
		if err == nil {
			list.Views = append(list.Views, summary)
		} else if !errors.Is(err, db.ErrNotFound) {
			return list, err
		}
	}
	return list, nil
}

// findViews looks for words of a view's name, query and folders, or for its id or address.
func (s *Server) findViews(r *http.Request, search string) (keys []sortKey, _ error) {
	words := strings.Fields(listing.Fold(search))
	if len(words) > maxSearchWords {
		return nil, invalid("a search may have at most %d words", maxSearchWords)
	}
	for view, err := range s.store.Views.All(r.Context()) {
		if err != nil {
			return nil, err
		}
		text := listing.Fold(strings.Join(append(slices.Concat(view.Folders...), view.Name, view.Query), "\n"))
		if !slices.ContainsFunc(words, func(word string) bool {
			return !strings.Contains(text, word) && !strings.Contains(word, feeds.LogID(view.ID))
		}) {
			keys = append(keys, sortKey{title: listing.SortKey(view.Name), id: view.ID})
		}
	}
	slices.SortFunc(keys, sortKey.compare)
	return keys, nil
}

func (s *Server) getViews(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listViews(r)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, list)
}

func (s *Server) viewsPage(w http.ResponseWriter, r *http.Request) error {
	list, err := s.listViews(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "views", page{Title: "Views", Section: "views", Body: struct {
		viewList
		Starts []startingPoint
	}{list, startingPoints()}})
}
