package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestProfilesAreOnlyAtTheDebugAddress(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	n := startNode(t, "--debug-listen", address)
	profiles := "http://" + address + "/debug/pprof/"
	eventually(t, "the goroutine profile shows the poller, which starts after the listener", func() bool {
		return strings.Contains(send(t, http.MethodGet, profiles+"goroutine?debug=1", "").want(t, http.StatusOK).body, "poller")
	})
	send(t, http.MethodGet, profiles+"cmdline", "").want(t, http.StatusNotFound)
	send(t, http.MethodGet, profiles, "", "Host", "rebound.example:6060").want(t, http.StatusForbidden)
	n.get("/debug/pprof/").want(t, http.StatusNotFound)
}

func TestProfilesAreRefusedBeyondLoopback(t *testing.T) {
	t.Parallel()
	args := []string{"--listen", freeAddress(t), "--data", t.TempDir(), "--debug-listen", ":6060"}
	if err := run(t.Context(), args, console{io.Discard, io.Discard}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal that names loopback", err)
	}
}
