//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/postgres/postgrestest"
)

// runTool runs a command to its end, with some input, and returns its output and its messages.
func runTool(input []byte, args ...string) (output []byte, messages string, err error) {
	command, said := exec.Command(builtBinary, args...), new(strings.Builder)
	command.Stdin, command.Stderr = bytes.NewReader(input), said
	output, err = command.Output()
	return output, said.String(), err
}

func mustRunTool(t *testing.T, input []byte, args ...string) []byte {
	t.Helper()
	output, messages, err := runTool(input, args...)
	if err != nil {
		t.Fatalf("feedweir %s: %v: %s", args[0], err, messages)
	}
	return output
}

func expectToolRefuses(t *testing.T, want string, input []byte, args ...string) {
	t.Helper()
	if _, messages, err := runTool(input, args...); err == nil || !strings.Contains(messages, want) {
		t.Errorf("feedweir %s gave %v: %s\nwant %q", args[0], err, messages, want)
	}
}

// seedFolder makes a store that has some reader keys, and returns the secret of the last.
func seedFolder(t *testing.T, keys int) (dir, secret string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "data")
	s, err := badgerdb.Open(dir, store.Options{})
	for i := 0; i < keys && err == nil; i++ {
		_, secret, err = s.Accounts.CreateKey(t.Context(), "reader")
	}
	if err != nil || s.Close() != nil {
		t.Fatalf("could not seed the store: %v", err)
	}
	return dir, secret
}

func TestFromBadgerToPostgreSQLAndBack(t *testing.T) {
	t.Parallel()
	database := postgrestest.Start(t).NewStore(t)
	first, key := seedFolder(t, 1)
	last, file := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "backup")
	c := newCluster(t, "--admin-password", adminPassword)

	// One feed is pushed and has a subscriber. The other is polled, and its first entries have left it.
	n := c.add("--data", first)
	pushed := c.pushedFeed()
	subscriber := c.subscribe(pushed.path)
	c.kill(n)
	c.flags = append(c.flags, quickPolls()...)
	n, publisher := c.add("--data", first), newOrigin(t)
	url := publisher.publish("/feed", atomFeed("", 2, 1))
	early := n.read(url)
	for entry := 3; entry <= 5; entry++ {
		publisher.publish("/feed", atomFeed("", entry, entry-1))
		n.awaitText(early.canonical(), entryID(entry))
	}
	var current reply
	eventually(t, "the clock has caught up with these quick versions", func() bool {
		current = n.read(url)
		return current.header.Get("Last-Modified") != current.header.Get("Date")
	})
	c.flags = append(c.flags, "--access=key")

	expectAllKept := func(n *node, entry int) {
		t.Helper()
		polls := len(publisher.asked("/feed"))
		expectOneEdition(t, []reply{current, n.get(early.canonical())})
		n.get("/k/"+key+"/feed/"+url, "If-None-Match", current.header.Get("ETag")).want(t, http.StatusNotModified)
		n.get(early.canonical(), "If-Modified-Since", current.header.Get("Last-Modified")).want(t, http.StatusNotModified)
		expectEntries(t, n.get(early.canonical(), "If-None-Match", early.header.Get("ETag")), 3, 5)
		pushed.push(entry)
		subscriber.awaitEntry(entry)
		expectEntries(t, n.get(pushed.path), 1, entry)
		publisher.awaitPolls("/feed", 1)
		if slices.ContainsFunc(publisher.asked("/feed")[polls:], func(r originRequest) bool { return r.header.Get("If-None-Match") == "" }) {
			t.Error("the publisher's validator was lost")
		}
	}

	expectToolRefuses(t, "the admin password is needed", nil, "backup", "-", "--data", first, "--listen", n.address)
	backup := mustRunTool(t, nil, "backup", "-", "--data", first, "--listen", n.address, "--admin-password", adminPassword)
	c.kill(n)
	mustRunTool(t, backup, "restore", "-", "--database", database)
	if !bytes.Equal(mustRunTool(t, nil, "backup", "-", "--database", database), backup) {
		t.Error("the same data gives another backup on PostgreSQL")
	}
	n = c.add("--database", database)
	expectAllKept(n, 2)

	mustRunTool(t, nil, "backup", file, "--database", database)
	c.kill(n)
	mustRunTool(t, nil, "restore", file, "--data", last)
	if backup, _ := os.ReadFile(file); !bytes.Equal(mustRunTool(t, nil, "backup", "-", "--data", last), backup) {
		t.Error("the same data gives another backup on Badger")
	}
	expectAllKept(c.add("--data", last), 3)
}

