package e2e

import (
	"bufio"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"feedweir/store"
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
	n.restart()
	expectServing()
	must(t, os.Truncate(filler+"2", 0))

	if err := fill(0); err != nil {
		t.Fatal(err)
	}
	n.awaitText(held.canonical(), entryID(2))
}

func TestTheStoreDoesNotFillItsOwnDisk(t *testing.T) {
	t.Parallel()
	n, publisher := startNode(t, "--data", filepath.Join(smallDisk(t, "112m"), "data")), newOrigin(t)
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

// fillDisk leaves some bytes free.
func fillDisk(t *testing.T, filler string, free int64) {
	file, err := os.Create(filler)
	must(t, err)
	defer file.Close()
	var size int64
	for step := int64(1 << 30); step >= 4096; step /= 2 {
		for syscall.Fallocate(int(file.Fd()), 0, size, step) == nil {
			size += step
		}
	}
	must(t, file.Truncate(max(0, size-free)))
}

func TestADiskThatFillsDuringMaintenanceLeavesAStoreThatServes(t *testing.T) {
	t.Parallel()
	disk, publisher := smallDisk(t, "256m"), newOrigin(t)
	n := newNode(t, "--admin-password", adminPassword)
	n.data = filepath.Join(disk, "data")
	n.mayDie = true
	n.start()
	filler := filepath.Join(disk, "filler")
	noise := mathrand.NewChaCha8([32]byte{})
	dice := mathrand.New(noise)

	// Small records go to Badger's tables, which a pass then has to compact.
	n.whileDown(func(s *store.Store) {
		text := make([]byte, 1800)
		for i := range 12_000 {
			_, _ = noise.Read(text) // it never fails
			must(t, s.SetNote(t.Context(), fmt.Sprint(dice.Uint64(), i), string(text)))
		}
	})
	var held []reply
	maintain := func() (done func() bool) {
		held = append(held, n.read(publisher.publish(fmt.Sprint("/", len(held)), atomFeed("", 1))))
		passes := n.log.count("maintenance done")
		n.operate(http.MethodPost, "/maintenance", "")
		return func() bool { return n.log.count("maintenance done") > passes }
	}
	began := time.Now()
	eventually(t, "a pass ends", maintain())
	pass := time.Since(began)

	levels := []int64{0, 0, 0, 64 << 10, 1 << 20, 8 << 20, 20 << 20, 40 << 20}
	for round := range 2 * len(levels) {
		maintain()
		time.Sleep(time.Duration(dice.Float64() * float64(pass)))
		fillDisk(t, filler, levels[round%len(levels)])
		time.Sleep(pass / 2)
		n.restart()
		for _, want := range held {
			expectOneEdition(t, []reply{want, n.get(want.canonical())})
		}
		must(t, os.Remove(filler))
		n.restart()
	}
	n.kill()
	mustRunTool(t, nil, "check", "--data", filepath.Join(disk, "data"))
}
