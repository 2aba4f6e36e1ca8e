package web

import (
	"net/http"
	"time"
)

func (s *Server) backup(w http.ResponseWriter, r *http.Request) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", `attachment; filename="feedweir-`+s.store.Now().Format(time.DateOnly)+`.backup"`)
	if r.Method == http.MethodHead {
		return nil
	}
	out := &patientWriter{to: w}
	err := s.store.Backup(r.Context(), out)
	if err != nil && out.began {
		// It is too late for a status. A broken connection keeps the part from passing for the whole.
		s.logFailure(r, err)
		panic(http.ErrAbortHandler)
	}
	return err
}

// A patientWriter lets a long reply take any time, so long as it keeps moving.
type patientWriter struct {
	to    http.ResponseWriter
	began bool
}

func (w *patientWriter) Write(p []byte) (int, error) {
	allowTime(w.to, time.Minute)
	w.began = true
	return w.to.Write(p)
}
