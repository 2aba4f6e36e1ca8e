package service

import (
	"context"

	"feedweir/store/feeds"
)

// A Damage names a stored record that cannot be read.
type Damage struct {
	Table string `json:"table"`
	// Key is only the start of the record's key, as the log gives it.
	Key string `json:"key"`
	// FeedID is set if the record is a feed's own, which can then be removed.
	FeedID string `json:"feed_id,omitempty"`
}

func (s *OverviewService) listDamage(ctx context.Context) ([]Damage, error) {
	records, err := s.store.Damaged(ctx)
	views := []Damage{}
	for _, record := range records {
		view := Damage{Table: record.Table, Key: feeds.LogID(record.Key)}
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
