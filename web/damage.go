package web

import (
	"context"

	"feedweir/store/feeds"
)

// A damageView names a stored record that cannot be read.
type damageView struct {
	Table string `json:"table"`
	// Key is only the start of the record's key, as the log gives it.
	Key string `json:"key"`
	// FeedID is set if the record is a feed's own, which can then be removed.
	FeedID string `json:"feed_id,omitempty"`
}

func (s *Server) listDamage(ctx context.Context) ([]damageView, error) {
	records, err := s.store.Damaged(ctx)
	views := []damageView{}
	for _, record := range records {
		view := damageView{Table: record.Table, Key: feeds.LogID(record.Key)}
		switch record.Table {
		case "feeds":
			view.FeedID = record.Key
		case "hosts":
			view.Key = record.Key
		}
		views = append(views, view)
	}
	return views, err
}
