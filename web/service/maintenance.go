package service

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// MaintenanceService runs clean-ups and backups.
type MaintenanceService struct{ *Service }

// Maintenance has the store's sizes, and its last clean-up.
type Maintenance struct {
	Running    bool     `json:"running"`
	StoreBytes int64    `json:"store_bytes"`
	CacheBytes int64    `json:"cache_bytes"`
	Feeds      int      `json:"feeds"`
	Last       *Sweep   `json:"last,omitempty" doc:"This process's last pass, with what it deleted."`
	Backups    *Backups `json:"backups,omitempty" doc:"Those that each pass makes. It is left out if none are made."`
}

// Backups are those that the daemon makes by itself.
type Backups struct {
	Dir         string    `json:"dir"` // empty if none are made
	Keep        int       `json:"keep"`
	BesideStore bool      `json:"beside_store" doc:"They are in the store's own folder, and so would be lost with its disk."`
	Newest      time.Time `json:"newest,omitzero"`
}

// Sweep is what one clean-up deleted.
type Sweep struct {
	At            time.Time `json:"at"`
	Entries       int       `json:"entries"`
	Subscriptions int       `json:"subscriptions"`
	Strays        int       `json:"strays"`
	Other         int       `json:"other"`
	BytesBefore   int64     `json:"bytes_before"`
	BytesAfter    int64     `json:"bytes_after"`
	Error         string    `json:"error,omitempty"`
}

// Get returns the sizes, and this process's last clean-up.
func (s *MaintenanceService) Get(ctx context.Context) (Maintenance, error) {
	view := Maintenance{Running: s.parts.Maintenance.Running(), CacheBytes: s.parts.Proxy.CacheBytes(), Last: s.lastSweep()}
	if s.Config.Backups != nil {
		if backups := s.Config.Backups(); backups.Dir != "" {
			view.Backups = &backups
		}
	}
	var sizeErr, countErr error
	view.StoreBytes, sizeErr = s.store.Size(ctx)
	view.Feeds, countErr = s.store.Feeds.Count(ctx)
	return view, errors.Join(sizeErr, countErr)
}

func (s *MaintenanceService) lastSweep() *Sweep {
	at, sweep, err := s.parts.Maintenance.Last()
	if at.IsZero() {
		return nil
	}
	view := &Sweep{at, sweep.Entries, sweep.Subscriptions, sweep.Strays, sweep.Other, sweep.BytesBefore, sweep.BytesAfter, ""}
	if err != nil {
		view.Error = err.Error()
	}
	return view
}

// Start begins a clean-up, unless one is running.
func (s *MaintenanceService) Start() error {
	if !s.parts.Maintenance.Start() {
		return &Problem{Status: http.StatusConflict, Detail: "maintenance is running already"}
	}
	return nil
}

// Backup writes all that is stored.
func (s *MaintenanceService) Backup(ctx context.Context, w io.Writer) error {
	return s.store.Backup(ctx, w)
}
