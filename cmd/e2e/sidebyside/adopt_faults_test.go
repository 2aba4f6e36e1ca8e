package sidebyside

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// adoptFails runs adopt, and returns its complaint.
func adoptFails(t *testing.T, h home, program string, args ...string) string {
	t.Helper()
	said, err := h.command(t, program, slices.Concat([]string{"adopt", "--admin-password", adminPassword}, args)...).CombinedOutput()
	if err == nil {
		t.Fatalf("adopt succeeded:\n%s", said)
	}
	return string(said)
}

// A front server lets adopt through to feedweir, but not the reader.
func TestAdoptMovesNothingIfTheReaderCannotReachFeedweir(t *testing.T) {
	program := binary(t)
	target, err := url.Parse(startFeedweir(t, program, "--access=key").url)
	must(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.UserAgent(), "Go-http-client") {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer front.Close()
	for _, r := range chosenReaders(t, "newsboat", "rss2email", "sfeed", "gPodder") {
		t.Run(r.name, func(t *testing.T) {
			a := adoptees[r.name]
			h := newHome(t)
			h.env = append(h.env, "XDG_RUNTIME_DIR="+h.dir, "DATA_PATH="+h.dir)
			r.subscribe(t, h, []string{newPress(t).url + "/feeds/plain"})()
			before := a.urls(t, h)
			said := adoptFails(t, h, program, append(a.flags(t, h), r.name, "--url", front.URL)...)
			t.Log(said)
			if !strings.Contains(said, "cannot fetch from feedweir") || strings.Contains(said, "/k/") {
				t.Errorf("want the cause, and no key: %s", said)
			}
			if now := a.urls(t, h); now != before {
				t.Errorf("its URLs are now:\n%s", now)
			}
		})
	}
}

func TestAdoptNamesTheSettingThatMinifluxLacks(t *testing.T) {
	program := binary(t)
	r := chosenReaders(t, "Miniflux")[0]
	if r.name != "Miniflux" {
		t.Skip("SIDEBYSIDE_READERS names another reader first")
	}
	h := newHome(t)
	r.subscribe(t, h, []string{newPress(t).url + "/feeds/plain"})
	before := adoptees[r.name].urls(t, h)
	key := decode[struct{ Token string }](t, callMiniflux(t, h, http.MethodPost, "/api-keys", `{"description": "adopt"}`))

	// A second Miniflux on the same database has the default, which refuses loopback.
	strict := newHome(t)
	address := reservePort(t)
	strict.write(t, "config", "DISABLE_SCHEDULER_SERVICE=1\nLISTEN_ADDR="+address+"\n"+matchingLines("config", "DATABASE_URL=.*")(t, h)+"\n")
	strict.start(t, "miniflux", "-config-file", "config")
	await(t, "Miniflux is ready", func() bool {
		_, err := send(http.MethodGet, "http://"+address+"/healthcheck", "")
		return err == nil
	})
	said := adoptFails(t, h, program, "miniflux", "--from", "http://"+address, "--api-key", key.Token, "--url", startFeedweir(t, program).url)
	if !strings.Contains(said, "FETCHER_ALLOW_PRIVATE_NETWORKS=1") {
		t.Errorf("adopt said: %s", said)
	}
	if now := adoptees[r.name].urls(t, h); now != before {
		t.Errorf("its URLs are now %s", now)
	}
}

// Each reader is kept running by a publisher that does not answer.
func TestAdoptRefusesWhileTheReaderRuns(t *testing.T) {
	program := binary(t)
	for _, r := range chosenReaders(t, "newsboat", "rss2email", "gPodder") {
		command, ok := map[string][]string{
			"newsboat":  {"newsboat", "-u", "urls", "-C", "config", "-c", "cache.db", "-x", "reload"},
			"rss2email": {"r2e", "--config", "config", "--data", "seen.json", "run"},
			"gPodder":   {"gpo", "update"},
		}[r.name]
		if !ok || (r.name == "gPodder" && !exists("/proc/self/fd")) {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			site := newPress(t)
			h := newHome(t)
			h.env = append(h.env, "XDG_RUNTIME_DIR="+h.dir)
			r.subscribe(t, h, []string{site.url + "/feeds/plain"})()
			site.hangs.Store(true)
			asked := site.direct.Load()
			stop := h.start(t, command[0], command[1:]...)
			defer stop()
			await(t, "the reader is fetching", func() bool { return site.direct.Load() > asked })
			said := adoptFails(t, h, program, append(adoptees[r.name].flags(t, h), r.name, "--url", "http://"+reservePort(t))...)
			if !strings.Contains(said, "it is running") {
				t.Errorf("adopt said: %s", said)
			}
		})
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Only newsboat has two files to change. A stand-in for sqlite3 kills adopt between them.
func TestAdoptIsKilledBetweenNewsboatsFiles(t *testing.T) {
	program := binary(t)
	r := chosenReaders(t, "newsboat")[0]
	if r.name != "newsboat" {
		t.Skip("SIDEBYSIDE_READERS names another reader first")
	}
	proxy := startFeedweir(t, program)
	a := adoptees[r.name]
	for name, next := range map[string]string{"then adopted": "--undo=false", "then undone": "--undo"} {
		t.Run(name, func(t *testing.T) {
			site := newPress(t)
			h := newHome(t)
			refresh := r.subscribe(t, h, []string{site.url + "/feeds/plain"})
			refresh()
			a.mark(t, h)
			site.posts.Add(5) // the marked posts leave the feed, and so cannot be found again

			killer := newHome(t)
			must(t, os.WriteFile(filepath.Join(killer.dir, "sqlite3"), []byte(`#!/bin/sh
				statements=$(cat)
				printf '%s' "$statements" | PATH=${PATH#*:} sqlite3 "$@"
				case $statements in *COMMIT*) kill -9 $PPID; esac`), 0o700))
			doomed := home{dir: h.dir, env: append(slices.Clone(h.env), "PATH="+killer.dir+":"+os.Getenv("PATH"))}
			args := []string{"newsboat", "--from", "urls", "--url", proxy.url}
			adoptFails(t, doomed, program, args...)

			// Newsboat deletes the posts of any URL that is not listed.
			for url := range strings.FieldsSeq(sqlText("cache.db", "SELECT DISTINCT feedurl FROM rss_item")(t, h)) {
				if !strings.HasPrefix(url, proxy.url) || !strings.Contains(a.urls(t, h), url) {
					t.Errorf("its posts are under %s, and it lists:\n%s", url, a.urls(t, h))
				}
			}
			if held := refresh(); len(held) != 9 {
				t.Errorf("after the kill it holds %d posts, want 9", len(held))
			}

			h.run(t, program, slices.Concat([]string{"adopt", next, "--admin-password", adminPassword}, args)...)
			want := site.url + "/feeds/plain\n"
			if next != "--undo" {
				want = proxy.url + "/feed/" + want
			}
			if urls := a.urls(t, h); urls != want {
				t.Errorf("it lists:\n%swant %s", urls, want)
			}
			if under := sqlText("cache.db", "SELECT feedurl, count(*), sum(flags = 's') FROM rss_item GROUP BY 1")(t, h); under != strings.TrimSpace(want)+"|9|4\n" {
				t.Errorf("its posts and marks are under %s", under)
			}
		})
	}
}
