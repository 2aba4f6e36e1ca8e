//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feedweir/store"
	"feedweir/store/badgerdb"
)

// A folderImage is the files of a data folder, without their last zeros.
type folderImage struct {
	files map[string][]byte
	sizes map[string]int64
}

// imageOfKilledStore gives what a kill leaves of a store that has tables, a memtable and value logs.
func imageOfKilledStore(t *testing.T) folderImage {
	t.Helper()
	dir, noise := t.TempDir(), rand.NewChaCha8([32]byte{})
	var s *store.Store
	for round := range 2 {
		var err error
		if s != nil {
			err = s.Close()
		}
		if err == nil {
			s, err = badgerdb.Open(dir, store.Options{})
		}
		for i := 0; i < 60 && err == nil; i++ {
			text := make([]byte, 200+i%2*3000)
			_, _ = noise.Read(text) // it never fails
			err = s.SetNote(t.Context(), fmt.Sprint(round, i), string(text))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	defer s.Close()
	image := folderImage{map[string][]byte{}, map[string]int64{}}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		image.files[entry.Name()], image.sizes[entry.Name()] = bytes.Clone(bytes.TrimRight(data, "\x00")), int64(len(data))
	}
	return image
}

// newest returns the last name that matches a pattern.
func (image folderImage) newest(t *testing.T, pattern string) (newest string) {
	t.Helper()
	for name := range image.files {
		if ok, _ := filepath.Match(pattern, name); ok {
			newest = max(newest, name)
		}
	}
	if newest == "" {
		t.Fatalf("the store has no file like %s", pattern)
	}
	return newest
}

// folder writes the image out, with a bit flipped in one file, or with that file cut there.
func (image folderImage) folder(t *testing.T, damaged string, bit int, cut bool) string {
	t.Helper()
	dir := t.TempDir()
	for name, data := range image.files {
		size := image.sizes[name]
		if name == damaged && cut {
			size = int64(bit / 8)
		} else if name == damaged {
			data = bytes.Clone(data)
			data[bit/8] ^= 1 << (bit % 8)
		}
		if path := filepath.Join(dir, name); os.WriteFile(path, data, 0o600) != nil || os.Truncate(path, size) != nil {
			t.Fatalf("could not write %s", name)
		}
	}
	return dir
}

func TestDamageToAnyFileIsHarmlessOrNamed(t *testing.T) {
	t.Parallel()
	image, trials := imageOfKilledStore(t), 12
	if testing.Short() {
		trials = 2
	}
	whole := mustRunTool(t, nil, "backup", "-", "--data", image.folder(t, "", 0, false))
	for seed, pattern := range []string{"*.mem", "*.vlog", "000001.vlog", "*.sst", "MANIFEST", "KEYREGISTRY", "DISCARD", "COMMITS"} {
		name, dice := image.newest(t, pattern), rand.New(rand.NewPCG(1, uint64(seed)))
		for trial := range trials {
			// Headers and indexes are at the ends, and get their share.
			bits := 8 * len(image.files[name])
			if bits == 0 {
				break
			}
			near := dice.IntN(min(bits, 2000))
			bit, cut := []int{dice.IntN(bits), near, bits - 1 - near}[trial%3], trial%4 == 1
			backup, said, err := runTool(nil, "backup", "-", "--data", image.folder(t, name, bit, cut))
			named := strings.Contains(said, "restore a backup") || (err == nil && strings.Contains(said, " damaged)"))
			if !named && (err != nil || !bytes.Equal(backup, whole)) {
				t.Errorf("bit %d of %d in %s, cut %t: data was lost, with the words: %.300s", bit, bits, name, cut, said)
			}
		}
	}
}

func TestALossIsNamedUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	image := imageOfKilledStore(t)
	for pattern, want := range map[string]string{"*.mem": "commits are gone", "*.vlog": "records are gone", "*.sst": ".sst is damaged"} {
		name := image.newest(t, pattern)
		dir := image.folder(t, name, 8*len(image.files[name])/10, false)
		expectToolRefuses(t, want, nil, "check", "--data", dir)
		expectToolRefuses(t, want, nil, "backup", "-", "--data", dir)
		if evidence, _ := os.ReadFile(filepath.Join(dir, name+".damaged")); len(evidence) != len(image.files[name]) {
			t.Errorf("%d of the %d bytes of %s were kept", len(evidence), len(image.files[name]), name)
		}
		if err := os.Remove(filepath.Join(dir, "LOST")); err != nil {
			t.Fatal(err)
		}
		mustRunTool(t, nil, "backup", "-", "--data", dir)
	}
}

func TestATornLastWriteIsNoLoss(t *testing.T) {
	t.Parallel()
	image := imageOfKilledStore(t)
	for _, name := range []string{image.newest(t, "*.mem"), image.newest(t, "*.vlog")} {
		// The checksum of the last entry may end in a zero, which the image lacks.
		image.files[name] = append(image.files[name], "\x00\x00\x00\x00\x40\x00\x10\x20\x00half of a ke"...)
	}
	dir := image.folder(t, "", 0, false)
	if said := mustRunTool(t, nil, "check", "--data", dir); !strings.Contains(string(said), "is whole: 0 feeds in 120 records") {
		t.Errorf("check said %q", said)
	}
	if copies, _ := filepath.Glob(filepath.Join(dir, "*.*.*")); len(copies) > 0 {
		t.Errorf("left behind: %v", copies)
	}
}

func TestCheckReadsABackup(t *testing.T) {
	t.Parallel()
	data, _ := seedFolder(t, 3)
	backup := mustRunTool(t, nil, "backup", "-", "--data", data)
	if said := mustRunTool(t, backup, "check", "-"); string(said) != "the backup is whole: 0 feeds in 3 records\n" {
		t.Errorf("check said %q", said)
	}
	expectToolRefuses(t, "cut off", backup[:len(backup)-1], "check", "-")
	expectToolRefuses(t, "no such file", nil, "check", filepath.Join(data, "absent"))
}
