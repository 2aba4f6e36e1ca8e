package serving

import (
	"context"
	"net/http"
	"sync"

	"feedweir/cmd/feedbench/internal/rig"
)

// Bare is the least that a net/http handler can do for the benchmark's requests:
// one lookup, one comparison, and no deadlines. It runs in a process of its own.
type Bare struct {
	Listen string `arg:""`
	Origin string `arg:""`
}

// Run serves until the context ends.
func (b Bare) Run(ctx context.Context) error {
	client := new(rig.Rig).Client()
	var cache sync.Map
	server := &http.Server{Addr: b.Listen, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cached, ok := cache.Load(r.RequestURI)
		if !ok {
			fetched, err := client.Get(ctx, "http://"+b.Origin+r.RequestURI, http.StatusOK, "Accept-Encoding", "gzip")
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			cached, _ = cache.LoadOrStore(r.RequestURI, &fetched)
		}
		reply := cached.(*rig.Reply)
		header := w.Header()
		header["Etag"] = reply.Header["Etag"]
		if r.Header.Get("If-None-Match") == reply.Header["Etag"][0] {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		for _, name := range [...]string{"Content-Type", "Content-Length", "Content-Encoding", "Last-Modified"} {
			header[name] = reply.Header[name]
		}
		_, _ = w.Write(reply.Body) // wrk hangs up when a round ends
	})}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}
