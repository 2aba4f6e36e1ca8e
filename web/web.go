// Package web is the operator's side. It mounts the JSON API (package api) and
// the pages (package admin), which are both thin callers of package service.
package web

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"feedweir/store"

	"github.com/gorilla/mux"

	"feedweir/web/admin"
	"feedweir/web/api"
	"feedweir/web/service"
)

const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config is how the daemon is set up.
type Config = service.Config

// Parts are the rest of the daemon.
type Parts struct {
	Store       *store.Store
	Poller      service.Poller
	Proxy       service.Proxy
	Front       Front
	Maintenance service.Maintainer
	Webhooks    service.WebhookSender
	FullText    service.ArticleFetcher
}

// A Front sees through a trusted reverse proxy.
type Front interface {
	Client(*http.Request) netip.Addr
	// Origin is the scheme and host by which the request reached us.
	Origin(*http.Request) string
}

// A Server answers /, /admin, /api, /metrics and /status.
type Server struct {
	service *service.Service
	api     *api.API
	site    *admin.Site
	front   Front
	origins *http.CrossOriginProtection
	router  *mux.Router
}

// New returns a server. Nobody can log in before SetPassword, and imports wait for Run.
func New(parts Parts, config Config) (*Server, error) {
	actions, err := service.New(service.Parts{
		Store: parts.Store, Poller: parts.Poller, Proxy: parts.Proxy, Maintenance: parts.Maintenance, Webhooks: parts.Webhooks,
		FullText: parts.FullText,
	}, config)
	if err != nil {
		return nil, err
	}
	s := &Server{service: actions, api: api.New(actions), site: admin.New(actions), front: parts.Front, origins: http.NewCrossOriginProtection()}
	if public, err := url.Parse(config.PublicURL); err == nil && config.PublicURL != "" {
		// A front that rewrites Host would otherwise make every form look foreign.
		if err := s.origins.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			return nil, fmt.Errorf("read the public URL: %w", err)
		}
	}
	s.router = s.newRouter()
	return s, nil
}

// SetPassword makes wanted the admin password, which ends all logins if it is a
// change. With an empty one it keeps the stored password, or if there is none
// makes one, and returns it this once.
func (s *Server) SetPassword(ctx context.Context, wanted string) (made string, err error) {
	return s.service.Logins.SetPassword(ctx, wanted)
}

// Run works on imports and bulk changes until the context ends.
func (s *Server) Run(ctx context.Context) { s.service.Run(ctx) }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin") // a page's address holds a feed's id
	header.Set("Cache-Control", "no-store")
	caller := service.Caller{Origin: s.front.Origin(r), Client: s.front.Client(r), Forwarded: forwarded(r)}
	s.router.ServeHTTP(w, r.WithContext(service.WithCaller(r.Context(), caller)))
}

func forwarded(r *http.Request) bool {
	names := []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"}
	return slices.ContainsFunc(names, func(name string) bool { return r.Header.Get(name) != "" })
}
