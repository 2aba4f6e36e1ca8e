package web

import (
	"net/http"
	"time"
)

// turnTime covers the wait and the work, which at a million feeds can outlast an ordinary request's deadline.
const turnTime = 30 * time.Minute

// inTurn is for handlers that hold something of every feed in memory. Only one of them runs at a time.
func (s *Server) inTurn(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		allowTime(w, turnTime)
		if err := s.turn.Acquire(r.Context(), 1); err != nil {
			return err
		}
		defer s.turn.Release(1)
		return handle(w, r)
	}
}