func TestAFailedBackupLeavesTheLastOne(t *testing.T) {
	t.Parallel()
	data, _ := seedFolder(t, 1)
	empty, _ := seedFolder(t, 0)
	dir := t.TempDir()
	file := filepath.Join(dir, "backup")
	mustRunTool(t, nil, "backup", file, "--data", data)
	good, _ := os.ReadFile(file)
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", info, err)
	}
	expectToolRefuses(t, "no such file", nil, "backup", file, "--data", filepath.Join(dir, "mistyped"))
	expectToolRefuses(t, "the store is empty", nil, "backup", file, "--data", empty)
	expectToolRefuses(t, "not a plain file", nil, "backup", dir, "--data", data)
	entries, _ := os.ReadDir(dir)
	if now, _ := os.ReadFile(file); !bytes.Equal(now, good) || len(entries) != 1 {
		t.Errorf("the backup changed, or the folder holds more: %v", entries)
	}
}

func TestBackupFindsADaemonWhoseFolderItCannotSee(t *testing.T) {
	t.Parallel()
	n := startNode(t, "--admin-password", adminPassword)
	n.read(newOrigin(t).publish("/feed", atomFeed("", 1)))
	args := []string{"backup", "-", "--data", filepath.Join(t.TempDir(), "elsewhere"), "--admin-password", adminPassword}
	for _, where := range []string{"--listen=" + n.address, "--url=" + n.url} {
		if _, messages, err := runTool(nil, append(args, where)...); err != nil || !strings.Contains(messages, "1 feed in") {
			t.Errorf("with %s, got %v: %s", where, err, messages)
		}
	}
	n.kill()
	expectToolRefuses(t, "no feedweir answers", nil, append(args, "--listen="+n.address)...)
}

func TestARefusedRestoreChangesNothing(t *testing.T) {
	t.Parallel()
	source, _ := seedFolder(t, 3)
	backup := mustRunTool(t, nil, "backup", "-", "--data", source)
	damaged, newer := slices.Clone(backup), slices.Clone(backup)
	damaged[len(damaged)-60]++
	newer[len("feedweir backup\n")+1]++
	target := filepath.Join(t.TempDir(), "data")
	for want, input := range map[string][]byte{"cut off": backup[:len(backup)-1], "damaged": damaged, "newer release": newer} {
		expectToolRefuses(t, want, input, "restore", "-", "--data", target)
	}
	if _, err := os.Stat(target); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the target was made: %v", err)
	}

	taken, _ := seedFolder(t, 1)
	before := mustRunTool(t, nil, "backup", "-", "--data", taken)
	expectToolRefuses(t, "holds data already", backup, "restore", "-", "--data", taken)
	if !bytes.Equal(mustRunTool(t, nil, "backup", "-", "--data", taken), before) {
		t.Error("the target changed")
	}
}

func TestAKilledRestoreNeverPassesForAWholeStore(t *testing.T) {
	t.Parallel()
	server := postgrestest.Start(t)
	database := server.NewStore(t)
	source, _ := seedFolder(t, 600)
	backup := mustRunTool(t, nil, "backup", "-", "--data", source)

	// The network goes silent some way into the second transaction of records.
	link := server.Link(t, database)
	var records atomic.Int64
	link.Tap(func(p postgrestest.Packet) bool {
		return records.Add(int64(bytes.Count(p.Bytes, []byte("reader")))) < 400
	})
	restore := exec.CommandContext(t.Context(), builtBinary, "restore", "-", "--database", link.URL)
	restore.Stdin = bytes.NewReader(backup)
	if err := restore.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the restore is halfway", func() bool { return records.Load() >= 400 })
	if err := restore.Process.Kill(); err != nil || restore.Wait() == nil {
		t.Fatalf("the restore was not killed: %v", err)
	}

	expectToolRefuses(t, "was interrupted", nil, "serve", "--listen", freeAddress(t), "--database", database)
	expectToolRefuses(t, "was interrupted", nil, "backup", "-", "--database", database)
	mustRunTool(t, backup, "restore", "-", "--database", database)
	if !bytes.Equal(mustRunTool(t, nil, "backup", "-", "--database", database), backup) {
		t.Error("the second restore is not whole")
	}
}
