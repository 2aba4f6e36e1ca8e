package service

import (
	"context"
	"errors"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// A ViewList is one page of the views that a search finds, in the order of their names.
type ViewList struct {
	Paging
	Views []View `json:"views"`
}

// List returns one page of the views that a search finds.
func (s *ViewService) List(ctx context.Context, request ListRequest) (list ViewList, err error) {
	list.Paging, err = request.check()
	if err != nil {
		return list, err
	}
	list.Views = []View{}
	ids, err := s.findViews(ctx, request.Search)
	if err != nil {
		return list, err
	}
	for _, key := range cut(&list.Paging, ids) {
		summary, err := s.Get(ctx, key.id)
		if err == nil {
			list.Views = append(list.Views, summary)
		} else if !errors.Is(err, db.ErrNotFound) {
			return list, err
		}
	}
	return list, nil
}

// findViews looks for words of a view's name, query and folders, or for its id or address.
func (s *ViewService) findViews(ctx context.Context, search string) (keys []sortKey, _ error) {
	words := searchWords(search)
	if len(words) > maxSearchWords {
		return nil, Invalid("a search may have at most %d words", maxSearchWords)
	}
	for view, err := range s.store.Views.All(ctx) {
		if err != nil {
			return nil, err
		}
		text := listing.Fold(strings.Join(append(slices.Concat(view.Folders...), view.Name, view.Query), "\n"))
		if !slices.ContainsFunc(words, func(word string) bool {
			return word == "" || (!strings.Contains(text, word) && !strings.Contains(word, feeds.LogID(view.ID)))
		}) {
			keys = append(keys, sortKey{title: listing.SortKey(view.Name), id: view.ID})
		}
	}
	slices.SortFunc(keys, sortKey.compare)
	return keys, nil
}
