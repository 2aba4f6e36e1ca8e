package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A newsboat is the real reader, with a home of its own.
type newsboat struct {
	t    *testing.T
	home string
	env  []string
}

func newNewsboat(t *testing.T, urls ...string) newsboat {
	t.Helper()
	b := newsboat{t: t, home: t.TempDir()}
	for name, content := range map[string]string{"urls": strings.Join(urls, "\n") + "\n", "config": "download-timeout 60\n"} {
		if err := os.WriteFile(filepath.Join(b.home, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func (b newsboat) run(program string, args ...string) string {
	b.t.Helper()
	command := exec.CommandContext(b.t.Context(), needProgram(b.t, program), args...)
	command.Dir, command.Env = b.home, append([]string{"HOME=" + b.home, "LC_ALL=C.UTF-8"}, b.env...)
	output, err := command.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

// reload refreshes every feed, and returns how many entries newsboat now has of each, by URL.
func (b newsboat) reload() map[string]int {
	b.t.Helper()
	b.run("newsboat", "-u", "urls", "-C", "config", "-c", "cache.db", "-x", "reload")
	counts := map[string]int{}
	for line := range strings.Lines(b.run("sqlite3", "cache.db", "SELECT count(*), feedurl FROM rss_item GROUP BY feedurl")) {
		count, url, _ := strings.Cut(strings.TrimSpace(line), "|")
		counts[url], _ = strconv.Atoi(count)
	}
	return counts
}

func TestNewsboatGetsAtLeastWhatItGetsDirectly(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(needSample(t, "feeds"), "*.[xj][ms][lo]*"))
	publisher, n := newOrigin(t), startNode(t)
	var direct, proxied []string
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		url := publisher.publish("/"+filepath.Base(file), string(content))
		direct, proxied = append(direct, url), append(proxied, n.url+"/feed/"+url)
	}

	wanted, got := newNewsboat(t, direct...).reload(), newNewsboat(t, proxied...).reload()
	if len(wanted) < len(files)/2 || len(files) == 0 {
		t.Fatalf("newsboat read only %d of %d feeds directly", len(wanted), len(files))
	}
	var directly, through int
	for i, url := range direct {
		if got[proxied[i]] < wanted[url] {
			t.Errorf("%s: %d entries through feedweir, %d directly", url, got[proxied[i]], wanted[url])
		}
		if r := n.get("/feed/" + url); r.status != http.StatusOK {
			t.Logf("%s is not served: %s", filepath.Base(url), r.body)
		}
		directly, through = directly+wanted[url], through+got[proxied[i]]
	}
	t.Logf("of %d files, newsboat has %d entries in %d feeds directly, and %d in %d through feedweir", len(files), directly, len(wanted), through, len(got))
}

func TestNewsboatCatchesUpOnThirtyEntriesOfAThreeEntryFeed(t *testing.T) {
	t.Parallel()
	publisher, n := newOrigin(t), startNode(t, "--min-interval=20ms", "--max-interval=20ms")
	url := publisher.publish("/feed", atomFeed("", 3, 2, 1))
	proxied := n.url + "/feed/" + url
	reader := newNewsboat(t, proxied)
	// Newsboat 2.21 keeps a feed's validators only from its second reload on.
	reader.reload()
	reader.reload()
	for newest := 4; newest <= 33; newest++ {
		publisher.publish("/feed", atomFeed("", newest, newest-1, newest-2))
		n.awaitText("/feed/"+url, entryID(newest))
	}
	if got := reader.reload()[proxied]; got != 33 {
		t.Errorf("newsboat has %d entries, want the 3 that it had and 30 more", got)
	}
}
