//go:build unix

package e2e

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"feedweir/store/postgres/postgrestest"
)

// A blog is a feed that shows its last two posts.
type blog struct {
	publisher *origin
	url, path string
	last      int
}

func followBlog(n *node) *blog {
	b := &blog{publisher: newOrigin(n.t), last: 1}
	b.url = b.publisher.publish("/feed", atomFeed("", 1))
	b.path = n.read(b.url).canonical()
	return b
}

// post publishes posts in turn, and waits until a node has each. Quick polls put the versions ahead of the clock.
func (b *blog) post(n *node, first, last int) (latest reply) {
	n.t.Helper()
	for entry := first; entry <= last; entry++ {
		b.publisher.publish("/feed", atomFeed("", entry, b.last))
		b.last = entry
		latest = n.awaitText(b.path, entryID(entry))
	}
	return latest
}

// expectNothingNewIsMissed has a store lose twenty posts that a reader and a program have seen.
func expectNothingNewIsMissed(n *node, b *blog, lose func()) {
	n.t.Helper()
	etag := b.post(n, 10, 29).header.Get("ETag")
	cursor := n.events("after=now").Next
	b.publisher.publish("/feed", atomFeed("", 1))
	b.last = 1
	lose()

	for entry := 100; entry < 125; entry++ {
		b.post(n, entry, entry)
		caughtUp := n.get(b.path, "If-None-Match", etag).want(n.t, http.StatusOK)
		for lacked := 100; lacked <= entry; lacked++ {
			if !strings.Contains(caughtUp.body, entryID(lacked)) {
				n.t.Fatalf("after post %d, a reader with the lost ETag is not sent post %d", entry, lacked)
			}
		}
	}
	var told []string
	for _, event := range n.events("type=entry.new&after=" + cursor).Events {
		told = append(told, event.Data.Entry.ID)
		if event.ID <= cursor {
			n.t.Errorf("the id %s does not sort after %s", event.ID, cursor)
		}
	}
	for entry := 100; entry < 125; entry++ {
		if !slices.Contains(told, entryID(entry)) {
			n.t.Fatalf("the lost cursor misses post %d: %v", entry, told)
		}
	}
}

func TestIdsAndValidatorsOutliveAFailover(t *testing.T) {
	t.Parallel()
	primary := postgrestest.Start(t)
	replica := primary.Replica(t)
	n := startNode(t, quickPolls("--admin-password", adminPassword, "--database", primary.URLWith(replica))...)
	b := followBlog(n)
	eventually(t, "the replica has the feed", func() bool { return replica.Holds(t, "SELECT count(*) > 0 FROM feedweir_3_log") })
	replica.Lag(t)
	expectNothingNewIsMissed(n, b, func() {
		primary.Crash(t)
		replica.Promote(t)
	})
}

func TestIdsAndValidatorsOutliveARestore(t *testing.T) {
	t.Parallel()
	slow(t)
	n := startNode(t, quickPolls("--admin-password", adminPassword)...)
	b := followBlog(n)
	key := decoded[struct{ ID string }](t, n.operate(http.MethodPost, "/keys", `{"name": "lost phone"}`).body)

	// The backup is the one that a pass makes at default flags.
	n.operate(http.MethodPost, "/maintenance", "")
	n.awaitLog("maintenance done")
	backups, _ := filepath.Glob(filepath.Join(n.data, "backups", "*.backup"))
	if len(backups) != 1 {
		t.Fatalf("the backups are %v", backups)
	}
	n.operate(http.MethodDelete, "/keys/"+key.ID, "")
	expectNothingNewIsMissed(n, b, func() {
		n.kill()
		n.data = filepath.Join(t.TempDir(), "restored")
		_, said, err := runTool(nil, "restore", backups[0], "--data", n.data)
		if err != nil || !strings.Contains(said, key.ID) || !strings.Contains(said, "lost phone") {
			t.Errorf("restore does not name the key that it brings back: %v, %s", err, said)
		}
		n.start()
	})
}

