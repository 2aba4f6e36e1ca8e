package postgres

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/internal/engine"
	"feedweir/store/postgres/postgrestest"
)

func TestACrashLosesNoCommitAndEndsInAResync(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	d := openAt(t, server.NewStore(t))
	heard := overhear(d)
	must(t, put(t.Context(), d, engine.Record{Key: "k", Value: []byte("kept")}))

	server.Crash(t)
	if _, err := get(t.Context(), d, "k"); err == nil || errors.Is(err, engine.ErrNotFound) {
		t.Errorf("a read without a database gave %v", err)
	}
	if err := put(t.Context(), d, engine.Record{Key: "k"}); err == nil || len(heard) > 0 {
		t.Errorf("a write without a database gave %v, and %d signals came", err, len(heard))
	}
	server.Resume(t)
	expectSignal(t, heard, engine.Signal{})
	if got, err := get(t.Context(), d, "k"); got != "kept" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadNetwork(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	for name, test := range map[string]func(t *testing.T, link *postgrestest.Link, linked, direct *database){
		"silence":              silenceIsNoticed,
		"a commit's lost word": lostAnswerStillSignals,
		"round trips":          writesTravelWithTheCommit,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := server.NewStore(t)
			link := server.Link(t, url)
			test(t, link, openAt(t, link.URL), openAt(t, url))
		})
	}
}

func silenceIsNoticed(t *testing.T, link *postgrestest.Link, linked, direct *database) {
	heard := overhear(linked)
	// A connection that lost a packet stays dead, as when a firewall has forgotten it.
	var silent atomic.Bool
	var dead sync.Map
	silent.Store(true)
	link.Tap(func(p postgrestest.Packet) bool {
		if silent.Load() {
			dead.Store(p.Conn, true)
		}
		_, lost := dead.Load(p.Conn)
		return !lost
	})
	must(t, announce(t.Context(), direct, engine.Signal{Table: engine.Feeds, Key: "missed"}))

	failures := make(chan error)
	go func() { failures <- put(t.Context(), linked, engine.Record{Key: "k"}) }()
	_, err := get(t.Context(), linked, "k")
	for _, err := range []error{err, <-failures} {
		if err == nil || errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "did not answer in time") {
			t.Errorf("a call into silence gave %v", err)
		}
	}
	silent.Store(false)
	expectSignal(t, heard, engine.Signal{})
	must(t, put(t.Context(), linked, engine.Record{Key: "k"}))
}

func lostAnswerStillSignals(t *testing.T, link *postgrestest.Link, linked, direct *database) {
	heard := overhear(linked)
	signal := engine.Signal{Table: engine.Hosts, Key: "k"}
	link.Tap(func(p postgrestest.Packet) bool {
		if !p.ToServer && bytes.Contains(p.Bytes, []byte("COMMIT")) {
			p.Conn.Close()
		}
		return true
	})
	err := linked.Update(t.Context(), func(tx engine.Tx) error {
		tx.Signal(signal)
		return appendTo(tx, "k", "x", func() {})
	})
	if got, _ := get(t.Context(), direct, "k"); err == nil || got != "x" {
		t.Errorf("got %q after %v; want one commit, and an error", got, err)
	}
	expectSignal(t, heard, signal)
}

func writesTravelWithTheCommit(t *testing.T, link *postgrestest.Link, _, _ *database) {
	d := openAt(t, link.URL+"&pool_max_conns=1")
	var trips atomic.Int64
	link.Tap(func(p postgrestest.Packet) bool {
		if p.ToServer && bytes.Contains(p.Bytes, []byte("marked")) {
			trips.Add(1)
		}
		return true
	})
	must(t, d.Update(t.Context(), func(tx engine.Tx) error {
		tx.Signal(engine.Signal{Table: engine.Hosts, Key: "marked"})
		return errors.Join(appendTo(tx, "marked", "x", func() {}), tx.Put(engine.Feeds, engine.Record{Key: "marked"}), tx.Delete(engine.Queue, "marked"))
	}))
	if trips.Load() != 2 {
		t.Errorf("a lock, three writes and a signal took %d round trips, want 2", trips.Load())
	}
}

func TestErrorsNameTheCauseAndNeverThePassword(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	good := server.NewStore(t)
	const secret = "s3cret"
	for url, want := range map[string]string{
		strings.Replace(good, secret, secret+"x", 1):   "password authentication failed",
		strings.Replace(good, "/postgres?", "/no?", 1): `database "no" does not exist`,
		good + "&port=1":                              "out of reach",
		good + "&connect_timeout=x":                   "invalid connect_timeout",
		good + "&pool_max_conns=x":                    "pool_max_conns",
		good + "x":                                    "no schema",
		strings.Replace(good, secret, "/"+secret, 1):  "percent-encoded",
		strings.Replace(good, secret, "#"+secret, 1):  "percent-encoded",
		strings.Replace(good, secret, "%"+secret, 1):  "percent-encoded",
		strings.Replace(good, ":pg-", ":12/", 1):      "percent-encoded",
		strings.Replace(good, ":pg-", ":12?", 1):      "percent-encoded",
		strings.Replace(good, "postgres", "mysql", 1): "must look like",
		"password=" + secret + " bad":                 "must look like",
	} {
		_, err := Open(t.Context(), url, store.Options{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s gave %v, want %q", url, err, want)
		}
	}
}

func TestTheClockFollowsTheDatabase(t *testing.T) {
	var c clock
	local := time.Unix(1_800_000_000, 0)
	for _, step := range []struct {
		what              string
		told, took, ahead time.Duration
	}{
		{"in step", 5 * time.Millisecond, time.Millisecond, 0},
		{"a slow answer", 3 * time.Second, 4 * time.Second, 0},
		{"we run slow", time.Hour + time.Millisecond, time.Millisecond, time.Hour},
		{"we run fast", -time.Minute, time.Millisecond, -time.Minute},
		{"ours was set right", time.Millisecond, time.Millisecond, 0},
	} {
		c.observe(local, local.Add(step.told), local.Add(step.took))
		if got := c.at(local).Sub(local); got != step.ahead {
			t.Errorf("%s: the correction is %v, want %v", step.what, got, step.ahead)
		}
	}
}
