package postgres

import (
	"strings"
	"testing"

	"feedweir/store"
	"feedweir/store/postgres/postgrestest"
)

func TestAURLMayNameHostsWithAndWithoutPorts(t *testing.T) {
	t.Parallel()
	config, err := parseURL("postgres://a:5433,b/db?sslmode=disable")
	must(t, err)
	if c := config.ConnConfig; c.Host != "a" || c.Port != 5433 || len(c.Fallbacks) != 1 || c.Fallbacks[0].Host != "b" || c.Fallbacks[0].Port != 5432 {
		t.Errorf("got %s:%d and %+v", c.Host, c.Port, c.Fallbacks)
	}
}

func TestADatabaseIsTakenAsPsqlTakesIt(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	use := func(url string) {
		t.Helper()
		s, err := Open(t.Context(), url, store.Options{})
		must(t, err)
		defer s.Close()
		must(t, s.SetNote(t.Context(), "a", "first"))
		must(t, s.SetNote(t.Context(), "a", "second"))
		_, err = s.Maintain(t.Context(), 0)
		must(t, err)
	}
	server.Exec(t, "CREATE PUBLICATION everything FOR ALL TABLES")
	use(server.URL() + "&keepalives=1&keepalives_idle=30&gssencmode=disable")

	server.Exec(t, "CREATE ROLE plain LOGIN PASSWORD '"+postgrestest.Password+"'; REVOKE CREATE ON SCHEMA public FROM PUBLIC;"+
		"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO plain")
	use(strings.Replace(server.URL(), "feedweir:", "plain:", 1))
}
