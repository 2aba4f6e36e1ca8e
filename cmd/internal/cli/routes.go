package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/cmd/internal/fastpath"
	"feedweir/proxy"
	"feedweir/store"
	"feedweir/websub"
)

// server serves feeds on the fast path, and all else through net/http.
func (d *daemon) server() *fastpath.Server {
	prefix := d.flags.PublicURL.prefix()
	return &fastpath.Server{
		Main: &http.Server{
			Handler:           d.routes(prefix),
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
			MaxHeaderBytes: 32 << 10,
			ErrorLog:       slog.NewLogLogger(d.log.Handler(), slog.LevelWarn),
		},
		MaxConns: connectionBudget(),
		Takes:    func(r *http.Request) bool { return proxy.Serves(withoutPrefix(r, prefix).URL.Path) },
	}
}

// routes sends each request to its package, with the public URL's path taken off.
func (d *daemon) routes(prefix string) http.Handler {
	router := mux.NewRouter().SkipClean(true)
	router.HandleFunc("/healthz", healthz).Methods(http.MethodGet, http.MethodHead)
	router.HandleFunc("/readyz", d.readyz).Methods(http.MethodGet, http.MethodHead)
	if d.websub != nil {
		router.Handle(websub.HubPath, d.websub)
		router.PathPrefix(websub.CallbackPath).Handler(d.websub)
	}
	router.NotFoundHandler = d.web

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = withoutPrefix(r, prefix)
		// Feeds go ahead of the router, which costs more than serving one.
		if proxy.Serves(r.URL.Path) {
			d.proxy.ServeHTTP(w, r)
		} else {
			router.ServeHTTP(w, r)
		}
	})
}

// withoutPrefix strips the prefix unless the front server has.
func withoutPrefix(r *http.Request, prefix string) *http.Request {
	sent := r.RequestURI
	if r.URL.IsAbs() {
		sent = r.URL.RequestURI()
	}
	target := oneSlash(sent)
	// The prefix may itself look like a route, such as /feed. Then what follows it decides.
	if rest, ok := cutSegments(target, prefix); ok && (!isRoute(target) || isRoute(rest)) {
		target = rest
	}
	if target == sent {
		return r
	}
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return r
	}
	stripped := *r
	stripped.URL = parsed
	stripped.RequestURI = target
	return &stripped
}

// oneSlash undoes the doubled slash of a front that strips "/feeds" and adds "/".
func oneSlash(target string) string {
	for strings.HasPrefix(target, "//") {
		target = target[1:]
	}
	return target
}

// cutSegments cuts a path from the start of a target, however either is escaped.
func cutSegments(target, path string) (rest string, ok bool) {
	for path != "" {
		var want, got string
		want, path = firstSegment(path)
		got, target = firstSegment(target)
		if got != want && !sameUnescaped(got, want) {
			return "", false
		}
	}
	if target == "" || target[0] == '?' {
		target = "/" + target
	}
	return oneSlash(target), true
}

func sameUnescaped(a, b string) bool {
	a, errA := url.PathUnescape(a)
	b, errB := url.PathUnescape(b)
	return errA == nil && errB == nil && a == b
}

func firstSegment(target string) (segment, rest string) {
	target, ok := strings.CutPrefix(target, "/")
	if !ok {
		return "", target
	}
	if end := strings.IndexAny(target, "/?"); end >= 0 {
		return target[:end], target[end:]
	}
	return target, ""
}

// isRoute reports whether a target has the shape of one of our routes.
func isRoute(target string) bool {
	first, rest := firstSegment(target)
	switch first {
	case "admin":
		return true
	case "feed", "f", "k", "websub", "api":
		return len(rest) > 1
	case "hub", "metrics", "healthz", "readyz":
		return !strings.HasPrefix(rest, "/")
	default:
		return false
	}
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
