package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/proxy"
	"feedweir/store"
	"feedweir/websub"
)

// routes sends each request to its package, with the public URL's path taken off.
func (d *daemon) routes() http.Handler {
	router := mux.NewRouter().SkipClean(true)
	router.HandleFunc("/healthz", healthz).Methods(http.MethodGet, http.MethodHead)
	router.HandleFunc("/readyz", d.readyz).Methods(http.MethodGet, http.MethodHead)
	if d.websub != nil {
		router.Handle(websub.HubPath, d.websub)
		router.PathPrefix(websub.CallbackPath).Handler(d.websub)
	}

	prefix := d.flags.PublicURL.prefix()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if prefix != "" {
			r = withoutPrefix(r, prefix)
		}
		// Feeds go ahead of the router, which costs more than serving one.
		if proxy.Serves(r.URL.Path) {
			d.proxy.ServeHTTP(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	})
}

// withoutPrefix strips the prefix unless the front server has. The prefix may
// itself look like a route, such as /feed, so what decides is what follows it.
func withoutPrefix(r *http.Request, prefix string) *http.Request {
	rest, ok := strings.CutPrefix(r.RequestURI, prefix)
	if !ok || (rest != "" && rest[0] != '/' && rest[0] != '?') {
		return r
	}
	if !startsWithRoute(rest) && startsWithRoute(r.RequestURI) && rest != "" && rest != "/" {
		return r
	}
	if !strings.HasPrefix(rest, "/") {
		rest = "/" + rest
	}
	target, err := url.ParseRequestURI(rest)
	if err != nil {
		return r
	}
	stripped := *r
	stripped.URL, stripped.RequestURI = target, rest
	return &stripped
}

func startsWithRoute(target string) bool {
	first, ok := strings.CutPrefix(target, "/")
	if end := strings.IndexAny(first, "/?"); end >= 0 {
		first = first[:end]
	}
	return ok && slices.Contains([]string{"feed", "f", "k", "hub", "websub", "admin", "api", "metrics", "healthz", "readyz"}, first)
}

func healthz(w http.ResponseWriter, _ *http.Request) { answerProbe(w, http.StatusOK, "ok") }

func (d *daemon) readyz(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if err := d.store.Ping(ctx); err != nil {
		answerProbe(w, http.StatusServiceUnavailable, "the store does not answer")
		return
	}
	// A node with a full disk still serves, so it must stay in its balancer's rotation.
	if d.store.Writable() != nil {
		answerProbe(w, http.StatusOK, "ready, but not writing: "+store.ErrDiskFull.Error())
		return
	}
	answerProbe(w, http.StatusOK, "ready")
}

func answerProbe(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}
