package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gorilla/mux"

	"feedweir/store/accounts"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

const (
	jsonType = "application/json"
	// longTime is the timeout of a call that may have to change many feeds, or wait for another server.
	longTime = 5 * time.Minute
)

// An operation says what a handler's types do not.
type operation struct {
	id, summary string
	// status is that of success: 200 unless set, or 204 if the reply is none.
	status int
	// otherStatus is one that the handler may set instead.
	otherStatus int
	// consumes and produces list the media types of bodies that are not JSON.
	consumes, produces []string
	// timeout replaces the connection's usual deadline.
	timeout time.Duration
	// inTurn is for a handler that holds something of every feed in memory.
	inTurn bool
	// keyScope makes it an operation for keys with that scope, and for nobody else.
	keyScope accounts.Scopes
	// ownGuard says that the handler checks credentials itself. All others need the admin password.
	ownGuard bool
}

// An endpoint is an operation at a path, with its handler and that one's types.
type endpoint struct {
	operation
	method, path       string
	query, body, reply reflect.Type
	handle             httpio.Handler
}

// none stands for a query, a body or a reply that an endpoint does not have.
type none struct{}

// A call is a request that has been read. Query is filled in by its form tags, and Body from JSON.
type call[Query, Body any] struct {
	Query Query
	Body  Body

	w      http.ResponseWriter
	r      *http.Request
	status int // of the reply
}

// A bareCall has nothing but its path.
type bareCall = call[none, none]

// path returns a parameter of the path.
func (c *call[Query, Body]) path(name string) string { return mux.Vars(c.r)[name] }

// typed returns an endpoint that takes and gives JSON. The pattern is like "GET /api/v1/keys".
func typed[Query, Body, Reply any](pattern string, op operation, do func(context.Context, *call[Query, Body]) (Reply, error)) endpoint {
	if is[Reply, none]() {
		op.status = http.StatusNoContent
	}
	e := raw[Query, Reply](pattern, op, func(w http.ResponseWriter, r *http.Request) error {
		c := &call[Query, Body]{w: w, r: r, status: cmp.Or(op.status, http.StatusOK)}
		if err := c.read(); err != nil {
			return err
		}
		if op.timeout > 0 {
			httpio.AllowTime(w, op.timeout)
		}
		reply, err := do(r.Context(), c)
		if err != nil {
			return err
		}
		return writeJSON(w, c.status, reply)
	})
	e.body = reflect.TypeFor[Body]()
	return e
}

// raw returns an endpoint whose handler does its own reading and writing. The types only describe it.
func raw[Query, Reply any](pattern string, op operation, handle httpio.Handler) endpoint {
	method, path, _ := strings.Cut(pattern, " ")
	return endpoint{op, method, path, reflect.TypeFor[Query](), reflect.TypeFor[none](), reflect.TypeFor[Reply](), handle}
}

func is[A, B any]() bool { return reflect.TypeFor[A]() == reflect.TypeFor[B]() }

// read takes the body for JSON whatever its Content-Type, as curl -d calls it a form.
func (c *call[Query, Body]) read() (err error) {
	c.Query, err = httpio.ReadQuery[Query](c.r.URL.Query())
	if err != nil || is[Body, none]() {
		return err
	}
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, httpio.MaxBody))
	if err != nil {
		return service.Unreadable(err)
	}
	return service.DecodeJSON(body, &c.Body)
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) error {
	if status == http.StatusNoContent {
		w.WriteHeader(status)
		return nil
	}
	body, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode the reply: %w", err)
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // it fails only if the client has left
	return nil
}

// A patch is the body of a PATCH: some members of a T, to be written over one.
type patch[T any] struct{ members []byte }

func (p *patch[T]) UnmarshalJSON(text []byte) error {
	p.members = slices.Clone(text)
	return nil
}

func (p patch[T]) applyTo(value *T) error { return service.DecodeJSON(p.members, value) }

// given returns the members by their names.
func (p patch[T]) given() (members map[string]json.RawMessage, _ error) {
	err := service.DecodeJSON(p.members, &members)
	return members, err
}

// Schema is that of T.
func (patch[T]) Schema(r huma.Registry) *huma.Schema { return r.Schema(reflect.TypeFor[T](), true, "") }
