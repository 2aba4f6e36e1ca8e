package postgrestest

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Replica starts a server that follows this one, asynchronously.
func (s *Server) Replica(t testing.TB) *Server {
	t.Helper()
	replica := newServer(t)
	output, err := replica.command("pg_basebackup", "--dbname", s.url(), "--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput()
	if err != nil {
		t.Fatalf("pg_basebackup: %v\n%s", err, output)
	}
	replica.Resume(t)
	return replica
}

// Lag makes a replica receive nothing more.
func (s *Server) Lag(t testing.TB) {
	t.Helper()
	s.Exec(t, "ALTER SYSTEM SET primary_conninfo = ''")
	s.Crash(t)
	s.Resume(t)
}

// Promote makes a replica a primary.
func (s *Server) Promote(t testing.TB) {
	t.Helper()
	s.Exec(t, "SELECT pg_promote()")
}

// URLWith leads to whichever of two servers takes writes.
func (s *Server) URLWith(replica *Server) string {
	return fmt.Sprintf("postgres://feedweir:%s@%s:5432,%s/postgres?target_session_attrs=read-write", Password, url.PathEscape(s.dir), url.PathEscape(replica.dir))
}

// Exec runs SQL as the superuser.
func (s *Server) Exec(t testing.TB, statements string) {
	t.Helper()
	check(t, s.exec(statements))
}

// Holds reports whether a query succeeds, and gives true.
func (s *Server) Holds(t testing.TB, query string) (holds bool) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.url())
	check(t, err)
	defer conn.Close(t.Context())
	return conn.QueryRow(t.Context(), query).Scan(&holds) == nil && holds
}
