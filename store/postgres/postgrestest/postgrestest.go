// Package postgrestest runs real PostgreSQL servers for tests, each in a
// temporary folder and reachable only through a socket there.
package postgrestest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is the one that every server asks for.
const Password = "pg-s3cret-word"

// A Server is one PostgreSQL, which is gone when its test ends.
type Server struct {
	bin, dir string
	owner    *syscall.SysProcAttr
	running  *exec.Cmd
}

// Start makes and starts a server. Without PostgreSQL's programs it skips the
// test, or fails it if CI is set. Under -short it always skips.
func Start(t testing.TB) *Server {
	t.Helper()
	s := newServer(t)
	check(t, os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644))
	output, err := s.command("initdb", "--pgdata=data", "--username=feedweir", "--pwfile=password", "--auth=scram-sha-256",
		"--no-locale", "--encoding=UTF8", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	s.Resume(t)
	return s
}

// newServer makes a server's folder.
func newServer(t testing.TB) *Server {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs no outside program, and this needs PostgreSQL")
	}
	s := &Server{bin: findPrograms(t)}
	var err error
	s.dir, err = os.MkdirTemp("", "pg") //nolint:usetesting // a socket's path must be short, and open to another user
	check(t, err)
	t.Cleanup(func() {
		s.Crash(t)
		check(t, os.RemoveAll(s.dir))
	})
	s.owner, err = handOver(s.dir)
	check(t, err)
	return s
}

func findPrograms(t testing.TB) string {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // the pattern is well formed
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		const reason = "PostgreSQL's initdb is neither on PATH nor in /usr/lib/postgresql"
		if os.Getenv("CI") != "" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	initdb, err := filepath.EvalSymlinks(found[len(found)-1]) // the other programs are beside the real file
	check(t, err)
	return filepath.Dir(initdb)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("the test's PostgreSQL: %v", err)
	}
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = s.owner
	return cmd
}

// Resume starts a server that is not running, and waits until it answers.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	check(t, err)
	defer log.Close()
	cmd := s.command("postgres", "-D", "data", "-k", s.dir, "-p", "5432", "-c", "listen_addresses=", "-c", "max_connections=200")
	cmd.Stderr = log
	check(t, cmd.Start())
	s.running = cmd
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := s.exec("SELECT 1")
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			logged, _ := os.ReadFile(log.Name())
			t.Fatalf("PostgreSQL did not start: %v\n%s", err, logged)
		}
	}
}

// Crash stops the server without a checkpoint, so it must recover from its log.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	if s.running != nil {
		check(t, s.running.Process.Signal(syscall.SIGQUIT))
		_ = s.running.Wait() // its status says no more than that it was stopped
		s.running = nil
	}
}

func (s *Server) socket() string { return filepath.Join(s.dir, ".s.PGSQL.5432") }

// NewStore returns a URL that leads to a new, empty schema.
func (s *Server) NewStore(t testing.TB) string {
	t.Helper()
	name := "s" + strings.ToLower(rand.Text())
	check(t, s.exec("CREATE SCHEMA "+name))
	return s.url() + "&search_path=" + name
}

func (s *Server) url() string {
	return fmt.Sprintf("postgres://feedweir:%s@/postgres?host=%s&port=5432", Password, url.QueryEscape(s.dir))
}

func (s *Server) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
