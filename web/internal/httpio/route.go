// Package httpio has what the API and the pages both need of HTTP.
package httpio

import (
	"net/http"
	"time"

	"feedweir/web/service"
)

// A Handler leaves it to its caller to answer with an error.
type Handler func(http.ResponseWriter, *http.Request) error

// A Route is a handler, with its guard, at a path in gorilla/mux's syntax.
type Route struct {
	Method, Path string
	Handle       Handler
}

// turnTime covers the wait and the work, which at a million feeds can outlast an ordinary request's deadline.
const turnTime = 30 * time.Minute

// InTurn is for handlers that hold something of every feed in memory. Only one of them runs at a time.
func InTurn(s *service.Service, handle Handler) Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		AllowTime(w, turnTime)
		return s.InTurn(r.Context(), func() error { return handle(w, r) })
	}
}
