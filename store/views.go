package store

import (
	"context"

	"feedweir/store/internal/history"
	"feedweir/store/internal/model"
	"feedweir/store/internal/query"
	"feedweir/store/internal/views"
)

// A View, the query that it chooses entries by, and the search of history.
type (
	View      = views.View
	ViewError = views.Error
	Preview   = views.Preview
	Verdict   = views.Verdict

	Query      = query.Query
	QueryError = query.Error

	Selection  = history.Selection
	Found      = history.Found
	FoundEntry = history.FoundEntry
)

// Their limits.
const (
	MaxQueryLength   = query.MaxLength
	MaxViewSources   = views.MaxSources
	MaxViewLimit     = views.MaxLimit
	DefaultViewLimit = views.DefaultLimit
)

// ErrBadPage means that a Selection's Page is not the Next of an earlier call.
var ErrBadPage = history.ErrBadPage

// ParseQuery reads a query. It returns nil, which keeps every entry, for a blank one. Every error is a *QueryError.
func ParseQuery(text string) (*Query, error) { return query.Parse(text) }

// IsView reports whether an id is a view's.
func IsView(id string) bool { return model.IsView(id) }

// NoteVisits records that feeds were read just now, and wakes those that were idle. To read a view is to read its sources.
func (s *Store) NoteVisits(ctx context.Context, visits []Visit) error {
	if err := s.catalogRoom.NoteVisits(ctx, visits); err != nil {
		return err
	}
	return views.VisitSources(ctx, s.viewsRoom, visits)
}