func TestAPoolerIsRefusedUnlessItPassesNotifications(t *testing.T) {
	t.Parallel()
	program, server := needProgram(t, "pgbouncer"), postgrestest.Start(t)
	expectToolRefuses(t, "session mode", nil, "serve", "--listen", freeAddress(t), "--database", server.Pooler(t, program, "transaction"))

	flags := quickPolls("--database", server.Pooler(t, program, "session")+"&pool_max_conns=3")
	first, second := startNode(t, flags...), startNode(t, flags...)
	b := followBlog(first)
	second.get(b.path).want(t, http.StatusOK)
	b.post(first, 2, 2)
	second.awaitText(b.path, entryID(2))
}

// buildRelease builds a commit from the repository's history.
func buildRelease(t *testing.T, commit string) string {
	archive := exec.Command(needProgram(t, "git"), "archive", commit)
	archive.Dir = filepath.Join("..", "..")
	source, err := archive.Output()
	if err != nil {
		t.Skipf("this copy of the repository lacks the commit %s: %v", commit, err)
	}
	unpackAndBuild := exec.Command("sh", "-c", "tar -x && go build -buildvcs=false -o feedweir ./cmd/feedweir")
	unpackAndBuild.Dir = t.TempDir()
	unpackAndBuild.Stdin = bytes.NewReader(source)
	if output, err := unpackAndBuild.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", commit, err, output)
	}
	return filepath.Join(unpackAndBuild.Dir, "feedweir")
}

func TestAnUpgradeFencesOutTheLastRelease(t *testing.T) {
	t.Parallel()
	server, backups := postgrestest.Start(t), t.TempDir()
	flags := quickPolls("--admin-password", adminPassword, "--database", server.NewStore(t))
	old := newNode(t, flags...)
	old.binary = buildRelease(t, "179208d")
	old.start()
	b := followBlog(old)
	cursor := old.events("after=now").Next
	mustRunTool(t, nil, "backup", "-", "--database", flags[len(flags)-1]) // which upgrades nothing
	held := b.post(old, 2, 3)

	n := startNode(t, append(flags, "--backup-dir", backups)...)
	old.operate(http.MethodPost, "/keys", `{"name": "late"}`).want(t, http.StatusInternalServerError)
	old.get("/readyz").want(t, http.StatusServiceUnavailable)
	n.get(b.path, "If-None-Match", held.header.Get("ETag")).want(t, http.StatusNotModified)
	b.post(n, 4, 6)
	if told := n.events("type=entry.new&after=" + cursor).Events; len(told) != 5 {
		t.Errorf("the events are %+v, want one for each of five posts", told)
	}

	// The way back is the backup from before the upgrade.
	old.kill()
	old.flags = []string{"--data", filepath.Join(t.TempDir(), "data")}
	restore := exec.Command(old.binary, append([]string{"restore", filepath.Join(backups, "feedweir-format-2.backup")}, old.flags...)...)
	if output, err := restore.CombinedOutput(); err != nil {
		t.Fatalf("the last release cannot restore the backup: %v\n%s", err, output)
	}
	old.start()
	old.get(b.path, "If-None-Match", held.header.Get("ETag")).want(t, http.StatusNotModified)
}

func TestAFolderIsBackedUpBeforeItsUpgrade(t *testing.T) {
	t.Parallel()
	data := releasedFolder(t, 2).Data
	before := mustRunTool(t, nil, "backup", "-", "--data", data)
	n, _ := newReleasedNode(t, "--data", data)
	n.start()
	n.restart()
	if saved, err := os.ReadFile(filepath.Join(data, "backups", "feedweir-format-2.backup")); err != nil || !bytes.Equal(saved, before) {
		t.Errorf("the backup has %d bytes, want the %d of the store as it was: %v", len(saved), len(before), err)
	}
}
