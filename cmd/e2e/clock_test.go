//go:build unix

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// stepClock gives a node that is not running a clock of its own, and returns what sets its error.
func (n *node) stepClock() (set func(ahead time.Duration)) {
	dir := n.t.TempDir()
	n.binary = filepath.Join(dir, "feedweir")
	if output, err := exec.Command("go", "build", "-tags=steppedclock", "-o", n.binary, "../feedweir").CombinedOutput(); err != nil {
		n.t.Fatalf("build feedweir: %v\n%s", err, output)
	}
	file := filepath.Join(dir, "clock")
	n.env = append(n.env, "STEPPED_CLOCK="+file)
	return func(ahead time.Duration) {
		must(n.t, os.WriteFile(file+".new", []byte(ahead.String()), 0o600))
		must(n.t, os.Rename(file+".new", file))
	}
}

func TestAWrongClockStopsNoPollsAndErasesNothing(t *testing.T) {
	t.Parallel()
	slow(t)
	const year = 365 * 24 * time.Hour
	n := newNode(t, quickPolls("--admin-password", adminPassword)...)
	setClock := n.stepClock()
	n.start()
	b := followBlog(n)
	first := n.get(b.path).header.Get("ETag")
	cursor := n.events("after=now").Next
	maintain := func() {
		passes := n.log.count("maintenance done")
		n.operate(http.MethodPost, "/maintenance", "")
		n.log.await(t, "maintenance done", passes)
	}
	for _, step := range []struct {
		ahead     time.Duration
		whileDown bool
	}{{0, false}, {year, false}, {0, false}, {-time.Since(time.Unix(0, 0)), true}, {year, true}, {0, true}} {
		if step.whileDown {
			n.kill()
		}
		setClock(step.ahead)
		if step.whileDown {
			n.start()
		}
		b.post(n, b.last+1, b.last+3)
		maintain()
		expectEntries(t, n.get(b.path, "If-None-Match", first), 2, b.last)
		if told := n.events("type=entry.new&after=" + cursor).Events; len(told) != b.last-1 {
			t.Fatalf("%d posts have %d events", b.last-1, len(told))
		}
	}
}

func TestACursorFromAFastClockMissesNothingAfterARestore(t *testing.T) {
	t.Parallel()
	slow(t)
	n := newNode(t, quickPolls("--admin-password", adminPassword)...)
	setClock := n.stepClock()
	n.start()
	b := followBlog(n)
	n.kill()
	backup := mustRunTool(t, nil, "backup", "-", "--data", n.data)
	setClock(30 * 24 * time.Hour)
	n.start()
	etag := b.post(n, 2, 3).header.Get("ETag")
	cursor := n.events("after=now").Next
	n.kill()

	setClock(0)
	n.data = filepath.Join(t.TempDir(), "restored")
	mustRunTool(t, backup, "restore", "-", "--data", n.data)
	n.start()
	b.post(n, 4, 7)
	expectEntries(t, n.get(b.path, "If-None-Match", etag), 4, 7)
	if told := n.events("type=entry.new&after=" + cursor).Events; len(told) < 4 || told[len(told)-4].Data.Entry.ID != entryID(4) {
		t.Errorf("the events after the lost cursor are %+v", told)
	}
}
