package store

import (
	"context"

	"feedweir/store/feeds/catalog"
	"feedweir/store/views"
)

// NoteVisits records that feeds were read just now, and wakes those that were idle. To read a view is to read its sources.
func (s *Store) NoteVisits(ctx context.Context, visits []catalog.Visit) error {
	if err := s.Feeds.NoteVisits(ctx, visits); err != nil {
		return err
	}
	return views.VisitSources(ctx, s.Views, visits)
}
