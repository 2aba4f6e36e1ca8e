//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"feedweir/cmd/feedbench/internal/rig"
)

// binary is the real feedweir, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "floor" { // the serving benchmark runs its own program again
		main()
		return
	}
	if flag.Parse(); testing.Short() {
		os.Exit(m.Run()) // nothing that runs then needs the binary
	}
	code := 0
	err := rig.Settings{}.Within(func(r *rig.Rig) error {
		err := r.Build(context.Background(), rig.SteppedClock)
		if binary = r.Binary; err == nil {
			code = m.Run()
		}
		return err
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// bench runs feedbench on a binary. A missing program skips the test, but fails it in CI.
func bench(t *testing.T, binary, args string) (tables string, err error) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs no benchmark")
	}
	var out bytes.Buffer
	err = run(t.Context(), append([]string{"--binary", binary}, strings.Fields(args)...), &out, io.Discard)
	if errors.Is(err, rig.ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	return out.String(), err
}

func wantTables(t *testing.T, args string, texts ...string) {
	t.Helper()
	tables, err := bench(t, binary, args)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if !strings.Contains(tables, text) {
			t.Errorf("the tables lack %q:\n%s", text, tables)
		}
	}
}

func TestShortSoak(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"badger", "postgres"} {
		// Apart, as a backup would have to wait for the merges that are under way.
		for _, with := range []string{"merges,bulk", "views,clocks,restores"} {
			t.Run(engine+"/"+with, func(t *testing.T) {
				t.Parallel()
				wantTables(t, "--engines="+engine+" soak --kills=25 --between=6 --with=ranks,events,"+with, "nothing acknowledged was lost")
			})
		}
	}
}

// The soak must be able to fail, so it is run on daemons that are wrong in known ways.
func TestSoakCatchesFaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, with, want string }{
		"a start that fails":         {`[ -d feedweir-data ] && exit 3; exec "$real" "$@"`, "none", "exit status 3"},
		"polls too often":            {`exec "$real" "$@" --min-interval=300ms --max-interval=300ms`, "none", "was polled again after"},
		"a clock that does not step": {`unset STEPPED_CLOCK; exec "$real" "$@"`, "clocks", "do not have the clock that was set"},
		// Every start goes back to what the first left. The floor is raised to keep that fault out of it.
		"lost commits": {`
			[ -d feedweir-data ] && cp -a feedweir-data copy-$$ && export FEEDWEIR_DATA=copy-$$
			exec "$real" "$@" --min-interval=1h --max-interval=1h`, "none", "acknowledged entr"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wrapper := filepath.Join(t.TempDir(), "feedweir")
			if err := writeScript(wrapper, fmt.Sprintf("real=%q\n%s", binary, c.script)); err != nil {
				t.Fatal(err)
			}
			if _, err := bench(t, wrapper, "--engines=badger soak --kills=200 --life=400ms --between=1 --with="+c.with); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

// writeScript holds off forks, as a child that inherits the open file makes it too busy to run.
func writeScript(path, script string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700)
}

// These runs are too small to measure anything. They show that each part still fits the daemon, and passes its own checks.
func TestEveryPartRuns(t *testing.T) {
	t.Parallel()
	for args, texts := range map[string][]string{
		"serve --rounds=1 --lap=1s --workloads=mix-key --connections=4":                                                  {"× nginx", "× Varnish", "× the floor"},
		"scale --sizes=40 --restore-above=1 --restarts=1 --window=3s --other=" + binary:                                  {"Scale: enrolment", "search that finds one", "PostgreSQL, 3 nodes", "Badger, the other"},
		"--engines=badger growth --idle=1ms --documents=1 --returning=5 --entry-size=100":                                {"Idle with 100 feeds", "Returning readers"},
		"--engines=postgres push --pushes=3 --subscribers=20 --fanouts=1":                                                {"PostgreSQL, 1 node", "PostgreSQL, 3 nodes"},
		"--engines=badger miniflux --followed=10":                                                                        {"| Miniflux ", "| feedweir on Badger "},
		"events --pushes=3 --streams=10 --log=100":                                                                       {"| PostgreSQL, 3 nodes ", "newest page of 1,000"},
		"keys --keys=3 --follows=10 --rounds=1":                                                                          {"| PostgreSQL | a read at a key's address", "among 171 of others"},
		"--engines=badger compare --rounds=1 --batch=10 --episodes=50 --keywords=3 --events=400 --returning=3 " + binary: {"a new build date", "logged", "a cold read of 50 episodes", "an event", "3 returning"},
		"--engines=badger disk --count=5 --days=6 --day=200ms":                                                           {"to day 6", "Badger"},
		"stress --slow-readers=4 --stalled=4 --huge=2 --huge-size=1 --idle-connections=20 --hold=50ms":                   {"all together"},
	} {
		t.Run(strings.TrimSuffix(args, binary), func(t *testing.T) { wantTables(t, args, texts...) })
	}
}

func TestFullTextIsScored(t *testing.T) {
	t.Parallel()
	var text strings.Builder
	for i := range 60 {
		fmt.Fprintf(&text, "This is sentence %d of the article, which goes on and on. ", i)
	}
	var page bytes.Buffer
	packer := gzip.NewWriter(&page)
	fmt.Fprintf(packer, "<html><body><nav>Home</nav><article><p>%s</p></article></body></html>", text.String())
	dir := t.TempDir()
	err := errors.Join(packer.Close(),
		os.WriteFile(filepath.Join(dir, "one.html.gz"), page.Bytes(), 0o600),
		os.WriteFile(filepath.Join(dir, "truth.json"), fmt.Appendf(nil, `{"one": {"text": %q}}`, text.String()), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	tables, err := bench(t, binary, "--engines=badger full-text --rounds=1 "+dir)
	if err != nil || strings.Count(tables, "| 1.000 |") != 2 {
		t.Errorf("got %v, and want both programs to score 1 in:\n%s", err, tables)
	}
}

func TestSenselessFlagsAreRefused(t *testing.T) {
	t.Parallel()
	for _, args := range []string{
		"serve --rounds=0", "scale --sizes=0", "growth --documents=0", "push --pushes=0", "disk --days=1", "stress --huge=0", "soak --kills=0",
		"events --streams=0", "keys --keys=0", "miniflux --followed=0",
	} {
		if _, err := bench(t, binary, args); err == nil || !strings.Contains(err.Error(), "must be") {
			t.Errorf("%s: got %v, want a refusal", args, err)
		}
	}
}
