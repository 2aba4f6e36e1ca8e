package cli

import (
	"io"
	"strings"
	"testing"
)

func TestProfilesAreRefusedBeyondLoopback(t *testing.T) {
	t.Parallel()
	args := []string{"--listen", "127.0.0.1:0", "--data", t.TempDir(), "--debug-listen", ":6060"}
	if err := run(t.Context(), args, console{io.Discard, io.Discard}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v, want a refusal that names loopback", err)
	}
}
