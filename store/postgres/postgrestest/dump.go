package postgrestest

import (
	"regexp"
	"testing"
)

// URL leads to the server's default schema, which is where Load puts its tables.
func (s *Server) URL() string { return s.url() }

// Dump returns the server's tables and rows as plain SQL.
func (s *Server) Dump(t testing.TB) string {
	t.Helper()
	dump, err := s.command("pg_dump", "--inserts", "--no-owner", "--dbname", s.url()).Output()
	check(t, err)
	return regexp.MustCompile(`(?m)^\\.*\n`).ReplaceAllString(string(dump), "") // commands that only psql knows
}

// Load runs what Dump returned.
func (s *Server) Load(t testing.TB, dump string) {
	t.Helper()
	check(t, s.exec(dump))
}
