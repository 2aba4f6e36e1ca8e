// Package api serves the JSON API and the metrics, over package service.
//
// Each topic has a type of its own, such as keyAPI, which lists its endpoints.
// The OpenAPI document is made from their handlers' types.
package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"feedweir/store/accounts"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

// An API has the endpoints of every topic.
type API struct{ service *service.Service }

// New returns the API of a service.
func New(s *service.Service) *API { return &API{s} }

func (a *API) endpoints() []endpoint {
	return slices.Concat(
		addAPI{a}.endpoints(),
		bulkAPI{a}.endpoints(),
		duplicateAPI{a}.endpoints(),
		entryAPI{a}.endpoints(),
		eventAPI{a}.endpoints(),
		feedAPI{a}.endpoints(),
		followAPI{a}.endpoints(),
		hostAPI{a}.endpoints(),
		importAPI{a}.endpoints(),
		keyAPI{a}.endpoints(),
		listAPI{a}.endpoints(),
		maintenanceAPI{a}.endpoints(),
		openAPI{a}.endpoints(),
		overviewAPI{a}.endpoints(),
		sharingAPI{a}.endpoints(),
		viewAPI{a}.endpoints(),
		webhookAPI{a}.endpoints(),
	)
}

// Routes lists every endpoint, with its guard.
func (a *API) Routes() (routes []httpio.Route) {
	for _, e := range a.endpoints() {
		handle := e.handle
		if e.inTurn {
			handle = httpio.InTurn(a.service, handle)
		}
		if e.keyScope != 0 {
			handle = a.needKey(e.keyScope, handle)
		} else if !e.ownGuard {
			handle = a.NeedPassword(handle)
		}
		routes = append(routes, httpio.Route{Method: e.method, Path: e.path, Handle: handle})
	}
	return routes
}

// NeedPassword lets a request through only with the admin password as its bearer token.
func (a *API) NeedPassword(next httpio.Handler) httpio.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		password := bearerOf(r)
		if password == "" {
			return &service.Problem{Status: http.StatusUnauthorized, Detail: "send the admin password in the header Authorization: Bearer <password>"}
		}
		if _, err := a.service.Logins.CheckPassword(r.Context(), password); err != nil {
			return err
		}
		return next(w, r)
	}
}

type keyIDKey struct{}

// needKey lets a request through only with a key that has a scope. The handler gets its id from keyIn.
func (a *API) needKey(scope accounts.Scopes, next httpio.Handler) httpio.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		keyID, err := a.service.Keys.Admit(r.Context(), strings.TrimSpace(bearerOf(r)), scope)
		if err != nil {
			return err
		}
		return next(w, r.WithContext(context.WithValue(r.Context(), keyIDKey{}, keyID)))
	}
}

func keyIn(ctx context.Context) string { return ctx.Value(keyIDKey{}).(string) }

func bearerOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// location returns the address of something under /api/v1.
func (a *API) location(path string) string { return a.service.Prefix() + "/api/v1" + path }

const problemType = "application/problem+json"

// A problem is the body of an error, as RFC 9457 has it.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail" doc:"The cause."`
}

// WriteProblem answers with an error.
func WriteProblem(w http.ResponseWriter, p *service.Problem) {
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="feedweir"`)
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(problem{"about:blank", http.StatusText(p.Status), p.Status, p.Detail}) // it fails only if the client has left
}
