package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"feedweir/cmd/internal/loopback"
)

func TestABadStartIsOneLineThatNamesTheFlag(t *testing.T) {
	t.Parallel()
	running := startNode(t)
	running.get("/healthz").want(t, http.StatusOK)
	running.get("/readyz").want(t, http.StatusOK)
	for flag, cause := range map[string]string{
		"--listen=" + running.address: "already in use",
		"--data=" + running.data:      "in use by another feedweir",
		"--data=" + builtBinary:       "not a directory",
		"--listen=8080":               "HOST:PORT",
		"--public-url=feeds.example":  "whole URL",
		"--retention=soon":            "length of time",
		"--min-interval=2d":           "longer than --max-interval",
		"--strategy=psychic":          "histogram",
		"--allow-net=lan":             "not a network",
		"--max-feed-size=0":           "more than zero",
		"--outbound-proxy=ftp://x":    "socks5",
	} {
		command := exec.CommandContext(t.Context(), builtBinary, "--listen", freeAddress(t), "--data", t.TempDir(), flag)
		output, err := command.CombinedOutput()
		name, _, _ := strings.Cut(flag, "=")
		if _, failed := errors.AsType[*exec.ExitError](err); !failed || strings.Count(string(output), "\n") != 1 ||
			!strings.Contains(string(output), cause) || !strings.Contains(string(output), name) {
			t.Errorf("%s: got %v and %q, want one line about %q", flag, err, output, cause)
		}
	}
}

func TestASocketThatAKillLeftBehindIsReplacedAndOpenToTheFrontsUser(t *testing.T) {
	t.Parallel()
	path := loopback.SocketPath(t)
	n := startNode(t, "--listen=unix:"+path)
	n.restart()
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode().Perm() != 0o666 {
		t.Errorf("the socket's mode is %v", info.Mode())
	}
	n.stop()
	if _, err := os.Stat(path); err == nil {
		t.Error("a clean stop left the socket behind")
	}
}
