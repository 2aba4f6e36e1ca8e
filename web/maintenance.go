package web

import (
	"errors"
	"net/http"
	"time"
)

type maintenanceView struct {
	Running    bool       `json:"running"`
	StoreBytes int64      `json:"store_bytes"`
	CacheBytes int64      `json:"cache_bytes"`
	Feeds      int        `json:"feeds"`
	Last       *sweepView `json:"last,omitempty"`
}

type sweepView struct {
	At            time.Time `json:"at"`
	Entries       int       `json:"entries"`
	Subscriptions int       `json:"subscriptions"`
	Strays        int       `json:"strays"`
	Other         int       `json:"other"`
	BytesBefore   int64     `json:"bytes_before"`
	BytesAfter    int64     `json:"bytes_after"`
	Error         string    `json:"error,omitempty"`
}

func (s *Server) viewMaintenance(r *http.Request) (maintenanceView, error) {
	view := maintenanceView{Running: s.parts.Maintenance.Running(), CacheBytes: s.parts.Proxy.CacheBytes(), Last: s.lastSweep()}
	var sizeErr, countErr error
	view.StoreBytes, sizeErr = s.store.Size(r.Context())
	view.Feeds, countErr = s.store.Feeds.Count(r.Context())
	return view, errors.Join(sizeErr, countErr)
}

func (s *Server) lastSweep() *sweepView {
	at, sweep, err := s.parts.Maintenance.Last()
	if at.IsZero() {
		return nil
	}
	view := &sweepView{at, sweep.Entries, sweep.Subscriptions, sweep.Strays, sweep.Other, sweep.BytesBefore, sweep.BytesAfter, ""}
	if err != nil {
		view.Error = err.Error()
	}
	return view
}

func (s *Server) getMaintenance(w http.ResponseWriter, r *http.Request) error {
	return s.writeMaintenance(w, r, http.StatusOK)
}

func (s *Server) postMaintenance(w http.ResponseWriter, r *http.Request) error {
	if !s.parts.Maintenance.Start() {
		return &problem{http.StatusConflict, "maintenance is running already"}
	}
	return s.writeMaintenance(w, r, http.StatusAccepted)
}

func (s *Server) writeMaintenance(w http.ResponseWriter, r *http.Request, status int) error {
	view, err := s.viewMaintenance(r)
	if err != nil {
		return err
	}
	return writeJSON(w, status, view)
}

func (s *Server) maintenancePage(w http.ResponseWriter, r *http.Request) error {
	view, err := s.viewMaintenance(r)
	if err != nil {
		return err
	}
	setup, err := s.checkSetup(r)
	if err != nil {
		return err
	}
	return s.render(w, r, "maintenance", page{Title: "Maintenance", Section: "maintenance", Busy: view.Running, Body: struct {
		maintenanceView
		Setup setupView
	}{view, setup}})
}

func (s *Server) submitMaintenance(w http.ResponseWriter, r *http.Request) error {
	s.parts.Maintenance.Start() // the page shows it running either way
	return s.redirect(w, r, "/admin/maintenance", "")
}
