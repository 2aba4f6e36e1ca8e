package loopback

import (
	"os"
	"path/filepath"
	"testing"
)

// SocketPath returns a path short enough for a socket, which one in t.TempDir may not be.
func SocketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "socket") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "feedweir.sock")
}
