package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// smallDisk returns a folder on a file system of its own, which is mounted in
// a private namespace and so ends with the test.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	holder := exec.CommandContext(t.Context(), needProgram(t, "unshare"), "--map-root-user", "--mount",
		"sh", "-c", `mount -t tmpfs -o size="$1" tmpfs "$0" && echo mounted && exec cat`, dir, size)
	_, err1 := holder.StdinPipe()
	output, err2 := holder.StdoutPipe()
	if err1 != nil || err2 != nil || holder.Start() != nil {
		t.Fatal("could not run unshare")
	}
	t.Cleanup(func() { _ = holder.Wait() }) // it ends by a kill
	if !bufio.NewScanner(output).Scan() {
		t.Skip("this system does not let a test mount a file system in a namespace of its own")
	}
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, dir)
}

func TestOnAFullDiskFeedsAreServedAndWritingResumesUnaided(t *testing.T) {
	t.Parallel()
	disk, publisher := smallDisk(t, "96m"), newOrigin(t)
	n := startNode(t, quickPolls("--data", filepath.Join(disk, "data"))...)
	url := publisher.publish("/feed", atomFeed("", 1))
	held := n.read(url)
	filler := filepath.Join(disk, "filler")
	fill := func(size int) error { return os.WriteFile(filler, make([]byte, size), 0o600) }
	expectServing := func() {
		t.Helper()
		n.awaitText("/readyz", "the disk is nearly full").want(t, http.StatusOK)
		expectOneEdition(t, []reply{held, n.read(url)})
		n.get("/feed/"+publisher.publish("/new", atomFeed("", 1))).want(t, http.StatusInsufficientStorage)
	}

	if err := fill(40 << 20); err != nil {
		t.Fatal(err)
	}
	expectServing()
	n.awaitLog("maintenance done")
	if log := n.log.String(); strings.Count(log, "stopped writing") != 1 || strings.Contains(log, "maintenance failed") {
		t.Error("the log should tell of the full disk once, and of no failed maintenance")
	}
	publisher.publish("/feed", atomFeed("", 2, 1))
	n.restart()
	expectServing()

	// Something else takes the last byte.
	if err := os.WriteFile(filler+"2", make([]byte, 60<<20), 0o600); err == nil {
		t.Fatal("the disk is not full")
	}
	expectServing()
	n.kill()
	expectToolRefuses(t, "the disk is nearly full", nil, "serve", "--listen", n.address, "--data", filepath.Join(disk, "data"))
	if err := os.Truncate(filler+"2", 0); err != nil {
		t.Fatal(err)
	}
	n.start()
	expectServing()

	if err := fill(0); err != nil {
		t.Fatal(err)
	}
	n.awaitText(held.canonical(), entryID(2))
}

func TestTheStoreDoesNotFillItsOwnDisk(t *testing.T) {
	t.Parallel()
	n, publisher := startNode(t, "--data", filepath.Join(smallDisk(t, "80m"), "data")), newOrigin(t)
	var paths []string
	for {
		noise := make([]byte, 1<<20)
		rand.Read(noise)
		r := n.get("/feed/" + publisher.publish(fmt.Sprint("/", len(paths)), atomFeed(fmt.Sprintf("<subtitle>%x</subtitle>", noise), 1)))
		if r.status != http.StatusOK {
			r.want(t, http.StatusInsufficientStorage)
			break
		}
		paths = append(paths, r.canonical())
	}
	n.restart()
	for _, path := range paths {
		n.get(path).want(t, http.StatusOK)
	}
	if len(paths) < 5 {
		t.Errorf("writing stopped after %d feeds of a mebibyte", len(paths))
	}
}
