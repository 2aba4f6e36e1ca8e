package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"
)

// serveProfiles serves Go's profiles at --debug-listen, if that is set. They need
// no password, so they stay on loopback, and apart from what a front server forwards.
func (d *daemon) serveProfiles() (stop func(), err error) {
	if d.flags.DebugListen == "" {
		return func() {}, nil
	}
	if !listenAddress(d.flags.DebugListen).isLoopback() {
		return nil, errors.New("--debug-listen must be a loopback address, like 127.0.0.1:6060")
	}
	listener, err := net.Listen("tcp", d.flags.DebugListen)
	if err != nil {
		return nil, fmt.Errorf("cannot use --debug-listen: %w", err)
	}
	// There is no cmdline, which may hold a password.
	profiles := http.NewServeMux()
	profiles.HandleFunc("GET /debug/pprof/", pprof.Index)
	profiles.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	profiles.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	server := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A web page can point its own name at loopback.
		host, _, _ := net.SplitHostPort(r.Host)
		if _, err := netip.ParseAddr(host); err != nil && host != "localhost" {
			http.Error(w, "ask for profiles by address, or as localhost", http.StatusForbidden)
			return
		}
		profiles.ServeHTTP(w, r)
	})}
	go server.Serve(listener) //nolint:errcheck // it ends with stop
	d.log.Info("serving profiles", "url", "http://"+listener.Addr().String()+"/debug/pprof/")
	return func() { server.Close() }, nil
}
