package postgrestest

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// Pooler starts a PgBouncer in a pool mode, and returns a URL that leads through it to the default schema.
func (s *Server) Pooler(t testing.TB, program, mode string) string {
	t.Helper()
	pooler := newServer(t)
	config := fmt.Sprintf(`[databases]
postgres = host=%s port=5432 user=feedweir password=%s
[pgbouncer]
unix_socket_dir = %s
listen_port = 5432
auth_type = any
pool_mode = %s
`, s.dir, Password, pooler.dir, mode)
	check(t, os.WriteFile(filepath.Join(pooler.dir, "pgbouncer.ini"), []byte(config), 0o644))
	cmd := exec.Command(program, "--quiet", "pgbouncer.ini")
	cmd.Dir = pooler.dir
	cmd.SysProcAttr = pooler.owner
	check(t, cmd.Start())
	t.Cleanup(func() {
		check(t, cmd.Process.Kill())
		_ = cmd.Wait() // its status says no more than that it was killed
	})
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("unix", pooler.socket())
		if err == nil {
			conn.Close()
			return "postgres://feedweir@/postgres?port=5432&host=" + url.QueryEscape(pooler.dir)
		}
		if time.Now().After(deadline) {
			t.Fatalf("PgBouncer did not start: %v", err)
		}
	}
}
