package postgres

import (
	"testing"

	"feedweir/store/internal/engine"
	"feedweir/store/internal/enginetest"
	"feedweir/store/postgres/postgrestest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, url string) *database {
	t.Helper()
	d, err := openEngine(t.Context(), url, nil)
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	enginetest.Run(t, func(t *testing.T) engine.Engine { return openAt(t, server.NewStore(t)) })
}
