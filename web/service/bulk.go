package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"reflect"
	"slices"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/feeds/bulk"
)

// BulkService changes the settings of many feeds at once.
type BulkService struct{ *Service }

// A BulkPatch is a change to many feeds. What it leaves out stays as each feed has it.
type BulkPatch struct {
	// Settings has the new values of some BulkSettings, by their names in JSON.
	Settings                map[string]json.RawMessage
	AddFolder, RemoveFolder []string
}

// BulkSettings returns the fields of Settings that can be changed for many feeds at once, by their names in JSON.
func BulkSettings() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Settings]()) {
		if field.Tag.Get("bulk") == "true" {
			fields[field.Tag.Get("json")] = field
		}
	}
	return fields
}

// Check refuses what would be wrong for any feed.
func (s *BulkService) Check(v BulkPatch) (bulk.Patch, error) {
	if len(v.Settings) == 0 && v.AddFolder == nil && v.RemoveFolder == nil {
		return bulk.Patch{}, Invalid("no change is given")
	}
	for field, folder := range map[string][]string{"add_folder": v.AddFolder, "remove_folder": v.RemoveFolder} {
		if folder == nil {
			continue
		}
		if err := checkFolder(folder); err != nil {
			return bulk.Patch{}, AtField(field, err)
		}
	}
	allowed := BulkSettings()
	for name := range v.Settings {
		if _, ok := allowed[name]; !ok {
			return bulk.Patch{}, Invalid("the request cannot be read: unknown field %.40q", name)
		}
	}
	settings, err := json.Marshal(v.Settings)
	if err != nil {
		return bulk.Patch{}, fmt.Errorf("encode a bulk change: %w", err)
	}
	patch := bulk.Patch{Settings: settings, AddFolder: feeds.CleanFolder(v.AddFolder), RemoveFolder: feeds.CleanFolder(v.RemoveFolder)}
	var blank feeds.Settings
	patch.Apply(&blank)
	if err := editByJSON(&blank, settings); err != nil {
		return patch, err
	}
	return patch, s.Feeds.checkSettings(blank)
}

func editByJSON(settings *feeds.Settings, change []byte) error {
	view := SettingsOf(*settings)
	if err := DecodeJSON(change, &view); err != nil {
		return err
	}
	return view.applyTo(settings)
}

// A BulkChange is the progress of a change to many feeds.
type BulkChange struct {
	ID        string    `json:"id"`
	Began     time.Time `json:"began"`
	Finished  time.Time `json:"finished,omitzero"`
	Items     int       `json:"feeds"`
	Done      int       `json:"done"`
	Changed   int       `json:"changed"`
	Unchanged int       `json:"unchanged"`
	Skipped   int       `json:"skipped"`
	// Skips are the first few.
	Skips []BulkSkip `json:"skips" doc:"The first 100."`
}

// BulkSkip is a feed that could not take a change.
type BulkSkip struct {
	FeedID string `json:"feed_id"`
	Cause  string `json:"cause"`
}

// Get returns the progress of a change.
func (s *BulkService) Get(ctx context.Context, id string) (BulkChange, error) {
	job, err := s.store.Bulk.BulkChange(ctx, id)
	view := BulkChange{job.ID, job.Began, job.Finished, job.Items, job.Done, job.Changed, job.Done - job.Changed - job.Skipped, job.Skipped, []BulkSkip{}}
	for _, skip := range job.Skips {
		view.Skips = append(view.Skips, BulkSkip(skip))
	}
	return view, err
}

// MatchingIDs returns the feeds of every page of a list.
func (s *BulkService) MatchingIDs(ctx context.Context, filter FeedFilter) (ids []string, _ error) {
	q, err := readFeedQuery(filter, "title") // any order will do, and this is the cheapest
	if err != nil {
		return nil, err
	}
	if slices.Contains(q.words, "") {
		return nil, Invalid("a word of the search has only accents, which searches ignore")
	}
	found, err := s.Search.findFeeds(ctx, &q, math.MaxInt)
	return found.first, err
}

// Remember stores the feeds that a form has counted, so that it changes just those.
func (s *BulkService) Remember(ctx context.Context, ids []string) (selection string, _ error) {
	return s.store.Bulk.Select(ctx, ids)
}

// Remembered is the inverse of Remember.
func (s *BulkService) Remembered(ctx context.Context, selection string) ([]string, error) {
	ids, err := s.store.Bulk.Selected(ctx, selection)
	if errors.Is(err, bulk.ErrSelectionExpired) {
		return nil, &Problem{Status: http.StatusConflict, Detail: err.Error()}
	}
	return ids, err
}

// Begin returns once the change is stored: a kill after that only delays it.
func (s *BulkService) Begin(ctx context.Context, ids []string, patch bulk.Patch) (id string, _ error) {
	job, err := s.store.Bulk.BeginBulkChange(ctx, ids, patch)
	if err != nil {
		return "", err
	}
	s.log.Info("changing feeds in bulk", "feeds", len(ids))
	s.awaitJob(bulk.Topic, func() bool {
		now, err := s.store.Bulk.BulkChange(ctx, job.ID)
		return err != nil || !now.Finished.IsZero()
	})
	return job.ID, nil
}

func (s *BulkService) finish(ctx context.Context) error {
	return s.store.Bulk.FinishBulkChanges(ctx, bulk.Rules{Check: s.Feeds.checkSettings, Edit: editByJSON, Planner: s.parts.Poller.Plan})
}
