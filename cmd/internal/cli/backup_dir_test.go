package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
)

func TestTheBackupFolderKeepsTheLastFewGoodOnes(t *testing.T) {
	t.Parallel()
	data, backups, now := t.TempDir(), t.TempDir(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s, err := badgerdb.Open(data, store.Options{Now: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	others := []string{"feedweir-20200101T000000Z.backup.feedweir-1.partial", "feedweir-before-the-move.backup", "film.partial"}
	for _, name := range others {
		if path := filepath.Join(backups, name); os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)) != nil {
			t.Fatalf("could not write %s", name)
		}
	}
	for day := 1; day <= 5; day++ {
		must(t, os.WriteFile(filepath.Join(backups, fmt.Sprintf("feedweir-2031010%dT000000Z.backup", day)), nil, 0o600)) // from a fast clock
	}
	var want []string
	for day := 1; day <= 9; day++ {
		if now = now.AddDate(0, 0, 1); day == 8 {
			err = os.WriteFile(filepath.Join(data, "LOST"), []byte("something is gone\n"), 0o600)
		}
		if failure := (backupFolder{dir: backups, keep: 5}).add(t.Context(), s); err != nil || (failure != nil) != (day >= 8) {
			t.Fatalf("day %d: %v, %v", day, err, failure)
		}
		if day >= 3 && day <= 7 {
			want = append(want, fmt.Sprintf("feedweir-2030010%dT000000Z.backup", day+1))
		}
	}
	var got []string
	entries, _ := os.ReadDir(backups)
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if want = append(want, others[1:]...); !slices.Equal(got, want) {
		t.Errorf("the folder has %v, want %v", got, want)
	}
	must(t, run(t.Context(), []string{"check", filepath.Join(backups, want[0])}, console{io.Discard, io.Discard}))
}

func TestABackupRemovesOnlyItsOwnPartialFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	stays := map[string]bool{
		"feeds.backup.feedweir-12.partial": false, "feeds.backup.zst.1a2b3c4d.partial": true,
		"feeds.backup.12.partial": true, "feeds.backup.old.feedweir-12.partial": true,
	}
	for name := range stays {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	must(t, replaceFile(filepath.Join(dir, "feeds.backup"), func(io.Writer) error { return nil }))
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s should stay: %v, but %v", name, want, err)
		}
	}
}
