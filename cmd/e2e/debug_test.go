package e2e

import (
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
