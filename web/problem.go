package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/web/internal/access"
)

// maxForm bounds every request body but a list of feeds.
const maxForm = 1 << 20

// A problem is an error whose text is safe to show.
type problem struct {
	status int
	detail string
}

func (p *problem) Error() string { return p.detail }

func invalid(format string, args ...any) error {
	return &problem{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// problemOf returns what the client may be told of an error, or nil if it is our own fault.
func problemOf(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	if failure, ok := errors.AsType[*feeds.Failure](err); ok {
		return &problem{http.StatusBadGateway, failure.Message}
	}
	if duplicate, ok := errors.AsType[*catalog.DuplicateError](err); ok {
		return &problem{http.StatusConflict, err.Error() + "; its id begins with " + feeds.LogID(duplicate.FeedID)}
	}
	if throttled, ok := errors.AsType[*access.Throttled](err); ok {
		return &problem{http.StatusTooManyRequests, throttled.Error()}
	}
	for _, known := range []struct {
		err    error
		status int
	}{
		{access.ErrWrong, http.StatusUnauthorized},
		{feeds.ErrBadAddress, http.StatusBadRequest},
		{catalog.ErrFull, http.StatusForbidden},
		{store.ErrDiskFull, http.StatusInsufficientStorage},
		{catalog.ErrDuplicate, http.StatusConflict},
		{store.ErrLost, http.StatusConflict},
		{catalog.ErrCannotMerge, http.StatusConflict},
	} {
		if errors.Is(err, known.err) {
			return &problem{known.status, err.Error()}
		}
	}
	if errors.Is(err, db.ErrDamaged) {
		return &problem{http.StatusInternalServerError, "its stored record is damaged; the overview lists it, and what can be done"}
	}
	if errors.Is(err, db.ErrNotFound) {
		return &problem{http.StatusNotFound, "it does not exist, or has been removed"}
	}
	return nil
}

// answer is the one place where an error becomes a reply.
func (s *Server) answer(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		if s.origins.Check(r) != nil {
			err = &problem{http.StatusForbidden, "the request came from another site's page"}
		} else if err = handle(w, r); err == nil {
			return
		}
		p := problemOf(err)
		if p == nil {
			p = &problem{http.StatusInternalServerError, "something went wrong; the log has the cause under " + s.logFailure(r, err)}
		}
		sayWhenToRetry(w, err)
		w.Header().Del("Content-Disposition")
		if isAPI(r) {
			writeProblem(w, p)
		} else if s.render(w, r, "error", errorPage(r, p)) != nil {
			http.Error(w, p.detail, p.status)
		}
	})
}

func sayWhenToRetry(w http.ResponseWriter, err error) {
	if throttled, ok := errors.AsType[*access.Throttled](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(throttled.Seconds()))
	}
}

// errorPage offers to send a form again, if it failed through no fault of its own.
func errorPage(r *http.Request, p *problem) page {
	var again struct {
		Action string
		Fields url.Values
	}
	if p.status >= http.StatusInternalServerError && r.PostForm.Has(onceField) && len(filesOf(r)) == 0 {
		again.Action, again.Fields = r.URL.RequestURI(), r.PostForm
	}
	return page{Title: http.StatusText(p.status), Problem: p, Body: again}
}

// logFailure returns an id by which to find the record. It logs the route and
// not the path, as a feed's id is the right to read it.
func (s *Server) logFailure(r *http.Request, err error) (id string) {
	id = strings.ToLower(rand.Text()[:8])
	if route := mux.CurrentRoute(r); route != nil && !errors.Is(r.Context().Err(), context.Canceled) {
		path, _ := route.GetPathTemplate()
		s.log.Error("an operator's request failed", "request", id, "method", r.Method, "route", path, "error", err)
	}
	return id
}

// writeProblem follows RFC 9457.
func writeProblem(w http.ResponseWriter, p *problem) {
	if p.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="feedweir"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.status)
	_ = json.NewEncoder(w).Encode(struct { // it fails only if the client has left
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{"about:blank", http.StatusText(p.status), p.status, p.detail})
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode the reply: %w", err)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // it fails only if the client has left
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxForm))
	if err != nil {
		return nil, unreadable(err)
	}
	return body, nil
}

func readJSON[T any](w http.ResponseWriter, r *http.Request) (value T, _ error) {
	body, err := readBody(w, r)
	if err == nil {
		err = decodeJSON(body, &value)
	}
	return value, err
}

// decodeJSON refuses unknown fields, so that a misspelt setting is not dropped in silence.
func decodeJSON[T any](body []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := mistyped.Field[strings.LastIndexByte(mistyped.Field, '.')+1:]
		return invalid("%s cannot be a JSON %s", cmp.Or(field, "the body"), mistyped.Value)
	}
	switch {
	case errors.Is(err, io.EOF):
		return invalid("the body is empty; send a JSON object")
	case err != nil:
		return unreadable(err)
	case decoder.More():
		return invalid("the body holds more than one JSON value")
	}
	return nil
}

func unreadable(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &problem{http.StatusRequestEntityTooLarge, "the request is larger than " + byteSize(tooLarge.Limit)}
	}
	return invalid("the request cannot be read: %s", strings.TrimPrefix(err.Error(), "json: "))
}

// allowTime moves the connection's deadlines for a request that takes longer than most.
func allowTime(w http.ResponseWriter, length time.Duration) {
	// A writer that cannot set deadlines has none to move.
	control, deadline := http.NewResponseController(w), time.Now().Add(length)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline)
}
